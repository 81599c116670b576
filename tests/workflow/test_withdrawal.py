"""`export` and `remove` on a study's results, whose work files, logs and provenance hold traces too."""

import re

import pandas as pd
import pytest

from aortaknn.cli import main

from ..results.trial import contents, killed_states, leaks

PATIENT, FILMS = "a$(b)", ["NA", "Müller 1", "<b>x</b>"]  # another patient has a film called a$(b)
TRACES = ["Müller", "<b>x</b>", "&lt;b&gt;x", "without-a__b_", "sim0003", "sim0004", "sim0006"]


def remove(out):
    return main(["remove", str(out), "--patient", PATIENT, "--yes"])


def rows(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def test_a_studys_copy_names_nobody_and_describes_its_training(rerun):
    assert main(["export", str(rerun.out), "--out", str(copy := rerun.path / "copy")]) == 0
    assert not leaks(copy, [*TRACES, PATIENT, "../x", "my films", "my results", "sim000"])
    assert sorted(rows(copy / "tables/scores.csv")["aac24"]) == sorted(
        rows(rerun.out / "tables/scores.csv")["aac24"]
    )
    assert "Each patient was held out in turn" in (copy / "report.html").read_text()
    assert not rerun.pending()


def test_a_patient_leaves_a_study(rerun, capsys):
    before, scores = contents(rerun.out), rows(rerun.out / "tables/scores.csv")
    assert {name.split("/")[0] for name, _ in leaks(rerun.out, TRACES)} >= {
        "work",
        "logs",
        "provenance",
        "figures",
    }
    assert remove(rerun.out) == 0
    assert not leaks(rerun.out, TRACES)
    assert (
        rows(rerun.out / "tables/scores.csv").values.tolist()
        == scores.query("id not in @FILMS").values.tolist()
    )
    after = contents(rerun.out)
    others = {
        name: one for name, one in before.items() if re.search(r"/(007|7|a%24%28b%29|%2E%2E%2Fx)\.", name)
    }
    assert len(others) > 30 and after.items() >= others.items() and after["model.npz"] == before["model.npz"]
    assert not [name for name in after if "/NA." in name]
    assert "sim0005.dcm" in after["provenance/inputs.sha256"].decode()
    assert "These models learnt from their films, and were kept: model.npz" in capsys.readouterr().err

    rerun.edit_sheet(lambda sheet: sheet[sheet["patient"] != PATIENT].assign(patient=["a", "a", "b", "new"]))
    assert {"fit_model", "summarize_paper", "summarize_agreement", "write_report"} <= rerun.pending().keys()


@pytest.mark.slow
def test_a_removal_from_a_study_that_is_killed_finishes(rerun, tmp_path):
    def settled(out):
        return {re.sub(r"^outdated/[^/]+", "", name): content for name, content in contents(out).items()}

    with killed_states(rerun.out, rerun.path, 4) as states:  # beside the results, so that their paths hold
        assert remove(rerun.out) == 0
    assert len(states) > 25
    for out in states:
        assert remove(out) == 0
        assert settled(out) == settled(rerun.out), out.name
