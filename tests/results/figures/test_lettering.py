import numpy as np
import pandas as pd
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from hypothesis import given
from hypothesis import strategies as st
from matplotlib import font_manager
from matplotlib.ft2font import FT2Font
from PIL import Image, ImageDraw

from aortaknn.detector.pictures import lettering, raster
from aortaknn.film import Film
from aortaknn.results.figures.films import film_picture
from aortaknn.studies.adaptive_metrics import figures

pytestmark = pytest.mark.filterwarnings("error")
IDS = ("患者", "者患")


@pytest.fixture(params=[False, True], ids=["no CJK font", "a CJK font"])
def has_font(request, monkeypatch, tmp_path):
    """The machine has Matplotlib's fonts, and perhaps one that draws each character as a bar of its own."""
    manager = font_manager.fontManager
    monkeypatch.setattr(manager, "ttflist", [font for font in manager.ttflist if "mpl-data" in font.fname])
    if request.param:
        names = {ord(character): f"bar{ord(character)}" for character in "患者…"}
        glyphs = {}
        for place, name in enumerate([".notdef", *names.values()], 1):
            pen = TTGlyphPen(None)
            pen.moveTo((0, 0))
            for corner in ((0, 200 * place), (500, 200 * place), (500, 0)):
                pen.lineTo(corner)
            pen.closePath()
            glyphs[name] = pen.glyph()
        builder = FontBuilder(1000)
        builder.setupGlyphOrder(list(glyphs))
        builder.setupCharacterMap(names)
        builder.setupGlyf(glyphs)
        builder.setupHorizontalMetrics(dict.fromkeys(glyphs, (700, 0)))
        builder.setupHorizontalHeader(ascent=800, descent=-200)
        builder.setupNameTable({"familyName": "Bars", "styleName": "Regular", "psName": "Bars"})
        builder.setupOS2()
        builder.setupPost()
        builder.save(tmp_path / "bars.ttf")
        manager.addfont(tmp_path / "bars.ttf")
    lettering._installed.cache_clear()
    yield request.param
    lettering._installed.cache_clear()


def test_two_chinese_ids_look_different(has_font, tmp_path):
    """As boxes, they would look the same."""
    assert lettering.lettered("患者")[0] == ("患者" if has_font else "U+60A3 U+8005")
    drawn = []
    for id in IDS:
        page = Image.new("RGB", (300, 30))
        raster.write(ImageDraw.Draw(page), (0, 0), id, raster.INK, 17, 300)
        film_picture(Film(id, np.eye(9), None, np.eye(9) >= 0), tmp_path / "film.png")
        drawn.append((page.tobytes(), (tmp_path / "film.png").read_bytes()))
    assert all(one != other for one, other in zip(*drawn, strict=True))


def test_patients_and_the_note_are_drawn_without_a_warning(has_font, tmp_path):
    table = pd.DataFrame(
        {"feature_set": "all", "metric": "euclidean", "vote": "knn", "patient": IDS, "auc": 0.9}
    )
    figures.patient_figure(table, tmp_path / "patients", "患者 one")
    assert ("者患" if has_font else "U+8005 U+60A3") in (tmp_path / "patients.svg").read_text(
        encoding="utf-8"
    )


@given(st.text(), st.integers(1, 40))
def test_any_text_gets_a_font_that_has_all_of_it(text, length):
    line = lettering.shortened(text, length)
    drawn, typeface = lettering.lettered(line)
    face = FT2Font(str(typeface.path))
    assert len(line) <= length and all(face.get_char_index(ord(character)) for character in drawn)


@pytest.mark.parametrize("draw", [figures.roc_figure, figures.precision_recall_figure])
def test_a_legend_is_whole_and_covers_no_curve(monkeypatch, draw):
    saved = []
    monkeypatch.setattr(figures, "save", lambda figure, *rest: saved.append(figure))
    metrics = ["euclidean", "theoretical", "normalized", "empirical", "optimized"]
    auc = pd.DataFrame({"feature_set": "all", "metric": metrics, "vote": "knn"}).assign(
        **{name + end: 0.5 for name in ("auc", "average_precision") for end in ("", "_low", "_high")}
    )
    draw(auc.assign(false_positive_rate=0.5, true_positive_rate=0.5, precision=0.5), auc, "unused")
    (figure,) = saved
    figure.draw_without_rendering()
    (axes,) = figure.axes
    legend = axes.get_legend().get_window_extent()
    assert legend.y0 >= 0 and legend.y1 < axes.xaxis.label.get_window_extent().y0
