import pytest

from aortaknn.evaluation.raters import rater_tables
from aortaknn.evaluation.readings import Reading, mean_aac24
from aortaknn.evaluation.repeats import by_person


@pytest.mark.parametrize(
    "names",
    [
        *(["A", f"A{end}"] for end in (" again", " Again", "_repeat", " (retest)", "-reread", " 2nd read")),
        ["Dr Lee", "Dr Lee again", "Dr Lee again 2"],
        ["Bo round 1", "Bo round 2"],
        ["Bo, first reading", "Bo, second reading"],
    ],
)
def test_one_person_is_known_under_the_names_of_their_repeats(names):
    assert by_person([*reversed(names), "Z"]) == [names, ["Z"]]


@pytest.mark.parametrize(
    "names",
    [
        ("A1", "A2"),
        ("reader 1", "reader 2"),
        ("Ann", "ann"),
        ("first", "second"),
        ("Mc", "McAgain"),
        ("A", "B again"),
    ],
)
def test_other_names_are_other_people(names):
    assert by_person(names) == [[name] for name in names]


def test_a_person_counts_once_in_the_readers_mean():
    readings = [Reading("x", name, total) for name, total in (("A", 2), ("A again", 4), ("B", 9))]
    scores = rater_tables(
        [*readings, Reading("x", "aortaknn", 10)], {"x": "p"}, {"x": "ok"}, (2, 6), 0
    ).scores
    assert mean_aac24(readings) == 6 and set(scores["disagreement"]) == {4}
