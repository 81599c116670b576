"""One person's films stay together, from `init` to the folds and the intervals."""

from pathlib import Path

import numpy as np
import pytest
from pydicom import dcmread

from aortaknn import InputError, evaluate, predict
from aortaknn._base.tables import read_table
from aortaknn.cli import main
from aortaknn.pipeline.study import Study
from aortaknn.results.folder import ResultsFolder
from aortaknn.results.views import update_tables
from aortaknn.review.folder import ReviewFolder
from aortaknn.settings import resolve
from aortaknn.simulate.files import write_film

ONE, TWO, THREE = "patient-001", "patient-002", "patient-003"


@pytest.fixture
def films(tmp_path, monkeypatch, dicom, png, pixels):
    """Writes images/<id> with a mask. A film is its PatientID, its tags, or None for a PNG."""
    monkeypatch.chdir(tmp_path)
    Path("images").mkdir(), Path("masks").mkdir()

    def write(**headers):
        for id, tags in headers.items():
            own = pixels + ord(id) * np.eye(64, dtype="u2")
            png(np.eye(64, dtype="u1"), f"masks/{id}.png")
            if tags is None:
                png(own, f"images/{id}", format="PNG")
            else:
                tags = tags if isinstance(tags, dict) else {"PatientID": tags}
                dicom(own, f"images/{id}", PixelSpacing=[0.2, 0.2], **tags)

    return write


def drafted(*options):
    assert main(["init", ".", *options]) == 0
    return read_table("samples.csv")["patient"].astype(object).fillna("").tolist()


def write_sheet(**patients):
    lines = [f"{id},images/{id},masks/{id}.png,{patient}\n" for id, patient in patients.items()]
    Path("samples.csv").write_text("id,image,mask,patient\n" + "".join(lines))


def plan(**settings):
    return Study(resolve({"samples": "samples.csv", **settings}))


def tags(id, study=None, **others):
    return {"PatientID": id, **({"StudyInstanceUID": study} if study else {}), **others}


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        (["SECRET9", "SECRET1", "secret9 "], [ONE, TWO, ONE]),
        (["ANON1", "0042", "42"], [ONE, TWO, TWO]),
        *(([word, word, "7"], [ONE, TWO, THREE]) for word in ("", "Anonymized", "UNKNOWN", "000000", "N/A")),
        (["ANON"] * 3, [""] * 3),
        (["7"] * 3, [ONE] * 3),
        (["7"] * 11, [""] * 11),
        ([tags("7", PatientSex=sex) for sex in "FMF"], [""] * 3),
        ([tags("ANON", study) for study in ("1.1", "1.2", "1.1")], [ONE, TWO, ONE]),
        ([tags("ANON", "1.1")] * 3, [""] * 3),
        ([tags(id, "1.1") for id in "787"], [ONE, TWO, ONE]),
        ([tags("", "1.1"), "7", "8", tags("7", "1.1")], [ONE, ONE, TWO, ONE]),
        ([tags("7", IssuerOfPatientID=issuer) for issuer in "ABA"], [ONE, TWO, ONE]),
        ([tags("7", PatientName=name, PatientSex=sex) for name, sex in ("AF", "BM", "AF")], [ONE, TWO, ONE]),
        ([tags("7", IssuerOfPatientID="A"), "8", "7"], [ONE, TWO, ONE]),
    ],
)
def test_init_gives_codes_by_the_headers(films, capsys, headers, expected):
    films(**dict(zip("abcdefghijk", headers, strict=False)))
    assert drafted() == expected
    assert "SECRET" not in "".join([*capsys.readouterr(), Path("samples.csv").read_text()]).upper()


def test_init_names_the_films_without_a_header_and_check_accepts_its_sheet(films, capsys):
    films(a="7", b=None, c="7")
    assert drafted() == [ONE, TWO, ONE] and "whose these films are: 'b'." in capsys.readouterr().out
    assert main(["check", "samples.csv", "--config", "find_landmarks=false"]) == 0


@pytest.mark.parametrize(
    ("before", "added"),
    [
        (["Ann", "Patient-001"], [TWO, "Ann", TWO, THREE]),
        ([ONE, THREE], ["patient-004", ONE, "patient-004", "patient-005"]),
        (["", ""], [""] * 4),
        (["NA", "NA"], [""] * 4),
    ],
)
def test_added_films_join_their_patients(films, before, added):
    films(a="9", b="7", c="8", d="7", e="9", f=None)
    write_sheet(b=before[0], c=before[1])
    assert drafted("--add") == before + added


@pytest.mark.parametrize("blank", ["", "NA", "#N/A"])
def test_a_study_without_patients_goes_by_the_headers_in_any_order(films, blank):
    films(a="9", b="7", c="9", d=None)
    for order in ("abcd", "dbca"):
        write_sheet(**dict.fromkeys(order, blank))
        study = plan()
        assert list(study.folds.values()) == [["a", "c"], ["b"], ["d"]]
        assert study.patients("ac") == ["a", "a"] and "are: 'd'." in study.warnings[0]


def test_the_headers_find_a_patient_on_both_sides_of_a_split(films):
    films(a="9", b="7", c="9")
    rows = [f"{id},images/{id},masks/{id}.png,{'test' if id == 'c' else 'train'}" for id in "abc"]
    Path("samples.csv").write_text("\n".join(["id,image,mask,split", *rows]))
    with pytest.raises(InputError, match="both sides"):
        plan()


def test_an_applied_model_needs_patients_only_for_judged_films(films, monkeypatch):
    films(a="9", b="7", c="9")
    write_sheet(a="", b="", c="")
    assert plan(model="bundled").patients("abc") == ["a", "b", "a"]
    monkeypatch.setattr("aortaknn.io.dicom.header_of", lambda path: pytest.fail("a header was read"))
    for patient in ("", "p"):
        Path("samples.csv").write_text(f"id,image,patient\na,images/a,{patient}\nc,images/c,\n")
        assert plan(model="bundled").mapped == ["a", "c"]


@pytest.mark.parametrize("blank", ["", "#N/A", "NA"])
def test_a_half_filled_column_is_refused(films, capsys, blank):
    films(a="9", b="7", c="9", d="8")
    write_sheet(a="p", b="q", c=blank, d=blank)
    assert main(["check", "samples.csv", "--config", "find_landmarks=false"]) == 1
    assert "error: samples.csv: Rows 'c', 'd' have no patient" in capsys.readouterr().err
    for model in (None, "bundled"):
        with pytest.raises(InputError, match="'c', 'd' have no patient"):
            plan(model=model)


def test_the_readings_come_before_the_headers_and_must_complete_the_sheet(films):
    films(a="9", b="7", c="9")
    write_sheet(a="", b="", c="")
    Path("grades.csv").write_text("id,patient,aac24\na,p,1\nb,p,2\nc,q,\n")
    assert plan(readings="grades.csv").patients("abc") == ["p", "p", "q"]
    Path("grades.csv").write_text("id,patient,aac24\na,p,1\nb,q,2\nc,#REF!,0\n")
    with pytest.raises(InputError, match="Rows 'c' have no patient"):
        plan(readings="grades.csv")
    write_sheet(a=ONE, b=TWO, c=ONE)
    assert plan(readings="grades.csv").patients("abc") == ["p", "q", "p"]


@pytest.mark.slow
def test_evaluate_goes_by_the_tables_or_else_the_headers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for number, patient in enumerate("979", 1):
        write_film(".", number, 0)
        (dataset := dcmread(path := f"images/sim000{number}.dcm")).PatientID = patient
        dataset.save_as(path)

    def sheet(name, patients):
        rows = [
            f"{id},images/sim000{at}.dcm,masks/sim000{at}.png,landmarks/sim000{at}.csv,{patient}"
            for at, id, patient in zip("123", "abc", patients, strict=True)
        ]
        Path(name).write_text("\n".join(["id,image,mask,landmarks,patient", *rows]))
        return name

    def compared():
        return read_table("out/tables/agreement_by_image.csv").sort_values("id")["patient"].tolist()

    predict(None, sheet("empty.csv", ["", "", ""]), "out", cores=1)
    assert "patient column" not in "".join(evaluate("out", "empty.csv").warnings)
    assert compared() == ["a", "b", "a"]
    assert len(predict(None, sheet("half.csv", ["p", "q", "#N/A"]), "out", cores=1).scores) == 3
    assert read_table("out/tables/scores.csv")["patient"].tolist() == ["p", "q", "p"]  # by its header
    for truth in ("half.csv", "empty.csv"):
        with pytest.raises(InputError, match="Rows 'c' have no patient"):
            evaluate("out", truth)
    evaluate("out", sheet("rest.csv", ["", "", "P"]))
    assert compared() == ["p", "q", "p"]
    predict(None, "empty.csv", "out", cores=1)
    Path("grades.csv").write_text("id,aac24\na,1\nb,2\nc,3\n")
    Path("images/sim0002.dcm").unlink()
    assert "whose these films are: 'b'." in evaluate("out", "grades.csv").warnings[0]


def test_the_sheet_of_reviewed_films_leaves_unknown_patients_to_the_headers(tmp_path):
    write_film(tmp_path, 1, 0)
    (tmp_path / "samples.csv").write_text("id,image,landmarks\na,images/sim0001.dcm,landmarks/sim0001.csv")
    predict(None, tmp_path / "samples.csv", out := tmp_path / "out")
    desk = ReviewFolder(out, "A. Reader")
    desk.edit("a", desk.view("a")["revision"], {"action": "accept"})
    update_tables(results := ResultsFolder(out), results.films())
    assert read_table(out / "reviewed/samples.csv")["patient"].isna().tolist() == [True]


def test_init_reads_the_headers_for_a_folder_that_it_has_yet_to_make(tmp_path):
    write_film(tmp_path, 1, 0)
    assert main(["init", str(tmp_path / "new/study"), "--images", str(tmp_path / "images")]) == 0
    assert "patient-001" in (tmp_path / "new/study/samples.csv").read_text()
