"""Tables of readings as Excel, REDCap, SPSS and NHANES give them, against the grades that made them."""

import csv
import warnings
from io import BytesIO
from itertools import product
from zipfile import ZipFile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook
from openpyxl.worksheet._reader import WorkSheetParser

from aortaknn import InputError, read_readings
from aortaknn.evaluation.readings import Reading, alike_readers, matched, merged, parse_readings
from aortaknn.io.names import same_films
from aortaknn.scoring import CELLS

IDS = ["001", "002", "010", "100"]
ANN = np.random.default_rng(0).integers(0, 4, (len(IDS), 8)).tolist()
BO = [[*cells[:-1], 3 - cells[-1]] for cells in ANN]
WALLS = [(level, wall) for level in range(1, 5) for wall in (0, 1)]


def titled(pattern, walls=("ant", "post")):
    return [pattern.format(level=level, wall=walls[wall]) for level, wall in WALLS]


def of(grades, reader="reader", with_cells=True):
    return {
        Reading(id, reader, sum(cells), cells if with_cells else [None] * 8)
        for id, cells in zip(IDS, grades, strict=True)
    }


def totals(*readers):
    return [[id, *map(sum, cells)] for id, *cells in zip(IDS, *readers, strict=True)]


@pytest.fixture(params=["csv", "xlsx"])
def saved(request, tmp_path):
    def save(*rows, name="grades"):
        path = tmp_path / f"{name}.{request.param}"
        if request.param == "csv":
            with path.open("w", encoding="utf-8-sig", newline="") as stream:
                csv.writer(stream, delimiter=";").writerows(rows)
        else:
            book = Workbook()
            for row in rows:
                book.active.append(row)
            book.save(path)
        return path

    return save


def read(path, **options):
    """(the readings, all that was warned of)."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        readings = read_readings(path, **options)
    return set(readings), " ".join(str(one.message) for one in caught if one.category is UserWarning)


@pytest.mark.parametrize(
    "header",
    [
        ["record_id", "aac24"],
        ["SEQN", "DXXAAC24"],
        ["Respondent sequence number", "AAC Total 24 Score"],
        ["Study ID", "AAC-24 score (0-24)"],
        ["File name", "Kauppila"],
    ],
)
def test_usual_titles_of_ids_and_totals(saved, header):
    assert read(saved(["Study ID", "X1"], [], header, *totals(ANN))) == (of(ANN, with_cells=False), "")


@pytest.mark.parametrize(
    "titles",
    [
        titled("L{level} {wall}"),
        titled("L{level}{wall}", "AP"),
        titled("aac_l{level}_{wall}"),
        titled("{wall} wall, L{level} (0-3)", ("Anterior", "Posterior")),
        titled("DXXAL{level}{wall}", ("AN", "")),
    ],
)
def test_usual_titles_of_cells_in_any_order(saved, titles):
    rows = [[*cells[::-1], id, sum(cells)] for id, cells in zip(IDS, ANN, strict=True)]
    assert read(saved([*titles[::-1], "id", "Total"], *rows)) == (of(ANN), "")


@pytest.mark.parametrize(
    ("first", "second", "readers", "is_guess"),
    [
        ("aac24_r1", "aac24_r2", ("r1", "r2"), False),
        ("AAC24", "Reader 2", ("reader", "reader 2"), False),
        ("Rater A", "Rater B", ("rater A", "rater B"), False),
        ("obs1_aac24", "AAC-24 (second reader)", ("obs1", "second reader"), False),
        ("aac24", "aac24 reader Bo", ("reader", "reader Bo"), False),
        ("aac24_1", "aac24_2", ("reader 1", "reader 2"), True),
        ("aac24_Ann", "Bo AAC-24", ("Ann", "Bo"), True),
        ("AAC score R1", "AAC score R2", ("r1", "r2"), True),
    ],
)
def test_a_column_for_each_reader(saved, first, second, readers, is_guess):
    readings, said = read(saved(["id", first, second], *totals(ANN, BO)))
    assert readings == of(ANN, readers[0], False) | of(BO, readers[1], False)
    assert f"{first!r}, {second!r}" in said if is_guess else not said


@pytest.mark.parametrize(("suffix", "reader"), [("_2", "reader 2"), (" R2", "r2"), ("_Bo", "Bo")])
def test_eight_columns_for_each_reader(saved, suffix, reader):
    rows = [[id, *ann, *bo] for id, ann, bo in zip(IDS, ANN, BO, strict=True)]
    path = saved(["id", *CELLS, *(cell + suffix for cell in CELLS)], *rows)
    assert read(path)[0] == of(ANN) | of(BO, reader)


def test_a_readers_total_is_checked_against_their_own_cells(saved):
    header = ["id", "aac24_r1", "AAC24 reader 2", *titled("L{level}_{wall}_r2")]
    with pytest.raises(InputError, match="AAC24 reader 2 is 1, but its cells add up to 8"):
        read_readings(saved(header, ["a", 8, 1, *[1] * 8]))


@pytest.mark.parametrize(("upper", "lower"), [("ID", ""), ("", "ID"), ("ID", "ID")])
def test_a_header_of_two_rows(saved, upper, lower):
    rows = [[id, *ann, *bo] for id, ann, bo in zip(IDS, ANN, BO, strict=True)]
    by_reader = [upper, "Reader 1", *[""] * 7, "Reader 2"], [lower, *CELLS, *CELLS]
    assert read(saved(*by_reader, *rows)) == (of(ANN, "reader 1") | of(BO, "reader 2"), "")
    by_level = [upper, "L1", "", "L2", "", "L3", "", "L4"], [lower, *["Ant", "Post"] * 4]
    assert read(saved(*by_level, *(row[:9] for row in rows))) == (of(ANN), "")


@pytest.mark.parametrize("title", ["Radiologist", "Rater ID", "read by", "aac_reader"])
def test_usual_titles_of_the_reader(saved, title):
    readings, said = read(saved(["id", title, "aac24"], ["a", "A", 1], ["a", "B", 2]))
    assert (readings, said) == ({Reading("a", "A", 1), Reading("a", "B", 2)}, "")


def test_the_manuals_own_titles_win_over_others(saved):
    header = ["film", "id", "patient_id", "patient", "rater", "reader", "aac24_manual"]
    table = parse_readings(saved(header, ["x", "a", "y", "p", "z", "Ann", 1]))
    assert (table.sound, table.patients) == ([Reading("a", "Ann", 1)], {"a": "p"})
    assert "'rater' is not read" in table.warnings[-1]


def test_each_of_two_readings_in_a_row_names_its_reader(saved):
    path = saved(["id", "reader_1", "aac24_1", "reader_2", "aac24_2"], ["a", "A", 1, "B", 2], ["b", "B", 3])
    assert read(path)[0] == {Reading("a", "A", 1), Reading("a", "B", 2), Reading("b", "B", 3)}


@pytest.mark.parametrize(
    "title", ["aac24_mean", "aac24_Bo", "AAC24 year 5", "Score", "Kauppila", "Bo", "Doctor"]
)
def test_what_looks_like_grades_or_a_reader_and_is_not_read_is_named(saved, title):
    readings, said = read(saved(["id", "aac24", title], *totals(ANN, BO)))
    assert readings == of(ANN, with_cells=False) and f"{title!r} is not read" in said


def test_other_columns_are_passed_over(saved):
    others = ["aac24_low", "aac24_continuous", "aac8", "aac24_complete", "Date of AAC reading", "DXXAACTV"]
    rows = [[id, total, *[total] * len(others), 70, 1] for id, total in totals(ANN)]
    assert read(saved(["id", "aac24", *others, "age", "visit"], *rows)) == (of(ANN, with_cells=False), "")


@pytest.mark.parametrize("title", ["aac24_unused", "AAC", "R1"])
def test_nothing_is_guessed_in_a_sample_sheet(saved, title):
    table = parse_readings(saved(["id", "image", title], ["a", "a.png", 12]))
    assert not table.sound and repr(title) in (table.faults or table.warnings)[0]


def test_a_redcap_record_gives_its_rows_their_film_and_patient(saved):
    header = ["record_id", "redcap_event_name", "redcap_repeat_instance", "film_id", "reader", "aac24"]
    rows = [[1, "y0", "", "a"], [1, "y0", 1, "", "A", 3], [1, "y5", "", "b"], [1, "y5", 1, "", "A", 4]]
    rows += [[2, "y0", 1, "c", "A", 0]]
    table = parse_readings(saved(header, *rows))
    assert table.sound == [Reading("a", "A", 3), Reading("b", "A", 4), Reading("c", "A", 0)]
    assert table.patients == {"a": "1", "b": "1", "c": "2"}
    rows = [["", *row] for row in rows] + [["p", 1, "consent"], ["q", 2, "consent"]]
    assert parse_readings(saved(["Subject ID", *header], *rows)).patients == {"a": "p", "b": "p", "c": "q"}


def test_a_patient_on_a_row_of_its_own(saved):
    rows = [["a", "p"], ["a", "", 3], ["b", "", 4], ["b", "p"]]
    assert parse_readings(saved(["record_id", "patient", "aac24"], *rows)).patients == {"a": "p", "b": "p"}


def test_records_of_one_film_each_leave_the_patients_to_the_headers(saved):
    assert not parse_readings(saved(["record_id", "film", "aac24"], [1, "a", 3], [2, "b", 4])).patients


def test_marks_for_a_missing_grade_and_forms_of_a_number(saved):
    empty = ["#NULL!", "#N/A", "#NV", "<NA>", ".", ".a", " "]
    numbers = {5.397605346934028e-79: 0, "2,00": 2, "0 - None": 0, "2 - 1/3 to 2/3": 2, "3: severe": 3}
    path = saved(["id", "aac24"], *([f"f{at}", cell] for at, cell in enumerate([*empty, *numbers])))
    assert [one.aac24 for one in read_readings(path)] == list(numbers.values())


@pytest.mark.parametrize("cell", ["None", "none", "-", "–", "No", "absent"])
def test_a_word_that_may_mean_zero_is_asked_about(saved, cell):
    path = saved(["id", "aac24"], ["a", 1], ["b", cell])
    with pytest.raises(InputError, match=rf"row 3 .*{cell}'\. That may mean 0"):
        read_readings(path)
    assert read_readings(path, missing=cell) == [Reading("a", "reader", 1)]


@pytest.mark.parametrize("cell", ["1 - 2", "3-Jan", "0.001", "#REF!", "inf"])
def test_what_is_nearly_a_grade_is_refused(saved, cell):
    with pytest.raises(InputError, match="row 2"):
        read_readings(saved(["id", "aac24"], ["a", cell]))


def test_declared_codes(saved):
    path = saved(["id", "aac24"], ["a", "99.00"], ["b", -9], ["c", "unk"], ["d", 0])
    with pytest.raises(InputError, match="--missing=-9"):
        read_readings(path, missing=[99, "UNK"])
    assert read_readings(path, missing=[99, "-9", "UNK"]) == [Reading("d", "reader", 0)]
    with pytest.raises(InputError, match="0 is a grade"):
        read_readings(path, missing=0)


def test_the_code_of_a_cell_is_still_a_total(saved):
    path = saved(["id", *CELLS, "aac24"], ["a", 9, *[0] * 7, ""], ["b", *[9] * 8, 9])
    readings, said = read(path, missing=9)
    assert readings == {Reading("a", "reader", None, [None] + [0] * 7), Reading("b", "reader", 9)}
    assert "count as totals (1): 'b'" in said


def test_what_formulas_leave_in_a_worksheet(saved):
    rows = [["a", *[1] * 8, 8], ["b", *[""] * 8, 0], [*[""] * 9, 0], ["Mean", *[0.5] * 8, 4]]
    readings, said = read(saved(["id", *CELLS, "aac24"], ["", *["0-3"] * 8, "-"], *rows))
    assert {one.id for one in readings} == {"a", "b"}
    assert "count as 0 (1): 'b'" in said and "left out (1): 'Mean'" in said


def test_readers_whose_names_are_alike_are_named(saved):
    header = ["id", "reader", "aac24"]
    readings, said = read(saved(header, ["a", "J.S.", 1], ["b", "JS", 2], ["c", "js", 3]))
    assert {one.reader for one in readings} == {"J.S.", "JS"}
    assert "'JS' and 'js' are taken for one" in said and "'J.S.' and 'JS' are compared as different" in said
    tables = [
        parse_readings(saved(header, ["a", name, 1], name=str(at))) for at, name in enumerate(["Bo", "BO"])
    ]
    assert "'BO' and 'Bo'" in alike_readers(merged(tables))[0]


@pytest.mark.parametrize("form", [int, "{}.jpg".format, "{}.DCM".format, r"C:\films\{}.dcm".format, float])
def test_ids_in_another_form_are_matched_with_a_note(saved, form):
    rows = [[form(id), total] for id, total in totals(ANN)]
    readings, (note,) = matched(parse_readings(saved(["id", "aac24"], *rows)), IDS)
    assert set(readings) == of(ANN, with_cells=False) and "for '001'" in note


@pytest.mark.parametrize(
    ("table", "films", "same"),
    [
        (["7"], ["007", "07"], {}),
        (["7", "007"], ["007"], {"007": "007"}),
        (["7", "07"], ["007"], {}),
        (["7.png", "007.png"], ["7", "007"], {"7.png": "7", "007.png": "007"}),
        (["a"], ["a.png", "a.jpg"], {}),
        (["1.2.840.1"], ["1.2.840"], {}),
        (["A1"], ["0A1"], {}),
        (["7,00"], ["007"], {"7,00": "007"}),
        (["lat.dcm"], ["p/lat", "q/lat"], {}),
        (["b.dcm"], ["p/a", "p/b"], {"b.dcm": "p/b"}),
        (["2020/a.dcm"], ["2021/a"], {}),
    ],
)
def test_an_id_must_fit_exactly_one_film(table, films, same):
    assert same_films(table, films) == same


def test_an_ungraded_row_keeps_its_film_from_another_id(saved):
    assert not matched(parse_readings(saved(["id", "aac24"], ["007", ""], ["7", 3])), ["007"])[0]


PARTS = ("", "p/", "p_"), ("1", "01", "001", "a"), ("", ".png", ".0")
NAMES = st.sets(st.sampled_from(["".join(parts) for parts in product(*PARTS)]), max_size=5)


@given(NAMES, NAMES)
def test_no_two_ids_share_a_film_and_an_exact_one_keeps_its_own(table, films):
    same = same_films(table, films)
    assert len(set(same.values())) == len(same) and all(same[id] == id for id in table & films)


@pytest.mark.parametrize(
    "empty",
    [
        '<row r="{0}" ht="12.8" customHeight="1"/>',
        '<row r="{0}"><c r="A{0}" s="0"/><c r="B{0}" t="n"></c></row>',
        '<row r="{0}"><c r="A{0}" t="inlineStr"><is><t></t></is></c></row>',
    ],
)
def test_empty_rows_are_not_parsed_and_a_row_below_them_keeps_its_number(tmp_path, monkeypatch, empty):
    book = Workbook()
    for row in (["id", "aac24"], ["a", 1]):
        book.active.append(row)
    book.active["A50000"], book.active["B50000"] = "b", 99
    book.save(content := BytesIO())
    last, between = b'<row r="50000"', "".join(map(empty.format, range(3, 50_000))).encode()
    with ZipFile(content) as archive, ZipFile(path := tmp_path / "grades.xlsx", "w") as padded:
        for name in archive.namelist():
            padded.writestr(name, archive.read(name).replace(last, between + last))
    parsed, parse = [], WorkSheetParser.parse_row
    monkeypatch.setattr(WorkSheetParser, "parse_row", lambda *given: parsed.append(1) or parse(*given))
    with pytest.raises(InputError, match="row 50000 "):
        read_readings(path)
    assert 0 < len(parsed) < 20
