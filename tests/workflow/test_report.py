import shutil

import numpy as np
import pytest

from aortaknn import evaluate
from aortaknn._base.tables import read_table


@pytest.fixture(scope="module")
def opened(finished, browser, tmp_path_factory):
    """(the page at laptop width, its complaints and requests). It is opened alone, with no network."""
    alone = shutil.copy(finished.out / "report.html", tmp_path_factory.mktemp("alone"))
    page, events = browser.new_page(offline=True, viewport={"width": 1280, "height": 800}), []
    page.on("console", lambda message: events.append(message.text))
    page.on("pageerror", lambda error: events.append(str(error)))
    page.on("request", lambda request: request.is_navigation_request() or events.append(request.url[:99]))
    page.goto(f"file://{alone}")
    return page, events


def test_it_is_whole_offline_and_fits_a_laptop(opened):
    page, events = opened
    assert events == []
    widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
    assert len(widths) > 7 + 8 and min(widths) > 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 1280


def test_an_id_stays_text(opened):
    page, _ = opened
    assert "<b>x</b>" in page.locator("article h3").all_inner_texts()
    assert page.locator("main b").count() == 0


def test_it_shows_the_tables_numbers_with_the_worst_film_first(opened, finished):
    page, _ = opened
    auc = read_table(finished.out / "tables/agreement.csv")["value"][0]
    assert page.locator(".card", has_text="Pixel AUC").locator("strong").inner_text() == f"{auc:.3f}"
    films = read_table(finished.out / "tables/agreement_by_image.csv").set_index("id")
    *annotated, last = page.locator("article h3").all_inner_texts()
    errors = list((films["aac24"] - films["annotated_aac24"]).abs()[annotated])
    assert errors == sorted(errors, reverse=True) and last == "../x"


def test_the_methods_follow_the_settings(opened):
    methods = opened[0].locator("#methods").inner_text()
    for words in ("6 annotated images of 2 patients", "Simulated images", "600 pixels", "k = 15", "Kauppila"):
        assert words in methods
    assert "3 mm behind" in methods and "was smoothed" in methods
    assert "Tomašev" not in methods  # no hubness-aware vote was used


def test_other_cut_offs_also_change_the_categories_against_the_studys_own_masks(rerun):
    (grades := rerun.path / "grades.csv").write_text("id,aac24\n007,3\nNA,9\n")
    films = read_table(rerun.out / "tables/agreement_by_image.csv")
    film = films.loc[(films["aac24"] - films["annotated_aac24"]).abs().idxmax()]
    cutoff = max(min(int(max(film["aac24"], film["annotated_aac24"])), 23), 1)
    before = read_table(rerun.out / "tables/agreement.csv").set_index("measure")
    evaluate(rerun.out, grades, category_cutoffs=(cutoff, 24))
    after = read_table(rerun.out / "tables/agreement.csv").set_index("measure")
    found, truth = (np.digitize(films[name], (cutoff, 24)) for name in ("aac24", "annotated_aac24"))
    assert after.loc["category_agreement", "value"] == pytest.approx((found == truth).mean(), abs=1e-5)
    assert after.drop("category_agreement").equals(before.drop("category_agreement"))
    annotated = read_table(rerun.out / "tables/scores_annotated.csv")
    assert annotated["category"].tolist() == [("low", "moderate", "high")[place] for place in truth]
