from pathlib import Path

import pytest
from PIL import Image

from aortaknn import read_readings, settings
from aortaknn.cli import main
from aortaknn.io import read_sheet
from aortaknn.io.study import missing_files


def test_it_writes_a_config_and_a_sheet_once(tmp_path):
    study = tmp_path / "new study"
    assert main(["init", str(study)]) == 0
    assert settings.read_config(study / "config.yaml")["samples"].endswith("samples.csv")
    assert (study / "samples.csv").read_text().startswith("id,image,mask,")
    (study / "config.yaml").unlink()
    (study / "samples.csv").write_text("mine")
    assert main(["init", str(study)]) == 1
    assert [path.read_text() for path in study.iterdir()] == ["mine"]


@pytest.mark.parametrize(
    ("images", "masks", "expected"),
    [
        (
            ["a/1.png", "a/10.png", "a/Müller 1.png", "a/1.2.840"],
            ["b/1_mask.nii.gz", "b/MÜLLER-1.seg.nrrd", "b/1.2.840.roi", "b/stray.png"],
            {"1": "1_mask.nii.gz", "10": "", "Müller 1": "MÜLLER-1.seg.nrrd", "1.2.840": "1.2.840.roi"},
        ),
        (
            ["a/21_training.tif", "a/22_training.tif"],
            ["b/21_manual1.gif", "b/22_manual1.gif"],
            {"21_training": "21_manual1.gif", "22_training": "22_manual1.gif"},
        ),
        (["a/1.png", "a/2.png"], ["a/1_mask.png"], {"1": "1_mask.png", "2": ""}),
        (["a/1.png", "a/2.png"], ["b/1.png", "b/1.roi", "b/2.png"], {"1": "", "2": "2.png"}),
    ],
)
def test_drafting_matches_names(tmp_path, monkeypatch, images, masks, expected):
    monkeypatch.chdir(tmp_path)
    for name in images + masks:
        Path(name).parent.mkdir(exist_ok=True)
        Image.new("L", (2, 2)).save(name, "PNG")
    assert main(["init", "study", "--images", "a", "--masks", masks[0][0]]) == 0
    rows = read_sheet("study/samples.csv")
    assert {row.id: Path(row.mask or "").name for row in rows} == expected and not missing_files(rows)


@pytest.mark.parametrize(
    ("before", "added"),
    [
        ("id,image,mask\n", "1,images/1.png,masks/1.png\n2,images/2.png,masks/2.png\n"),
        (
            "\ufeffMy study\r\nSite;Mask;Image;ID;aac24\r\nKöln, Süd;;images\\1.png;2;7",
            "\r\n;masks/2.png;images/2.png;2.png;\r\n",
        ),
        (
            'id\timage\tmask\tnote\nx\t./images/2.png\tmasks/2.png\t"a\nb"\n',
            "1\timages/1.png\tmasks/1.png\t\n",
        ),
    ],
)
def test_new_films_are_added_after_the_sheets_own_bytes(tmp_path, before, added):
    for name in ("images/1.png", "images/2.png", "masks/1.png", "masks/2.png"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        Image.new("L", (2, 2)).save(tmp_path / name)
    (tmp_path / "config.yaml").write_text("samples: mine.csv\n")
    (sheet := tmp_path / "mine.csv").write_bytes(before.encode())
    for _ in range(2):
        assert main(["init", str(tmp_path), "--add"]) == 0
        assert sheet.read_bytes().decode() == before + added
    assert len(read_sheet(sheet)) == 2 and (tmp_path / "config.yaml").read_text() == "samples: mine.csv\n"
    for unfit in ("id,image\n", 'id,image,mask\n"a,b,\nc,d,\n'):
        sheet.write_text(unfit)
        assert main(["init", str(tmp_path), "--add"]) == 1 and sheet.read_text() == unfit


def test_an_id_like_a_formula_is_written_as_text_and_read_as_it_was(tmp_path):
    (tmp_path / "images").mkdir()
    Image.new("L", (2, 2)).save(tmp_path / "images/=1+1.png")
    assert main(["init", str(tmp_path)]) == 0
    header, row = (sheet := tmp_path / "samples.csv").read_text().splitlines()
    assert row.startswith("'=1+1,")
    sheet.write_text(f"{header},aac24\n{row},3\n")
    assert read_sheet(sheet)[0].id == read_readings(sheet)[0].id == "=1+1"


def test_what_is_left_out_or_loosely_paired_is_named(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name in ("a/1_baseline", "site/2_baseline", "b/1_followup_mask", "b/site/2_followup_mask"):
        Path(name).parent.mkdir(exist_ok=True)
        Image.new("L", (2, 2)).save(f"{name}.png")
    Path("a/site").symlink_to("../site")
    for name in ("empty.dcm", "IM2", "3.jp2", "AUTORUN.INF", "view.exe"):
        Path("a", name).touch()
    assert main(["init", "study", "--images", "a", "--masks", "b"]) == 0
    assert [row.id for row in read_sheet("study/samples.csv")] == ["1_baseline", "site/2_baseline"]
    said = capsys.readouterr().err
    assert all(f"a/{name} was left out" in said for name in ("empty.dcm", "IM2", "3.jp2"))
    assert "no images: 2, such as a/AUTORUN.INF" in said and "ignoring 'baseline', 'followup'" in said
