"""Small synthetic files that rebuild faults from public bug reports and real exports."""

from pathlib import Path

import numpy as np
import pydicom
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from aortaknn._base.errors import InputError
from aortaknn.cli import main
from aortaknn.io import load_film, read_sheet
from aortaknn.io.borders import band_inside_borders

CASES = Path(__file__).parent / "cases"
BAND_PIXELS = 21_675
CORNERS = (
    np.array([[130, 36], [130, 92], [200, 36], [200, 92]]) + np.array([0, 72]) * np.arange(4)[:, None, None]
)
CALCIUM = np.zeros((360, 260), dtype=bool)
CALCIUM[200:240, 110:116] = CALCIUM[262:282, 76:80] = True


def films(case):
    return [load_film(row) for row in read_sheet(CASES / case / "samples.csv")]


@pytest.mark.parametrize(
    "case",
    [
        *("slicer-origin", "slicer-two-spacings", "slicer-retyped-spacing", "slicer-sagittal-film"),
        *("landmark-formats", "labelme-l5-point", "dxa-black-abdomen"),
    ],
)
def test_corners_and_band(case):
    for film in films(case):
        assert_allclose(film.landmarks, CORNERS, atol=1e-6)
        assert film.region.sum() == BAND_PIXELS
        if (case, film.id) == ("slicer-retyped-spacing", "slicer"):
            assert "0.5 mm was taken, not 0.6 mm" in film.warnings[0]
        else:
            assert not film.warnings


@pytest.mark.parametrize("case", ["dcm2niix-flipped-mask", "renamed-uploads", "labelme-l5-point"])
def test_masks(case):
    (film,) = films(case)
    assert_array_equal(film.mask, CALCIUM)
    assert not film.warnings


def test_boxes_and_ellipses():
    for film in films("cvat-coco-box"):
        assert film.mask.sum() == film.mask[200:240, 110:116].sum() == 240
    assert films("imagej-ellipse")[0].mask.sum() == pytest.approx(934, abs=5)


def test_another_patients_mask_is_refused():
    own, other = read_sheet(CASES / "same-name-other-patient/samples.csv")
    assert_array_equal(load_film(own).mask, CALCIUM)
    with pytest.raises(InputError, match=r"'P1/IM0001\.png', which is another image"):
        load_film(other)


def test_header_facts():
    assert [film.spacing_mm for film in films("decimal-comma")] == [(0.45, 0.45), (0.5, 0.5), (0.5, 0.5)]
    assert films("belly-right-in-header")[0].anterior == "right"
    (lunar,) = films("lunar-exposed-area")
    assert (lunar.spacing_mm, lunar.anterior) == ((0.5, 0.5), "left") and "ExposedArea" in lunar.warnings[0]


def test_a_stream_wider_than_bits_stored():
    (film,) = films("j2k-wider-than-bits-stored")
    assert (film.pixels.min(), film.pixels.max()) == (15_968, 44_272)
    assert_array_equal(film.pixels, pydicom.pixels.pixel_array(CASES / "j2k-wider-than-bits-stored/film.dcm"))


def test_a_pacs_export_gives_its_lateral(tmp_path, capsys):
    assert main(["init", str(tmp_path), "--images", str(CASES / "pacs-folder/export")]) == 0
    assert [row.id for row in read_sheet(tmp_path / "samples.csv")] == ["PT000000/ST000000/SE000001/IM000000"]
    expected = (
        ("SE000000", "frontal"),
        ("SE000002", "screenshot"),
        ("SR000000", "report"),
        ("logo", "picture"),
    )
    *lines, last = capsys.readouterr().err.splitlines()
    assert "no images: 1" in last and "DICOMDIR" in last
    for line, (name, reason) in zip(lines, expected, strict=True):
        assert name in line and reason in line.partition("left out")[2]


@pytest.mark.parametrize("first_lit", [90, 105, 120])
def test_a_saturated_deposit_amid_black_tissue_stays_in_the_band(first_lit):
    film = load_film(read_sheet(CASES / "dxa-black-abdomen/samples.csv")[0])
    rows, columns = np.indices(film.pixels.shape)
    pixels = np.where(columns < first_lit + 8 * np.sin(rows / 20), 0, film.pixels + 20)
    pixels[262:282, 70:74] = pixels.max()
    assert np.array_equal(band_inside_borders(pixels, film.region, film.spacing_mm), film.region)
