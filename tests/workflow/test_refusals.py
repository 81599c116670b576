import numpy as np
import pytest
from PIL import Image


def missing_file(study):
    (study.films / "images/sim0004.dcm").unlink()


def mask_of_the_wrong_size(study):
    Image.new("L", (30, 40), 255).save(study.films / "masks/sim0001.png")


def unknown_key(study):
    (study.path / "config.yaml").write_text("neighbours: 5")


def missing_hubness_folder(study):
    (study.path / "config.yaml").write_text("hubness_data: nowhere")


def one_patient(study):
    study.edit_sheet(lambda sheet: sheet.assign(patient="same"))


def no_calcium(study):
    study.edit_sheet(lambda sheet: sheet[1:3])
    for path in (study.films / "masks").iterdir():
        Image.fromarray(np.zeros_like(Image.open(path))).save(path)


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (missing_file, ["Müller 1", "sim0004.dcm"]),
        (mask_of_the_wrong_size, ["'007'", "sim0001.png", "30"]),
        (unknown_key, ["'neighbours'", "'neighbors'"]),
        (missing_hubness_folder, ["hubness_data", "nowhere"]),
        (one_patient, ["patient", "'same'"]),
        (no_calcium, ["calcium", "mask column"]),
    ],
)
def test_a_spoilt_study_stops_before_any_fitting(fresh, spoil, words):
    spoil(fresh)
    said = fresh.run(fails=True)
    message = said.partition("error: ")[2]
    assert all(word in message for word in words) and "Traceback" not in said, said
    assert not [path for path in fresh.out.glob("logs/*") if path.name.startswith(("fit_", "run_fold"))]
