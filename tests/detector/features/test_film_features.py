from dataclasses import replace

import numpy as np
import pytest
import tifffile
from PIL import Image

from aortaknn import InputError
from aortaknn.detector.features import FEATURE_SETS
from aortaknn.detector.features.examples import draw_pixels
from aortaknn.detector.features.scale_space import scale_space
from aortaknn.film import Film
from aortaknn.io import SheetRow, load_film
from aortaknn.simulate import simulate_film, write_film


@pytest.fixture(scope="module")
def film():
    return simulate_film(2, 0).film


def test_films_of_different_pixel_size_give_the_same_features():
    def features(spacing):
        y, x = np.meshgrid(*(np.arange(round(60 / size)) * size for size in spacing), indexing="ij")
        pixels = np.sin(2 * np.pi * x / 12) * np.cos(2 * np.pi * y / 20)
        film = Film("film", pixels, spacing, np.ones(pixels.shape, bool))
        place = (np.array([round(mm / size)]) for mm, size in zip((27, 31), spacing, strict=True))
        return scale_space(film, [1, 2, 3], "mm").at(*place)

    np.testing.assert_allclose(features((0.5, 0.25)), features((0.1, 0.1)), atol=2e-3)


def test_millimetres_need_a_pixel_size(film):
    with pytest.raises(InputError, match=r"sim0002.*spacing_mm"):
        scale_space(replace(film, spacing_mm=None), [1], "mm")


def test_monochrome1_png_and_tiff_give_the_same_features(film, tmp_path):
    write_film(tmp_path, 2, 0)  # the cohort's second film is stored as MONOCHROME1
    Image.fromarray(film.pixels.astype(np.uint16)).save(tmp_path / "film.png")
    tifffile.imwrite(tmp_path / "film.tif", film.pixels.astype(np.uint16))
    pixels = draw_pixels(film, 50, 0)[0].T
    expected = scale_space(film, [1, 2], "mm").at(*pixels)
    for name in ("images/sim0002.dcm", "film.png", "film.tif"):
        landmarks = str(tmp_path / "landmarks/sim0002.csv")
        read = load_film(SheetRow("a", str(tmp_path / name), landmarks=landmarks, spacing_mm=film.spacing_mm))
        np.testing.assert_allclose(scale_space(read, [1, 2], "mm").at(*pixels), expected, atol=1e-5)


@pytest.mark.parametrize("name", ["all", "anatomical"])
def test_mirroring_and_exposure_change_no_feature(film, name):
    last, chosen = film.pixels.shape[1] - 1, FEATURE_SETS[name]
    other = replace(
        film,
        pixels=(1.5 * film.pixels + 300)[:, ::-1],
        region=film.region[:, ::-1],
        landmarks=film.landmarks * [-1, 1] + [last, 0],
        anterior={"left": "right", "right": "left"}[film.anterior],
    )
    rows, columns = draw_pixels(film, 200, 0)[0].T
    expected = chosen.extractor(film, [1, 2], "mm").at(rows, columns)
    assert expected.shape == (200, len(set(chosen.names([1, 2]))))
    found = chosen.extractor(other, [1, 2], "mm").at(rows, last - columns)
    np.testing.assert_allclose(found, expected, atol=5e-3)


@pytest.mark.parametrize(
    ("calcium", "count", "sampled"), [(0, 100, 0), (7, 100, 7), (90, 100, 20), (90, 900, 90)]
)
def test_weights_make_the_sample_stand_for_the_region(calcium, count, sampled):
    region = np.arange(900).reshape(30, 30) < 600
    mask = np.arange(900).reshape(30, 30) < calcium
    pixels, labels, weights = draw_pixels(Film("a", np.zeros((30, 30)), None, region, mask), count, 0)
    assert len(np.unique(pixels, axis=0)) == len(pixels) == min(count, 600)
    assert region[*pixels.T].all() and (mask[*pixels.T] == labels).all() and labels.sum() == sampled
    assert (weights @ labels, weights.sum()) == pytest.approx((calcium, 600))
