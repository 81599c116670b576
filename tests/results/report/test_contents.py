import re
from urllib.parse import unquote

import numpy as np
import pytest

from aortaknn.results.report import pictures

from .report_text import words

FILMS = {"a": 3, "b": 9, "c": 0}
HELD_OUT = ("never saw", "held out", "held-out", "cross-validation")


def sections(page):
    return re.findall(r'<section id="(\w+)"', page)


def pictured(page):
    return re.findall(r'<article id="film-([^"]+)"', page)


def listed(page):
    return re.findall(r'<td><a href="#film-([^"]+)"', page)


def test_a_study_has_every_section_and_says_what_was_done(folder):
    page = folder.scores(FILMS).masks(FILMS).trained(3).experiment({"euclidean": 0.8}).report(["Mind this."])
    assert sections(page) == ["results", "experiment", "warnings", "list", "films", "methods", "settings"]
    for said in (
        *("3 annotated images of 3 patients (Simulated images)", "lateral radiographs", "0.2 to 0.25 mm"),
        *("41 mm in front", "σ = 1.2 mm along the spine and 0.45 mm across", "between 0 and 24", "5-fold"),
        *("Chen et al. [1]", "[1] Chen C", "calcification [2]", "[2] Kauppila"),
    ):
        assert said in words(page, "methods")
    assert "never saw" in words(page, "summary") and "only the euclidean metric was run" in words(page)
    assert "mean absolute error" in words(page, "results") and "aac24" not in words(page, "results")


@pytest.mark.parametrize("evaluated", [False, True])
@pytest.mark.parametrize("in_a_study", [False, True])
def test_an_applied_model_claims_no_training(folder, evaluated, in_a_study):
    folder.scores(FILMS)
    if evaluated:
        folder.masks(FILMS)
    if in_a_study:
        folder.provenance()
    page = folder.report()
    assert (
        sections(page) == ["results"] * evaluated + ["list", "films", "methods"] + ["settings"] * in_a_study
    )
    assert not any(claim in words(page) for claim in (*HELD_OUT, "training patients", "41 mm"))
    assert "(model 1e5)" in words(page, "methods") and "Simulated images" in words(page, "summary")
    assert ("this report cannot tell" in words(page)) == evaluated


def test_a_study_of_grades_says_nothing_of_masks(folder):
    training = {"films": 3, "patients": 3, "masks": 0, "folds": 5}
    said = words(folder.scores(FILMS).readers({"A": FILMS, "bundled": FILMS}, training).provenance().report())
    assert "3 graded images" in said and "5-fold" in said and "never saw that patient" in said
    assert "annotated" not in said and "Dice" not in said


@pytest.mark.parametrize(
    ("shifts", "verdict"),
    [
        ((0, 6), "The trained model agreed better with the readers than the bundled one:"),
        ((6, 0), "The bundled model agreed better with the readers than the trained one:"),
        ((0, 0), "agreed equally well"),
    ],
)
def test_it_says_whether_training_from_readings_helped(folder, shifts, verdict):
    truth = {f"f{total}": total for total in range(16)}
    trained, bundled = ({id: total + shift + total % 2 for id, total in truth.items()} for shift in shifts)
    training = {"films": 16, "patients": 16, "masks": 0, "folds": 5}
    page = folder.scores(trained).readers({"A": truth, "bundled": bundled}, training).provenance().report()
    assert verdict in words(page, "summary") and verdict in words(page, "methods")


def test_the_largest_disagreement_with_the_readers_comes_first(folder):
    grades = {"<b>A</b>": {"a": 0, "b": 9, "c": 12}, "B": {"a": 1, "b": 11, "c": 8}}
    page = folder.scores({"a": 1, "b": 2, "c": 14, "unread": 20}).readers(grades).report()
    assert re.findall(r'<article id="film-(\w+)"', page) == ["b", "c", "a", "unread"]
    assert "<b>A</b>" not in page and "Between the readers themselves" in words(page, "summary")
    assert "never saw" not in words(page)


def test_films_without_landmarks_are_not_counted_as_training_the_detector(folder):
    page = folder.scores(FILMS).masks(FILMS).trained(3, with_landmarks=2).report()
    assert "only from the 2 annotated images with landmarks" in words(page, "methods")


def test_a_folder_of_failed_films_says_why(folder):
    page = folder.scores({}, failed=["x", "y"]).report(["a name that is not UTF-8: \udcff"])
    assert sections(page) == ["warnings", "list"]
    assert "2 films failed" in words(page, "summary") and "x – Failed no image" in words(page, "list")


@pytest.mark.parametrize(
    ("aucs", "margin", "verdict", "lead"),
    [
        # The table holds the later metric minus the earlier, so a first metric's lead is turned round.
        ((0.8, 0.9, 0.7), 0.02, "optimized metric has the highest AUC, a clear lead", "0.080 to 0.130)"),
        ((0.9, 0.8, 0.7), 0.02, "euclidean metric has the highest AUC, a clear lead", "0.070 to 0.120)"),
        (
            (0.89, 0.9, 0.7),
            0.02,
            "is not clear",
            "−0.010 to 0.040, which includes 0). It is clearly ahead of emp",
        ),
        ((0.8, 0.9, 0.7), 0.0998, "a clear lead", "0.0002 to 0.130)"),
        ((0.8, 0.9, 0.7), np.nan, "is not clear", "leads euclidean by 0.100. That lead has no interval"),
    ],
)
def test_it_opens_with_the_winning_metric(folder, aucs, margin, verdict, lead):
    metrics = dict(zip(("euclidean", "optimized", "empirical"), aucs, strict=True))
    page = folder.scores(FILMS).trained(3).experiment(metrics, below=margin).report()
    assert verdict in words(page, "summary") and lead in words(page, "summary")
    assert re.findall(r'class="best">\s*<td>(\w+)', page) == [max(metrics, key=metrics.get)]


def test_a_corrected_film_is_judged_by_its_automatic_score(folder):
    films = {
        "corrected": {"aac24": 5, "aac24_automatic": 12, "reviewed": "corrected"},
        "accepted": {
            "aac24": 7,
            "aac24_automatic": 7,
            "reviewed": "accepted",
            "flags": "metal",
            "status": "ok",
        },
        "untouched": {"aac24": 8, "aac24_automatic": 8},
    }
    page = folder.scores(films).masks(dict.fromkeys(films, 5)).report()
    assert listed(page) == ["corrected", "untouched", "accepted"]
    assert "Automatic AAC-24 12 (5)" in words(page, "films") and "pictures the automatic result" in words(
        page
    )
    assert "checked 2 films, and corrected 1" in words(page) and "needs a look" not in words(page)


def test_an_edit_that_is_not_accepted_still_waits_and_an_earlier_model_is_told_apart(folder):
    edited = {"aac24": 5, "aac24_automatic": 9, "reviewed": "corrected", "model_automatic": "new"}
    films = {
        "done": edited | {"model": "old", "threshold": 0.9},
        "open": edited | {"model": "new", "threshold": 0.4, "status": "check"},
    }
    text = words(folder.scores(films).report())
    assert (
        "1 film needs a look" in text
        and "Ann checked the software's result of 1 image, and corrected 1." in text
    )
    assert "(model new)" in text and "at least 0.4 were" in text and "an earlier model (old)" in text


def test_the_sheets_own_columns_change_nothing(new_folder):
    own = dict.fromkeys(("dice", "error", "token", "items", "get", "annotated_aac24", "independent"), "false")
    plain = new_folder().scores(FILMS).masks(FILMS)
    carrying = new_folder().scores({id: {"aac24": score, **own} for id, score in FILMS.items()}).masks(FILMS)
    assert carrying.report() == plain.report()


@pytest.mark.parametrize("independent", [False, True])
def test_masks_from_our_own_prediction_are_named(folder, independent):
    page = folder.scores(FILMS).masks(FILMS, independent=independent).report()
    for part in ("results", "list", "films", "methods"):
        assert ("not independent" in words(page, part)) != independent


def test_the_worst_and_the_most_doubtful_are_pictured_and_the_rest_linked(folder, monkeypatch):
    monkeypatch.setattr(pictures, "EMBEDDED_BYTES", 0)
    annotated = {f"a{number}": number for number in range(20)}
    others = {f"é {number}": {"flags": "metal" * (number >= 15)} for number in range(20)}
    page = folder.scores(annotated | others, failed=["x"]).masks(dict.fromkeys(annotated, 0)).report()
    assert set(map(unquote, pictured(page))) == {f"{kind}{n}" for kind in ("a", "é ") for n in range(15, 20)}
    assert sorted(re.findall(r' id="film-([^"]+)"', page)) == sorted(listed(page)) and len(listed(page)) == 41
    links = re.findall(r'href="((?:overlays|explanations)/[^"]+)"', page)
    assert len(links) == 60 and all((folder.out.root / unquote(link)).is_file() for link in links)


@pytest.mark.slow
def test_500_films_can_be_mailed(folder):
    films = {f"film {number}": {"aac24": number % 25, "flags": "metal;range"} for number in range(500)}
    page = folder.scores(films, side=700).masks(dict.fromkeys(films, 4)).report()
    assert 15e6 < folder.out.report.stat().st_size < 20e6
    assert len(listed(page)) == 500 > len(pictured(page))
