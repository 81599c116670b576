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


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (missing_file, ["Müller 1", "sim0004.dcm"]),
        (unknown_key, ["'neighbours'", "'neighbors'"]),
        (missing_hubness_folder, ["hubness_data", "nowhere"]),
        (one_patient, ["patient", "'same'"]),
    ],
)
def test_a_spoilt_study_is_refused_while_it_is_planned(fresh, spoil, words):
    spoil(fresh)
    with pytest.raises(SystemExit, match=r"^error: ") as refusal:
        fresh.plan()
    assert all(word in str(refusal.value) for word in words)


@pytest.mark.slow
def test_a_spoilt_film_stops_the_study_before_any_fitting(fresh):
    mask_of_the_wrong_size(fresh)
    said = fresh.run(fails=True)
    message = said.partition("error: ")[2]
    assert all(word in message for word in ["'007'", "sim0001.png", "30"]) and "Traceback" not in said, said
    assert not [path for path in fresh.out.glob("logs/*") if path.name.startswith(("fit_", "run_fold"))]
