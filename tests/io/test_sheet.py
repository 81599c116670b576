import csv
import json
import re
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path
from urllib.parse import unquote

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from aortaknn import read_readings
from aortaknn._base.errors import InputError
from aortaknn.io import SheetRow, file_token, read_sheet
from aortaknn.io.sheet import format_spacing, parse_spacing
from aortaknn.io.study import missing_files, study_problems

CLEAN = (
    "id,image,mask,spacing_mm,anterior\n"
    "007,in/a.png,in/m.png,0.2,left\n7,in/b.png,,0.2x0.25,\nNA,in/c.png,,,\nMüller 1,in/é.png,,0.143,right\n"
)
EXAMPLE = Path(__file__).parents[2] / "data" / "example_samples.csv"


@pytest.fixture
def sheet(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "samples.csv").write_bytes(text.encode(encoding))
        return read_sheet(tmp_path / "samples.csv")

    return read


def test_a_clean_sheet(sheet, tmp_path):
    rows = sheet(CLEAN)
    assert [row.id for row in rows] == [row.patient for row in rows] == ["007", "7", "NA", "Müller 1"]
    assert rows[1] == SheetRow("7", str(tmp_path / "in/b.png"), spacing_mm=(0.2, 0.25))
    assert [SheetRow(**json.loads(json.dumps(asdict(row)))) for row in rows] == rows
    assert len(missing_files(rows)) == 5 and "'007': mask" in missing_files(rows)[1]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";").replace("0.", "0,"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("0.143", '"0,143 mm"').replace("left", "Left"),
        CLEAN.replace("id,image,mask,spacing_mm", " ID,Image,MASK,Spacing (mm)"),
        CLEAN.replace("\n", ",,\n\n,,,,\n"),
        "Study 1; images, masks\n\nsep=,\n" + CLEAN,
        CLEAN.replace("/", "\\"),
        CLEAN.replace("0.143", "０．１４３").replace("left", "ｌｅｆｔ"),
        CLEAN.replace("c.png,,,", "c.png,NA,NA,NA"),
        CLEAN.replace("c.png,,,", "c.png,#NULL!,#NULL!, "),
        CLEAN.replace("anterior", "anterior,age,patient_age,notes,image_date"),
    ],
)
def test_sheets_as_people_save_them(sheet, text):
    assert sheet(text) == sheet(CLEAN)


def test_xlsx(sheet, tmp_path):
    book = Workbook()
    book.active.append(["Notes"])
    page = book.create_sheet()
    for cells in [["A title"], [], *csv.reader(CLEAN.splitlines())]:
        page.append(cells)
    page["A4"], page["A5"], page["D4"] = 7, 7, 0.2
    page["A4"].number_format = "000"
    book.save(tmp_path / "samples.xlsx")
    assert read_sheet(tmp_path / "samples.xlsx") == sheet(CLEAN)
    page["C5"] = '=A5&".png"'
    book.save(tmp_path / "samples.xlsx")
    with pytest.raises(InputError, match="formula in C5"):
        read_sheet(tmp_path / "samples.xlsx")


def test_a_merged_cell_counts_for_each_of_its_rows(tmp_path):
    page = (book := Workbook()).active
    rows = [["A title"], ["id", "image", "aac24", "spacing_mm", "patient"], []]
    rows += [["a", "a", 1, 0.2, "P1"], ["b", "b", 2], [], ["c", "c", None, None, "P2"], ["d", "d", 4]]
    for cells in [*rows, ["e", "e", 5]]:
        page.append(cells)
    for cells in ("A1:E1", "A2:A3", "B2:B3", "E4:E6", "E7:F8", "D4:D8", "C5:C7"):
        page.merge_cells(cells)
    book.save(path := tmp_path / "samples.xlsx")
    assert [row.patient for row in read_sheet(path)] == ["P1", "P1", "P2", "P2", "e"]
    assert [row.spacing_mm for row in read_sheet(path)] == [(0.2, 0.2)] * 4 + [None]
    assert [one.aac24 for one in read_readings(path)] == [1, 2, 2, 4, 5]


@pytest.mark.parametrize(
    ("cells", "patients"),
    [
        *(
            ([cell, "B", "#12"], ["a", "B", "#12"])
            for cell in ("#N/A", "#REF!", "#NV", "Err:502", ".", "nan")
        ),
        (["A", "", ""], ["A", "NA-1", "NA-2"]),
        (["NA", "p", "p"], ["NA", "p", "p"]),
        (["p", "NA", "NA"], ["p", "NA", "NA"]),
        (["NA", "NA", "p"], ["a", "NA-1", "p"]),
    ],
)
def test_which_cells_name_a_patient(sheet, cells, patients):
    rows = sheet("id,image,patient\na,a,{}\nNA-1,b,{}\nNA-2,c,{}\n".format(*cells))
    assert [row.patient for row in rows] == patients


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,image,spacing_mm\na,a.png,0,2\n", "row 2.*decimal comma"),
        ("id,picture\na,a.png\n", "headed 'image'"),
        ("id,image,Image\na,a,a\n", "two columns"),
        ("id,image\n", "no rows"),
        ('id,image\na,"a.png\nb,b.png\n', "quote"),
        ("id,image,masks\na,a,a\n", "Did you mean 'mask'"),
        ("id,image,mask_path\na,a,a\n", "Did you mean 'mask'"),
        ("id,image,spacing\na,a,1\n", "Did you mean 'spacing_mm'"),
        ("id,image,PatientID\na,a,1\n", "Did you mean 'patient'"),
        ("id,image,patient\na,a,p 1\nb,b,P\xa01\n", "differ only in case"),
        (f"id,image\n{'é' * 40},a\n", "too long"),
    ],
)
def test_doubtful_sheets_name_the_cause(sheet, text, cause):
    with pytest.raises(InputError, match=cause):
        sheet(text)


def test_another_encoding_is_named(sheet):
    with pytest.raises(InputError, match="UTF-8"):
        sheet(CLEAN, "cp1252")


def test_all_problems_come_at_once(sheet):
    with pytest.raises(InputError) as caught:
        sheet("id,image,spacing_mm,split\na,a,0,train\nA,b,1,valid\n\n,c,1,\n")
    assert re.findall(r"row (\d)[ :]", str(caught.value)) == ["2", "3", "3", "5"]


@pytest.mark.parametrize(
    ("rows", "causes"),
    [
        ([("p", "m", None), ("q", "m", None)], []),
        ([("p", "m", "train"), ("q", "m", "test"), ("r", None, None)], []),
        ([("p", "m", None), ("p", "m", None), ("q", None, None)], ["only patient 'p'"]),
        ([("p", "m", "train"), ("q", "m", None)], ["Row '1': split is empty", "split = test"]),
        ([("p", "m", "train"), ("q", "m", "test"), ("p", None, "test")], ["both sides"]),
    ],
)
def test_study_problems(rows, causes):
    study = [
        SheetRow(str(at), "i", mask, patient=who, split=side) for at, (who, mask, side) in enumerate(rows)
    ]
    assert all(cause in problem for cause, problem in zip(causes, study_problems(study), strict=True))


def test_the_example_sheet_is_read_without_heavy_imports():
    script = (
        "import sys; from aortaknn.io import read_sheet, file_token;"
        "from aortaknn.io.study import study_problems;"
        "assert not study_problems(read_sheet(sys.argv[1]));"
        "assert not {'numpy', 'pandas', 'pydicom', 'scipy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, EXAMPLE], check=True)


@given(st.text([*map(chr, range(256)), "中", "🦴"], min_size=1))
def test_tokens_are_safe_and_reversible(id):
    assert re.fullmatch(r"[A-Za-z0-9_%-]+", file_token(id)) and unquote(file_token(id)) == id


@given(st.integers(1, 9999), st.integers(1, 9999))
def test_spacing_survives_writing(row, column):
    spacing = row / 1000, column / 1000
    assert parse_spacing(format_spacing(spacing).replace(".", ",")) == spacing


@given(
    st.text("aé7 ,;|\"'$({}=<./\\", min_size=1, max_size=12).map(str.strip).filter(bool),
    st.sampled_from(",;\t"),
)
def test_any_id_survives_any_delimiter(tmp_path_factory, id, delimiter):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    with path.open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream, delimiter=delimiter).writerows([["image", "id"], ["a.png", id]])
    assert read_sheet(path)[0].id == id
