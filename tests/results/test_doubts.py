from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy import ndimage

from aortaknn.detector.doubts import FLAGS, film_flags
from aortaknn.detector.locating import Located
from aortaknn.io import Radiograph, SheetRow
from aortaknn.io.locating import locate
from aortaknn.io.raw import RawFilm
from aortaknn.settings import pipeline_root
from aortaknn.simulate import simulate_film

NOISE = np.random.default_rng(0).standard_normal((1000, 1000), dtype=np.float32)


@pytest.fixture(scope="module")
def film():
    return simulate_film(1, 0).film


def flags_of(model, film):
    raw = RawFilm(
        SheetRow("film", "film"),
        Radiograph(film.pixels),
        film.spacing_mm,
        "sheet",
        film.landmarks,
        None,
        None,
        (),
    )
    film = locate(raw, model.read_options)
    return film_flags(Located(film, None, None), model.predict(film))


def noise_like(film):
    return NOISE[: film.pixels.shape[0], : film.pixels.shape[1]]


def lettered(film):
    picture = Image.fromarray(film.pixels)
    row, column = film.frame.to_image(60, 28)
    ImageDraw.Draw(picture).text((column, row), "L 70", float(film.pixels.max()), font_size=36)
    return replace(film, pixels=np.array(picture))


def one_corner_off(film):
    landmarks = film.landmarks.copy()
    landmarks[1, 0, 0] -= 20 / film.spacing_mm[1]
    return replace(film, landmarks=landmarks)


def a_level_too_high(film):
    return replace(film, landmarks=np.r_[[2 * film.landmarks[0] - film.landmarks[1]], film.landmarks[:3]])


def cut_off(film):
    left = int(film.frame.to_image(70, 12)[1])
    return replace(film, pixels=film.pixels[:, left:].copy(), landmarks=film.landmarks - [left, 0])


SPOILT = {
    "corners": lambda film: replace(film, pixels=film.pixels[:, ::-1].copy()),
    "corners ": one_corner_off,
    "levels": a_level_too_high,
    "size": lambda film: replace(film, spacing_mm=tuple(np.divide(film.spacing_mm, 2))),
    "negative": lambda film: replace(film, pixels=4095 - film.pixels),
    "blank": lambda film: replace(film, pixels=np.zeros_like(film.pixels)),
    "noise": lambda film: replace(film, pixels=noise_like(film).copy()),
    "noisy": lambda film: replace(
        film, pixels=film.pixels + 3500 * ndimage.gaussian_filter(noise_like(film), 1.5)
    ),
    "metal": lettered,
    "cut_off": cut_off,
}


def test_a_sound_film_has_no_flag(model, film):
    assert flags_of(model, film) == []


@pytest.mark.parametrize("flag", SPOILT)
def test_a_spoilt_film_has_the_flag_that_names_its_fault(model, film, flag):
    assert flag.strip() in flags_of(model, SPOILT[flag](film))


def test_every_flag_is_explained_in_the_manual():
    pages = (pipeline_root() / f"docs/{name}.md" for name in ("predicting", "review"))
    page = "".join(path.read_text(encoding="utf-8") for path in pages)
    assert [flag for flag in FLAGS if f"`{flag}`" not in page] == []


def test_a_film_is_unfamiliar_to_a_model_whose_references_lie_elsewhere(model, film):
    detector = model.detectors["learnt"]
    references = detector.first.references.astype(float)
    references[:, 1:] += 3 * references[:, 1:].std(axis=0)
    elsewhere = replace(detector, first=replace(detector.first, references=references))
    assert "unfamiliar" in flags_of(replace(model, detectors={"learnt": elsewhere}), film)
