import numpy as np
import pytest
import tifffile

from aortaknn import InputError, predict
from aortaknn._base.tables import read_table
from aortaknn.cli import main
from aortaknn.simulate import write_film, write_sheet


def test_the_command_goes_on_past_an_unreadable_image(model_file, tmp_path, capsys):
    for number in (1, 2, 3):
        write_film(tmp_path, number, seed=5)
    write_sheet(tmp_path / "samples.csv", 3)
    (tmp_path / "images/sim0002.dcm").write_bytes(b"not an image")
    assert (
        main(["predict", str(model_file), str(tmp_path / "samples.csv"), "--out", str(tmp_path / "out")]) == 1
    )
    said = capsys.readouterr().err
    assert "3/3" in said and "sim0002.dcm" in said and "Failed: sim0002." in said
    assert "2 ok, 0 to check, 1 failed." in said and f"aortaknn review {tmp_path / 'out'}" in said
    scores = read_table(tmp_path / "out/tables/scores.csv")
    assert list(scores["status"]) == ["ok", "failed", "ok"] and list(scores["aac24"].isna()) == [0, 1, 0]


@pytest.mark.slow
def test_a_bare_image_needs_its_pixel_size_and_is_warned_of(model, film, tmp_path):
    tifffile.imwrite(tmp_path / "bare.tif", film.pixels[200:400, 100:250].astype(np.uint16))
    assert "--spacing-mm" in predict(model, tmp_path / "bare.tif", tmp_path).failures["bare"]
    outcome = predict(model, tmp_path / "bare.tif", tmp_path, spacing_mm=0.3)
    assert all(
        words in " ".join(outcome.warnings) for words in ("on the left", "whole image", "no landmarks")
    )
    assert tifffile.imread(tmp_path / "maps/bare.tif").shape == (200, 150)


def test_two_images_of_one_name_are_refused(model, tmp_path):
    for path in (paths := [tmp_path / "a/film.png", tmp_path / "b/FILM.dcm"]):
        path.parent.mkdir()
        path.touch()
    with pytest.raises(InputError, match="would both be"):
        predict(model, paths, tmp_path)


@pytest.mark.slow
def test_a_films_own_pixel_size_is_kept_and_its_mask_is_not_needed(model, tmp_path):
    write_film(tmp_path, 1, seed=5)
    write_sheet(tmp_path / "samples.csv", 1)
    plain = predict(model, tmp_path / "samples.csv", tmp_path / "out")
    (tmp_path / "masks/sim0001.png").unlink()
    flagged = predict(model, tmp_path / "samples.csv", tmp_path / "out", spacing_mm=0.1)
    assert flagged.scores == plain.scores and "own pixel size" in flagged.warnings[-1]
