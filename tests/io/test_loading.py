from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from aortaknn._base.errors import InputError
from aortaknn._base.storage import json_array, write_arrays
from aortaknn.film.film import Origins
from aortaknn.io import ReadOptions, SheetRow, load_film, read_sheet
from aortaknn.io.labelling import label
from aortaknn.io.locating import locate
from aortaknn.io.quality import duplicate_warnings, looks_inverted, pixel_digest
from aortaknn.io.raw import read_row
from aortaknn.io.thumbnails import thumbnail
from aortaknn.results.figures.films import inputs_sheet
from aortaknn.results.outputs import Outputs
from aortaknn.simulate import write_film, write_sheet


def box(top, bottom, left, right, shape=(64, 64)):
    inside = np.zeros(shape, dtype=bool)
    inside[top:bottom, left:right] = True
    return inside


def test_spacing_is_the_sheets_then_the_files_and_never_assumed(pixels, png, dicom):
    row = SheetRow("a", dicom(pixels, PixelSpacing=[0.2, 0.3]))
    assert load_film(row).spacing_mm == (0.2, 0.3)
    assert load_film(replace(row, spacing_mm=(0.1, 0.1))).spacing_mm == (0.1, 0.1)
    assert "implausible" in load_film(replace(row, spacing_mm=(200, 200))).warnings[0]
    with pytest.raises(InputError, match=r"Row 'a': image .*film\.png has no pixel size"):
        load_film(SheetRow("a", png(pixels)))
    film = load_film(SheetRow("a", png(pixels)), ReadOptions(scale_unit="px"))
    assert film.spacing_mm is None and film.region.all() and film.mask is None and film.anterior == "left"


def test_the_mask_is_clipped_to_the_region(pixels, png):
    row = SheetRow("a", png(pixels), png(box(0, 8, 0, 8), "m.png"), png(box(2, 64, 0, 64), "r.png"))
    film = load_film(replace(row, spacing_mm=(0.2, 0.2)))
    assert_array_equal(film.mask, box(2, 8, 0, 8))
    assert len(film.warnings) == 1 and film.warnings[0].startswith("25% of the mask")


def test_every_bad_file_of_a_row_is_reported(pixels, png):
    with pytest.raises(
        InputError, match=r"'a': region gone\.png: no such file.\nRow 'a': mask .*m\.png: its size"
    ):
        load_film(SheetRow("a", png(pixels), png(pixels[1:], "m.png"), "gone.png", spacing_mm=(0.2, 0.2)))
    with pytest.raises(InputError, match="is empty"):
        load_film(SheetRow("a", png(pixels), region=png(pixels * 0, "r.png"), spacing_mm=(0.2, 0.2)))


def test_padding_and_borders_stay_out(pixels, png, dicom):
    inside = box(4, 60, 10, 64)
    edges = {"LeftVertical": 11, "RightVertical": 64, "UpperHorizontal": 5, "LowerHorizontal": 60}
    collimator = {f"Collimator{edge}Edge": value for edge, value in edges.items()}
    paths = [
        dicom(np.where(inside, pixels, 0), "a", edit=lambda data: data.add_new("PixelPaddingValue", "US", 0)),
        dicom(pixels, "b", CollimatorShape="RECTANGULAR", **collimator),
        png(np.where(inside, pixels, 4095)),
    ]
    films = [load_film(SheetRow("a", path, spacing_mm=(0.2, 0.2))) for path in paths]
    for film in films:
        assert_array_equal(film.region, inside)
        assert_array_equal(film.pixels[inside], pixels[inside])
    assert_array_equal(films[0].pixels, films[1].pixels)  # nothing that was hidden can reach a filter


def test_the_blank_corners_of_a_rotated_film_stay_out(pixels, png):
    rows, columns = np.mgrid[:64, :64]
    diamond = abs(rows - 32) + abs(columns - 32) < 45
    film = load_film(SheetRow("a", png(pixels * diamond), spacing_mm=(0.2, 0.2)))
    assert_array_equal(film.region, diamond)


def test_landmarks_give_the_region_and_the_side(tmp_path, png, corners, landmark_text):
    image = png(np.random.default_rng(0).integers(0, 255, (200, 160), dtype="u1"))
    path = tmp_path / "corners.csv"
    row = SheetRow("a", image, landmarks=str(path), spacing_mm=(1, 1))
    path.write_text(landmark_text(corners + np.array([0, 0.5])))
    assert_array_equal(load_film(row).region, box(17, 165, 27, 64, (200, 160)))
    path.write_text(landmark_text(np.array([159, 0.5]) + corners * [-1, 1]))
    film = load_film(row)
    assert_array_equal(film.region[:, ::-1], box(17, 165, 27, 64, (200, 160)))
    assert film.anterior == "right"
    with pytest.raises(InputError, match="belly on the right"):
        load_film(replace(row, anterior="left"))
    unscaled = load_film(replace(row, spacing_mm=None), ReadOptions(scale_unit="px"))
    assert unscaled.region.all() and "whole image" in unscaled.warnings[0]


def test_the_same_image_under_two_patients(pixels, png, dicom):
    paths = png(pixels), dicom(4095 - pixels, photometric="MONOCHROME1"), png(pixels.T.copy(), "other.png")
    a, b, c = (pixel_digest(load_film(SheetRow("a", path, spacing_mm=(0.2, 0.2)))) for path in paths)
    assert not duplicate_warnings([("a", "p", a), ("b", "p", b), ("c", "q", c)])
    assert "Rows 'a', 'b' hold" in duplicate_warnings([("b", "q", b), ("a", "p", a), ("c", "r", c)])[0]


def test_the_contact_sheet_has_true_proportions_and_its_numbers(tmp_path, pixels, png):
    row = SheetRow("007", png(pixels), png(box(3, 5, 3, 6), "m.png"), spacing_mm=(0.2, 0.4))
    assert thumbnail(load_film(row))["grey"].shape == (64, 128)
    for own in (row, replace(row, id="$a$", mask=None)):
        small = {f"thumbnail.{name}": array for name, array in thumbnail(load_film(own)).items()}
        write_arrays(tmp_path / own.id, {"summary": json_array({"id": own.id}), **small})
    inputs_sheet(Outputs(tmp_path), [tmp_path / "007", tmp_path / "$a$"], "")
    numbers = (tmp_path / "figures/inputs.csv").read_text().splitlines()
    assert numbers[1:] == ["007,64,64,0.2x0.4,4096,6", "$a$,64,64,0.2x0.4,4096,"]


def test_real_films_raise_no_alarm_and_their_negatives_do(real_data):
    for row in read_sheet(real_data / "lateral/samples.csv"):
        film = load_film(row)
        assert not film.warnings and looks_inverted(-film.pixels, film.spacing_mm), row.id
    for row in read_sheet(real_data / "drive/samples.csv")[::8]:
        assert not load_film(row, ReadOptions(channel="green", scale_unit="px")).warnings


def test_a_film_is_read_then_located_then_labelled(tmp_path):
    write_film(tmp_path, 1, 0)
    write_sheet(tmp_path / "samples.csv", 1)
    (row,), options = read_sheet(tmp_path / "samples.csv"), ReadOptions()
    assert load_film(row).origins == Origins("PixelSpacing", "given", "landmarks", "mask")

    raw = read_row(row, options)
    drawn = raw.mask.copy()
    narrow = label(locate(raw, replace(options, region_ahead_mm=10)), raw)
    assert 0 < narrow.mask.sum() < drawn.sum() and np.array_equal(raw.mask, drawn)
    moved = locate(replace(raw, landmarks=raw.landmarks + 9), options, "corrected")
    assert moved.origins == Origins("PixelSpacing", "corrected", "landmarks") and moved.mask is None


@pytest.mark.parametrize("kind", ["ragged", "fading", "all", "block", "collimator", "rotation"])
@pytest.mark.parametrize("is_negative", [False, True])
def test_clipped_tissue_stays_in_the_band_and_borders_do_not(
    tmp_path, png, corners, landmark_text, kind, is_negative
):
    random, (rows, columns) = np.random.default_rng(0), np.mgrid[:200, :160]
    pixels = random.integers(100, 200, rows.shape)
    shown = {
        "ragged": columns + random.integers(0, 14, (200, 1)) > 50,
        "fading": np.clip((columns - rows / 4 - 10) / 60, 0, 1),
        "block": (rows < 100) | (columns > 55),
        "all": columns > 60 + 2 * np.sin(rows / 6),  # up to the vertebrae, with their waists
        "collimator": columns > 40,
        "rotation": columns > rows / 3,
    }[kind]
    pixels = (pixels * shown).astype("u1")
    (tmp_path / "corners.csv").write_text(landmark_text(corners + np.array([0, 0.5])))
    image = png(255 - pixels if is_negative else pixels)
    film = load_film(SheetRow("a", image, landmarks=str(tmp_path / "corners.csv"), spacing_mm=(1, 1)))
    band = box(17, 165, 27, 64, (200, 160))
    assert_array_equal(film.region, band & shown if kind in ("block", "collimator", "rotation") else band)


def test_a_mask_that_is_black_on_white_is_refused(tmp_path):
    write_film(tmp_path, 1, seed=5)
    write_sheet(tmp_path / "samples.csv", 1)
    (row,) = read_sheet(tmp_path / "samples.csv")
    Image.fromarray(255 - np.asarray(Image.open(row.mask))).save(row.mask)
    with pytest.raises(InputError, match="black on white"):
        load_film(row)
