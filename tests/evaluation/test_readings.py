import pandas as pd
import pytest

from aortaknn import InputError, read_readings
from aortaknn.evaluation.readings import Reading, clear_cells, matched, merged, parse_readings
from aortaknn.scoring import CELLS

pytestmark = pytest.mark.filterwarnings("ignore:.*(measures by cell|taken for one)")

HEADER = ",".join(["id", "reader", *CELLS, "aac24"])
CLEAN = f"""{HEADER}
007,Ann,0,1,0,0,2,3,1,1,8
007,Bo,,,,,,,,,7
NA,Ann,0,0,0,0,0,0,0,,
7,Ann,0,0,0,0,0,0,0,1,
x,Ann,,,,,,,,,
"""
READ = [
    Reading("007", "Ann", 8, (0, 1, 0, 0, 2, 3, 1, 1)),
    Reading("007", "Bo", 7),
    Reading("NA", "Ann", None, (0, 0, 0, 0, 0, 0, 0, None)),
    Reading("7", "Ann", 1, (0, 0, 0, 0, 0, 0, 0, 1)),
]


@pytest.fixture
def saved(tmp_path):
    def save(text, name="grades.csv"):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    "change",
    [
        str,
        lambda text: "\ufeffGrades, wave 2\r\n\r\n" + text.replace("\n", "\r\n"),
        lambda text: text.replace(",", ";").replace(";8", ";8,0"),
        lambda text: text.replace(",", "\t"),
        lambda text: text.replace(",", " , "),
        lambda text: text.replace(HEADER, HEADER.upper().replace("_", " ").replace("AAC24", "AAC-24")),
        lambda text: text.replace(",,", ",NA,").replace(",,", ",.,").replace(",3,", ",3.0,"),
        lambda text: text.replace("7,Ann,0,0,0,0,0,0,0,1", "7,ann,0,0,0,0,0,0,0,1"),
    ],
)
def test_readings_as_people_save_them(saved, change):
    assert read_readings(saved(change(CLEAN))) == READ


def test_a_workbook(saved, tmp_path):
    table = pd.read_csv(saved(CLEAN), dtype={"id": str}, keep_default_na=False, na_values=[""])
    table.to_excel(tmp_path / "grades.xlsx", index=False)
    assert read_readings(tmp_path / "grades.xlsx") == READ


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (f"{HEADER}\na,Ann,0,0,4,0,0,0,0,0,", r"row 2 \(id 'a'\): L2_anterior is '4'.*0 to 3"),
        (f"{HEADER}\na,Ann,0,0,1,0,0,0,0,0,2", "aac24 is 2, but its cells add up to 1"),
        (f"{HEADER}\na,Ann,3,3,3,0,0,0,0,,5", "the 7 cells that are filled add up to 9"),
        (f"{HEADER}\na,Ann,0,0,0,0,0,0,0,,4", "aac24 is 4"),
        ("id,aac24\na,25\nb,-9\nc,2.5\nd,99", "'25'.*'-9'.*'2.5'.*'99'"),
        ("id,aac24\na,1\nA,2", "row 3.*row 2 has this film too"),
        ("id,aac24\na,1,5", "more cells than the header"),
        ('id,aac24\n"a,1\nb,2', "Is a quote left open"),
        ("id,aac24\n,1", "id is empty"),
        ("id,reader,aac24\na,,1", "reader is empty"),
        ("id,reader,aac24\na,AortaKNN,1", "kept for a rater of our own"),
        ("id,rater,observer,aac24\na,Ann,Bo,1", "'rater' and 'observer', would be reader"),
        ("id,aac24,Radiologist\na,9,8\nb,14,15\nc,5,5", "'Radiologist' seems to hold totals"),
        ("id,aac24,L1_ant,L1_post\na,1,1,0", "no column is headed L2_anterior"),
        ("id,aac24,L1_ant_r2\na,1,1", "no column is headed L1_posterior.* for 'r2'"),
        ("id,aac24_baseline,aac24_year5\na,1,2", "'aac24_baseline' would be ignored"),
        ("id,aac24,AAC24\na,1,2", "two columns, 'aac24' and 'AAC24'"),
        ("id,AAC\na,1\nb,8", "'AAC' is not read"),  # it could be AAC-8
        ("id,reader,aac24\na,Ann,1\na,ANN,2", "'Ann' and 'ANN' count as one name"),
        ("name,aac24\na,1", "no column is headed 'id'"),
        ("id,L1_anterior\na,1", "no column is headed L1_posterior, L2_anterior"),
        ("id,reader,patient,aac24\na,A,p,1\na,B,q,1", "patient is 'q' here, and 'p' above"),
        ("id,aac24\na,", "holds no grade"),
        ("id,reader,aac24\n" + "".join(f"a,{reader},1\n" for reader in range(21)), "more than the limit, 20"),
    ],
)
def test_each_fault_is_named_with_its_file(saved, text, said):
    with pytest.raises(InputError, match=rf"(?s)grades\.csv.*{said}"):
        read_readings(saved(text))


def test_an_id_that_matches_no_film_is_named(saved):
    kept, (warning,) = matched(parse_readings(saved("id,aac24\np7,1\nAB,2\nlost,3")), ["P-007", "ab"])
    assert kept == [Reading("ab", "reader", 2)]
    assert "'p7', 'lost'" in warning and "Is 'p7' the film 'P-007'?" in warning


def test_tables_without_a_reader_column_are_different_readers(saved):
    tables = [parse_readings(saved(f"id,aac24\na,{total}", f"{total}.csv")) for total in (1, 2)]
    assert merged(tables) == [Reading("a", "1.csv", 1), Reading("a", "2.csv", 2)]
    for folder in ("ann", "bo"):
        (tables[0].path.parent / folder).mkdir()
    tables = [parse_readings(saved(f"id,aac24\na,{len(name)}", f"{name}/g.csv")) for name in ("ann", "bo")]
    assert merged(tables) == [Reading("a", "ann/g.csv", 3), Reading("a", "bo/g.csv", 2)]


def test_grades_on_a_second_worksheet_are_not_dropped(tmp_path):
    def save(second):
        with pd.ExcelWriter(tmp_path / "grades.xlsx") as book:
            pd.DataFrame({"id": ["a"], "aac24": [1]}).to_excel(book, sheet_name="Ann", index=False)
            pd.DataFrame({"ID": ["a"], second: [2]}).to_excel(book, sheet_name="Bo", startrow=2)
        return tmp_path / "grades.xlsx"

    assert read_readings(save("age")) == [Reading("a", "reader", 1)]
    with pytest.raises(InputError, match="worksheet 'Bo' would be ignored"):
        read_readings(save("AAC-24"))


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("id,aac24,aac24_low,aac24_JS\na,1,1,2", "'aac24_JS' is not read"),
        (f"{HEADER}\na,Ann,,,1,,,,,,\nb,Ann,,,1,,,,,,1", "by cell (1): 'a'."),
    ],
)
def test_what_does_not_count_is_warned_of(saved, text, said):
    (warning,) = matched(parse_readings(saved(text)), ["a", "b"])[1]
    assert said in warning


def test_a_wall_is_clear_only_if_no_reader_may_have_seen_calcium():
    graded = Reading("a", "A", 3, (0, 0, 0, 0, 0, 0, 1, 2))
    assert clear_cells([graded]) == [True] * 6 + [False] * 2
    assert (
        clear_cells([graded, Reading("a", "B", None, (1, *[None] * 7))]) == [False] + [True] * 5 + [False] * 2
    )
    assert clear_cells([Reading("a", "A", 0)]) == [True] * 8
    assert not any(clear_cells([graded, Reading("a", "B", 4)]))  # somewhere, but B does not say where
    assert not any(clear_cells([Reading("a", "A", None, (1, *[None] * 7))]))
