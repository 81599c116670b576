"""What the page states must be what was supplied and done. Only the scores are made up here."""

import re
from copy import copy

import pandas as pd
import pytest

from aortaknn import evaluate
from aortaknn._base.tables import read_table
from aortaknn.results import comparing
from aortaknn.results.folder import ResultsFolder
from aortaknn.results.grouping import keep_grouping
from aortaknn.results.readings import reader_key, with_score

from .conftest import score_row
from .report_text import words

OURS = {f"f{place}": total for place, total in enumerate((0, 0, 1, 1, 2, 3, 4, 5, 8, 11, 14, 20))}
A = dict(zip(OURS, (0, 1, 0, 3, 2, 5, 3, 4, 9, 8, 17, 19), strict=True))
B = dict(zip(OURS, (1, 0, 0, 1, 4, 3, 5, 2, 6, 14, 12, 22), strict=True))
AGAIN = A | {"f3": 1, "f9": 10, "f10": 16, "f6": 4}


@pytest.fixture
def undrawn(monkeypatch):
    monkeypatch.setattr(comparing, "rater_figure", lambda *_: None)


def evaluated(folder, grades, cutoffs=None, **columns):
    rows = [(id, name, total) for name, totals in grades.items() for id, total in totals.items()]
    table = pd.DataFrame(rows, columns=["id", "reader", "aac24"]).assign(**columns).dropna(axis=1)
    table.to_csv(path := folder.out.root / "grades.csv", index=False)
    evaluate(folder.out.root, path, category_cutoffs=cutoffs)
    return folder.out.report.read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def compared(new_folder):
    folder = new_folder().scores(OURS)
    page = evaluated(folder, {"A": A, "A again": AGAIN, "B": B}, (5, 12))
    return page, read_table(folder.out.reader_agreement).set_index(
        ["rater", "against", "measure"]
    ).sort_index()


def test_each_agreement_comes_with_its_own_interval(compared):
    page, table = compared
    for pair in (("aortaknn", "A"), ("aortaknn", "B"), ("A", "B"), ("A", "A again")):
        row = table.loc[(*pair, "aac24_icc")]
        quoted = f"{row['value']:.2f} (95% CI {row['low']:.2f} to {row['high']:.2f}"
        assert quoted in words(page, "summary") and quoted in words(page, "methods")
    for part in ("summary", "methods"):
        assert re.findall(r"(?<!CI )(?<!−)\b\d\.\d+ to \d", words(page, part).rpartition("Results.")[2]) == []


def test_of_many_readers_the_extremes_are_quoted_as_such(folder):
    grades = {f"R{shift}": {id: total + shift for id, total in OURS.items()} for shift in range(5)}
    summary = words(folder.scores(OURS).readers(grades).report(), "summary")
    assert re.search(r"\(95% CI [^)]+\) for R0 and R4 at the lowest, .* at the highest, of 10 pairs", summary)


def test_a_repeat_reading_is_agreement_within_a_reader(compared):
    summary, methods, section = (words(compared[0], part) for part in ("summary", "methods", "readers"))
    assert "2 readers graded 12 films." in summary and "2 readers (A and B)" in methods
    assert "against A again" not in summary + methods and "A again and B" not in summary + methods
    assert re.search(r"Within a reader the ICC is [^.]*\.\d+ \([^)]*\) for A and A again", summary)
    assert "A against A again within one reader" in section


def test_patients_are_counted_only_where_something_names_them(compared, folder, undrawn):
    assert "12 patients" not in words(compared[0]) and "over patients" not in words(compared[0])
    assert "The patients of 12 images were not identified" in words(compared[0], "methods")
    named = words(evaluated(folder.scores(OURS), {"A": A}, patient=list("aabcdefghijk")))
    assert "12 images of 11 patients" in named and "over patients" in named and "not identified" not in named


def test_a_study_without_patients_claims_to_hold_out_only_films(folder):
    folder.scores(OURS).masks(OURS).trained(12).experiment({"euclidean": 0.8})
    index = ResultsFolder(folder.out.root).index()
    index.without_patient = 12
    index.save(folder.out.index)
    said = words(folder.report())
    assert "never saw that film" in said and "may have served both training and testing" in said
    assert re.findall(r"(?<!The )\bpatients?\b", said) == []


def test_a_table_without_readers_names_claims_no_number_of_readers(folder, undrawn):
    page = evaluated(folder.scores(OURS), {None: A})
    assert "1 reader" not in words(page) and "Reference grades were available for 12 images." in words(page)
    assert "blind" not in words(page, "methods").partition("We analysed")[2]
    assert "by cell" not in words(page) and "walls' grades" not in words(page)


def test_the_page_has_one_set_of_categories(compared):
    page = compared[0]
    assert "7 low (0 to 4), 3 moderate (5 to 11), 2 high (12 to 24)" in words(page, "summary")
    assert "low (0 to 4), moderate (5 to 11) and high (12 to 24)" in words(page, "methods")
    assert "f6 4 low" in words(page, "list") and "f8 8 moderate" in words(page, "list")
    assert "moderate from 5, high from 12" in words(page, "readers")


def test_a_sensitivity_says_of_how_many_films_it_is(compared):
    page, table = compared
    # By hand: A has five films at 5 or more, and the software misses f5. It calls f7 wrongly.
    assert "aortaknn against A 0.80 no interval 4 of 5 films 0.86 no interval 6 of 7 films" in words(page)
    films = table["films"]["aortaknn", "A"]
    assert (films["sensitivity_at_5"], films["specificity_at_5"]) == (5, 7)


def test_a_caption_describes_bands_only_where_they_are_drawn(compared, folder):
    assert "The shaded bands are 95% intervals" in words(compared[0], "readers")
    few = {id: OURS[id] for id in ("f0", "f5", "f9")}
    page = folder.scores(few).masks({id: A[id] for id in few}, drawn=True).report()
    assert "The solid line is the bias" in words(page, "results") and "band" not in words(page, "results")


def test_an_estimated_size_is_not_given_as_a_measured_one(folder):
    films = {"guessed": {"spacing_source": "estimated", "spacing_mm": "0.9"}, "known": {"area_mm2": 7.0}}
    page = folder.scores(films).report()
    assert "Area, mm² about 9" in words(page, "films") and "Area, mm² 7" in words(page, "films")
    assert "The stated pixel size of 1 image was 0.2 to 0.25 mm. For 1 image, no pixel size" in words(page)


def test_it_says_what_was_done_to_each_film_and_gives_all_its_scores(folder):
    changed = {"aac24": 7, "turned_degrees": 270, "inverted": "yes", "modality": "DXA"}
    films = {"odd": changed | {"aac24_low": 4, "aac24_high": 11, "aac24_continuous": 5.26}, "plain": 0}
    page = folder.scores(films).report()
    assert "odd DXA, turned, inverted 7 high 4 to 11" in words(page, "list")
    assert "90% interval 4 to 11 Continuous 5.3" in words(page, "films")
    assert "turned 270° clockwise and inverted" in words(page, "films")
    for said in ("turned 1 image upright", "inverted 1 image", "the source of 1 image", "continuous AAC-24"):
        assert said in words(page, "methods")
    assert "lateral radiographs" not in words(page, "methods")


def test_the_methods_say_who_read_and_how_differences_were_settled(folder):
    folder.scores({"a": 3, "b": 9, "c": 0}, failed=["d"])
    folder.read("Ann", {"a": 3, "b": 7, "c": 0, "d": 4}, blind=True).read("Bo", {"a": 4, "b": 14, "c": 5})
    page = folder.read("Cy", {"b": 10}, adjudicates=True, blind=True).report()
    for said in (
        "Reading blind in the software's review page, Ann graded 4 images.",
        "Reader Bo checked the software's result of 3 images, and corrected 3. Such a check is not blind",
        "differed by at most 2 points",
        "Of 3 images with several readings, 1 got a result in that way.",
        "Cy settled 1 image, seeing the readers' grades but not the software's.",
        "The readings of 1 image still differ",
        "include 1 that only a reader could score",
    ):
        assert said in words(page, "methods")
    assert "not finished" not in words(page) and "whole image" not in words(page, "methods")
    for said in ("Readers agree The", "Adjudicated The", "Read blind The", "Check Its readers differ"):
        assert said in words(page, "list")


def test_only_blind_readings_count_as_independent_of_the_software(folder, undrawn):
    page = evaluated(folder.scores(OURS), {"A": A, "B": B}, blind=["yes"] * 23 + ["no"])
    assert "The readings of A were blind" in words(page, "methods")
    assert "in sight during 1 reading of B" in words(page, "methods")
    for part in ("summary", "methods", "readers"):
        assert "The figures with B are not independent" in words(page, part)
    assert set(re.findall(r"(\w+ against \w) not independent", words(page))) == {
        "aortaknn against B",
        "A against B",
    }


def test_too_few_patients_for_an_icc_still_give_the_error(folder):
    page = folder.scores({"a": 3, "b": 9}).readers({"A": {"a": 4, "b": 6}}).report()
    assert "in points, is 2.0 (no interval) against A" in words(page, "summary")
    assert "the mean absolute error was 2.0 (no interval; 2 images) against A" in words(page, "methods")
    assert "ICC" not in words(page, "summary")


def test_what_the_software_did_is_told_whatever_the_readers_did_later(folder):
    folder.scores({"a": {"aac24": 3, "flags": "metal"}, "b": 9}, failed=["c"])
    folder.read("Ann", {"a": 0, "b": 7}, blind=True)
    results = ResultsFolder(folder.out.root)
    for id, unreadable in (("a", {"aac24": None, "status": "failed"}), ("b", {})):
        stored = results.reading(id, reader_key("Ann"))
        by_hand = score_row(id, 7, flags="", min_deposit_mm2=None) | unreadable
        results.keep_reading(with_score(copy(stored), by_hand), stored)
    methods = words(folder.report(), "methods")
    assert "of at least 1 mm²" in methods and "flagged 1 of the 2 images that it scored" in methods
    assert "a reader could not grade every wall (1 image), or the input could not be read" in methods


def test_the_graded_images_that_the_software_missed_are_counted(folder, undrawn):
    page = evaluated(folder.scores(OURS, failed=["lost"]), {"A": A | {"lost": 3}})
    assert "The software gave no AAC-24 for 1 of the graded images." in words(page, "methods")


def test_only_rulings_that_stand_are_counted_and_a_judge_who_also_read_is_known(folder):
    folder.scores({"a": 3, "b": 9}).read("Ann", {"a": 0, "b": 0}).read("Bo", {"a": 9, "b": 9})
    page = folder.read("Ann", {"a": 5, "b": 5}, adjudicates=True).read("Cy", {"b": 24}).report()
    assert "Ann, who was also one of the readers, settled 1 image," in words(page, "methods")
    assert "The readings of 1 image still differ" in words(page, "methods")


def test_a_reader_who_goes_by_a_number_is_not_taken_for_a_figure(folder, undrawn):
    page = evaluated(folder.scores(OURS).read("1", A, blind=True), {"1": A, "2": B})
    assert "reader 1 graded 12 images" in words(page, "methods")
    for part in ("summary", "methods"):
        assert "for reader 1 and reader 2" in words(page, part)
        assert not re.search(r"against \d", words(page, part))


@pytest.mark.parametrize("blind", ["yes", "no"])
def test_readers_who_saw_the_softwares_result_do_not_validate_it(folder, undrawn, blind):
    summary = words(evaluated(folder.scores(OURS), {"A": A}, blind=blind), "summary")
    assert ("not yet validated" in summary) == (blind == "no")


def test_a_proportion_of_films_that_are_all_alike_has_the_interval_that_the_text_says(folder, undrawn):
    same = dict.fromkeys(OURS, 7)
    page = evaluated(folder.scores(same), {"A": same})
    assert "1.00 0.76 to 1.00 12 of 12 films" in words(page, "readers")
    assert "Unless it is a proportion" in words(page, "readers") and "no t interval" in words(page, "methods")


def test_a_trials_text_has_each_arm_and_no_interval_that_it_lacks(folder):
    folder.scores({f"{patient}{visit}": 2 * visit for patient in "pq" for visit in (1, 2)})
    results = ResultsFolder(folder.out.root)
    for id in results.index().ids:
        results.describe(id, [("patient", id[0]), ("visit", id[1]), ("arm", f"arm {id[0]}")])
    keep_grouping(results, "arm")
    page = folder.read("Ann", {"p2": 7}, blind=True).report()
    methods = words(page, "methods")
    assert "+5.0 points for “arm p”, with 1 patient; +2.0 points for “arm q”" in methods
    assert "Student's" not in methods and "upright line" not in words(page)  # two patients give no interval
