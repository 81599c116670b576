from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from aortaknn.cli import main


@pytest.fixture
def check(tmp_path, monkeypatch, capsys):
    """Runs `check` on a sheet, in a folder with two films and a mask of two labels."""
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate("ab"):
        Image.fromarray(np.random.default_rng(seed).integers(0, 255, (40, 30), dtype="u1")).save(
            f"{name}.png"
        )
    labels = np.zeros((40, 30), dtype="u1")
    labels[:2, :3], labels[9, 9] = 2, 1
    Image.fromarray(labels).save("mask.png")

    def run(sheet, *arguments):
        Path("samples.csv").write_text(sheet)
        status = main(["check", "samples.csv", "--config", "find_landmarks=false", *arguments])
        captured = capsys.readouterr()
        return status, captured.out.splitlines(), captured.err

    return run


def test_a_sound_study_prints_only_its_table(check):
    sheet = "id,image,mask,spacing_mm\n007,a.png,mask.png,0.2\nNA,b.png,mask.png,0.2x0.25\n"
    table = [
        "id,rows,columns,spacing_mm,region_pixels,mask_pixels",
        "007,40,30,0.2,1200,6",
        "NA,40,30,0.2x0.25,1200,6",
    ]
    assert check(sheet, "--config", "calcium_label=2") == (0, table, "")
    Path("labels.yaml").write_text("calcium_label: 2\n")
    assert check(sheet, "--configfile", "labels.yaml") == (0, table, "")


def test_a_sheet_for_prediction_passes_with_warnings(check):
    status, table, said = check("id,image\na,a.png\n")
    assert (status, table[1]) == (0, "a,40,30,,1200,")
    assert "has no pixel size" in said and "two patients" in said and "error" not in said


def test_all_problems_come_at_once(check):
    status, table, said = check(
        "id,image,mask,spacing_mm\n1,gone.png,,0.2\n2,a.png,mask.png,0.2\n3,a.png,,x\n4,b.png,,0.2\n5,b.png,,0.2\n"
    )
    assert status == 1 and len(table) == 3 and said.count("error: ") == 3
    for cause in (
        "gone.png: no such file",
        "calcium_label",
        "row 4 (id '3')",
        "'4', '5' hold the same image",
    ):
        assert cause in said


def test_drawings_stay_in_their_folder_and_spare_the_inputs(check):
    assert check("id,image,spacing_mm\n../x,a.png,0.2\n", "--draw", "drawn")[0] == 0
    assert [path.name for path in Path("drawn").iterdir()] == ["%2E%2E%2Fx.png"]
    before = Path("a.png").read_bytes()
    assert check("id,image,spacing_mm\na,a.png,0.2\n", "--draw", ".")[0] == 1
    assert Path("a.png").read_bytes() == before
    assert check("id,image,spacing_mm\n../x,b.png,0.2\n", "--draw", "drawn")[0] == 0
    Path("drawn/a.png").write_bytes(before)  # a mask that is not in the sheet yet
    status, _, said = check("id,image,spacing_mm\na,a.png,0.2\n", "--draw", "drawn")
    assert status == 1 and "did not draw" in said and Path("drawn/a.png").read_bytes() == before


def test_strict_fails_on_what_stops_a_run_and_on_nothing_less(check):
    sound, settings = (
        "id,image,mask,spacing_mm\na,a.png,mask.png,0.2\nb,b.png,b.gif,0.2\n",
        ["--config", "calcium_label=2"],
    )
    Image.new("L", (30, 40)).save("b.gif")
    assert check(sound, "--strict", *settings)[::2] == (0, "")
    status, _, said = check(sound, "--strict", *settings, "scales=[0.0001, 1, 900]", "min_deposit_mm2=1e6")
    assert status == 0 and said.count("implausible") == 3 and "0.0001 mm" in said
    for sheet in (sound.replace("gif,0.2", "gif,"), sound.replace("b.gif", ""), sound + "c,a.png,,\n"):
        assert (check(sheet, *settings)[0], check(sheet, "--strict", *settings)[0]) == (0, 1)


def test_one_annotation_on_two_images_is_warned_of(check):
    for name in "ab":
        Path(name).mkdir()
        Path(f"{name}.png").rename(f"{name}/IM1.png")
    box = '<box label="calcium" xtl="1" ytl="1" xbr="4" ybr="4"/>'
    Path("all.xml").write_text(f'<annotations><image name="IM1.png">{box}</image></annotations>')
    said = check("id,image,mask,spacing_mm\na,a/IM1.png,all.xml,0.2\nb,b/IM1.png,all.xml,0.2\n")[2]
    assert "Rows 'a', 'b' hold different images, but get the same mask" in said


def test_strict_asks_the_applied_model_what_it_needs(tmp_path, capsys):
    Image.fromarray(np.random.default_rng(0).integers(0, 255, (90, 60), np.uint8)).save(
        tmp_path / "noise.png"
    )
    (sheet := tmp_path / "samples.csv").write_text("id,image,spacing_mm\na,noise.png,0.3\n")
    assert main(["check", str(sheet), "--strict", "--config", "model=bundled"]) == 1
    assert "the model needs them" in capsys.readouterr().err
    assert main(["check", str(sheet), "--config", f"model={sheet}"]) == 1
    assert "is not an aortaknn model" in capsys.readouterr().err


def test_an_id_with_a_no_break_space_is_named(check):
    assert "unseen character, which is kept: 'a\\xa01'." in check("id,image\na\xa01,a.png\nb 1,b.png\n")[2]
