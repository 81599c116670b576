from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from PIL import Image

from aortaknn._base.tables import read_table
from aortaknn.detector.pictures.overlay import draw_overlay, panels_of
from aortaknn.detector.pictures.raster import write_picture
from aortaknn.evaluation.agreement import agreement_tables
from aortaknn.evaluation.detection import film_detection
from aortaknn.evaluation.detection_tables import detection_tables
from aortaknn.film import Film
from aortaknn.results.figures import scores, style
from aortaknn.scoring import score_film
from aortaknn.simulate import simulate_film

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(autouse=True)
def svg_only(monkeypatch):
    monkeypatch.setattr(scores, "save", partial(style.save, formats=["svg"]))


@pytest.fixture(scope="module")
def film():
    return simulate_film(1, seed=0).film


@pytest.mark.parametrize(
    ("values", "shown"), [([6, 9, 20], "ICC(2,1) 1.00"), ([None] * 3, "No film has an AAC-24")]
)
def test_agreement_figure(tmp_path, values, shown):
    rows = [{"id": f"f{i}", "aac24": value, "category": "high"} for i, value in enumerate(values)]
    scores.agreement_figure(*agreement_tables(rows, rows, list("abc"), 0), tmp_path / "a", "Simulated images")
    drawing = (tmp_path / "a.svg").read_text(encoding="utf-8")
    assert shown in drawing and "Simulated images" in drawing
    assert read_table(tmp_path / "a.csv")["predicted"].tolist() == [value for value in values if value]


@pytest.mark.parametrize(("mask", "shown"), [(np.eye(9) > 0, "Dice 1.00"), (np.eye(9) > 1, "Dice n/a")])
def test_detection_figure(tmp_path, mask, shown):
    summary = film_detection(Film("f", mask, None, np.ones_like(mask), mask), mask * 0.9, 0.5, 1)
    scores.detection_figure(*detection_tables([summary], ["a"], 0), tmp_path / "d", "")
    assert shown in (tmp_path / "d.svg").read_text(encoding="utf-8")
    assert set(read_table(tmp_path / "d.csv")["panel"]) == {"froc", "reliability"}


def overlay(path, film, probability):
    write_picture(path, draw_overlay(film, probability, score_film(film, probability >= 0.5), "Simulated"))
    with Image.open(path) as picture:
        return np.asarray(picture.convert("RGB")).astype(int)


def test_overlay_is_small_reproducible_and_colours_only_the_second_panel(tmp_path, film):
    overlay(tmp_path / "a.png", film, film.mask * np.float32(0.9))
    overlay(tmp_path / "b.png", film, film.mask * np.float32(0.9))
    assert (tmp_path / "a.png").read_bytes() == (tmp_path / "b.png").read_bytes()
    assert (tmp_path / "a.png").stat().st_size < 250_000
    with Image.open(tmp_path / "a.png") as page:
        picture = np.asarray(panels_of(page)[0].convert("RGB")).astype(int)
    plain, marked = np.array_split(picture[..., 0] - picture[..., 2], 2, axis=1)
    assert plain.max() <= 0 and (marked > 100).sum() > 500 and (marked < -100).sum() > 200  # map, annotation


def test_overlay_puts_the_map_where_it_is_on_a_bare_image(tmp_path):
    pixels = np.zeros((1500, 1500), np.float32)
    pixels[300:400, 1000:1100] = 1
    picture = overlay(tmp_path / "a.png", Film("<b>x</b>\n" * 99, pixels, None, pixels >= 0), pixels)[60:-60]
    plain, marked = np.array_split(picture, 2, axis=1)
    bright = np.median(np.argwhere(plain[..., 2] > 200), axis=0)
    yellow = np.median(np.argwhere(marked[..., 0] - marked[..., 2] > 100), axis=0)
    assert bright - yellow == pytest.approx([0, 6], abs=2)  # the first panel has the wider margin


@pytest.mark.parametrize("lacking", ["landmarks", "spacing_mm", "mask"])
def test_overlay_of_an_empty_map_has_no_heat(tmp_path, film, lacking):
    picture = overlay(tmp_path / "a.png", replace(film, **{lacking: None}), np.zeros_like(film.pixels))
    assert (picture[60:-60, :, 0] - picture[60:-60, :, 2]).max() < 20
