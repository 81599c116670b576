"""`remove`, in a folder of predictions. tests/workflow has it in a study."""

import inspect
import shutil

import pandas as pd
import pytest

from aortaknn import evaluate, predict
from aortaknn.io import file_token
from aortaknn.results.outputs import Outputs
from aortaknn.results.removal.contents import own_files, owner_of

from .trial import ASHBY, BRANDT, OKAFOR, contents, killed_states, leaks, review, run, table


def remove(home, *whom):
    return run("remove", home / "scored", *whom, "--yes")


def with_history(home):
    """An evaluation, an earlier one in outdated/, an earlier result of one film, and a shared copy."""
    ids = table(home / "scored", "scores")["id"]
    pd.DataFrame({"id": ids, "aac24": range(len(ids))}).to_csv(home / "grades.csv", index=False)
    evaluate(home / "scored", home / "grades.csv")
    for path in (home / "scored").glob("*/*"):
        if path.parent.name != "outdated":
            aside = home / "scored/outdated/2024-01-01_000000" / path.relative_to(home / "scored")
            aside.parent.mkdir(parents=True, exist_ok=True)
            shutil.copytree(path, aside) if path.is_dir() else shutil.copy(path, aside)
    shutil.rmtree(home / "scored/outdated/2024-01-01_000000/private")
    (home / "scored/outdated/2024-01-01_000000/work/left_out.json").unlink()
    shutil.copy(home / "scored/report.html", home / "scored/outdated/2024-01-01_000000")


def of_films(files, person):
    return {
        name: content for name, content in files.items() if (owner_of(name) or "").startswith(person.folder)
    }


def test_nothing_of_the_patient_is_left_and_the_rest_equals_a_run_without_them(trial, tmp_path, capsys):
    with_history(trial)
    films, before = contents(trial / "pacs"), contents(trial / "scored")
    assert len({name.split("/")[0] for name, _ in leaks(trial / "scored", BRANDT.secrets)}) > 10
    assert remove(trial, "--patient", BRANDT.number) == 0
    said = capsys.readouterr()
    assert not leaks(trial / "scored", [*BRANDT.secrets, "patient-002"])
    assert contents(trial / "pacs") == films
    assert "Removed 2 films of 'patient-002'" in said.out and "maps/ (2 files)" in said.out
    assert "the next run would find them again" in said.err and "may still name" not in said.err
    after = contents(trial / "scored")
    assert all(of_films(after, one) == of_films(before, one) != {} for one in (ASHBY, OKAFOR))
    assert [len(pd.read_csv(path)) for path in trial.glob("scored/outdated/*/tables/reader_scores.csv")] == [
        8,
        8,
    ]

    without = shutil.copytree(
        trial / "pacs", tmp_path / "without/pacs", ignore=shutil.ignore_patterns("Br*")
    ).parent
    predict(None, without / "pacs", without / "scored")
    shutil.copytree(trial / "scored/reviewed/corrections", without / "scored/reviewed/corrections")
    predict(None, without / "pacs", without / "scored")
    expected = contents(without / "scored")
    assert {name for name in after if not name.startswith("outdated/")} == expected.keys()
    # The third patient keeps their code, and so the files that hold it differ in that.
    for name in (
        name for name in expected if not name.startswith(("work/receipts/", "report", "private/reg"))
    ):
        assert after[name].replace(b"patient-003", b"patient-002") == expected[name], name


def test_without_the_last_patient_even_the_report_is_that_of_a_run_without_them(trial):
    for path in trial.glob(f"pacs/{OKAFOR.surname}*"):  # so no header says whose the frontal view was
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    assert remove(trial, "--patient", "PATIENT-003") == 0
    assert not leaks(trial / "scored", OKAFOR.secrets)
    (trial / "scored").rename(trial / "removed")
    shutil.copytree(trial / "removed/reviewed/corrections", trial / "scored/reviewed/corrections")
    predict(None, trial / "pacs", trial / "scored")
    assert (trial / "removed/report.html").read_bytes() == (trial / "scored/report.html").read_bytes()


def test_one_film_goes_with_every_readers_reading_and_its_patient_stays(trial):
    before = contents(trial / "scored")
    assert len(list(trial.glob(f"scored/reviewed/corrections/{file_token(BRANDT.id(0))}.*"))) == 2
    assert remove(trial, "--film", BRANDT.id(0)) == 0
    assert not leaks(trial / "scored", [BRANDT.days[0], "2021-05-19"])
    assert list(table(trial / "scored", "readings")["id"]) == [ASHBY.id(1)] * 2
    assert list(table(trial / "scored", "change")["patient"]) == ["patient-001", "patient-003"]
    stay = {name: content for name, content in before.items() if owner_of(name) == BRANDT.id(1)}
    assert stay and contents(trial / "scored").items() >= stay.items()


def test_it_asks_first_and_refuses_what_it_cannot_find(trial, monkeypatch, capsys):
    before = contents(trial)
    assert run("remove", trial / "scored", "--patient", "patient-001") == 1  # no one can answer
    assert "add --yes" in capsys.readouterr().err
    monkeypatch.setattr("builtins.input", lambda _: "")
    assert run("remove", trial / "scored", "--patient", "patient-001") == 1
    assert ASHBY.id(1) in capsys.readouterr().out
    for whom in (("--patient", "patient-00"), ("--patient", ""), ("--film", "*"), ("--film", "../pacs")):
        assert remove(trial, *whom) == 1
    assert run("remove", trial / "pacs", "--film", ASHBY.id(0), "--yes") == 1
    with pytest.raises(SystemExit):
        remove(trial, "--film", ASHBY.id(0), "--film", ASHBY.id(1))
    assert contents(trial) == before
    monkeypatch.setattr("builtins.input", lambda _: "y")
    for code in ("patient-001", "patient-002", "patient-003"):
        assert run("remove", trial / "scored", "--patient", code) == 0
    assert table(trial / "scored", "scores").empty and not leaks(trial / "scored", ["H1209377", "Ashbyworth"])


def test_ids_like_our_own_names_or_each_others_take_nothing_else(sheet, tmp_path, capsys):
    """The results lie in the cohort's own folder, beside its masks and corners."""
    ids = ["scores", "1", "11", "sim0004", "films"]
    predict(None, sheet(1, 2, 3, 4, 5, id=ids, patient=ids), tmp_path)
    review(tmp_path, ["11"])
    (tmp_path / "tables/mine.csv").write_text("id\nsim0004\n")
    users = {name: content for name, content in contents(tmp_path).items() if "sim000" in name}
    kept = {name: content for name, content in contents(tmp_path).items() if owner_of(name) == "11"}
    for id in ("scores", "1", "films", "sim0004"):
        assert run("remove", tmp_path, "--film", id, "--yes") == 0
    after = contents(tmp_path)
    assert list(table(tmp_path, "scores")["id"]) == ["11"] and after.items() >= kept.items()
    assert {name.split("/")[0] for name in users.keys() - after.keys()} == {
        "maps",
        "overlays",
        "explanations",
        "work",
    }
    assert after["tables/mine.csv"] == b"id\nsim0004\n"
    assert "masks/sim0004.png, tables/mine.csv" in capsys.readouterr().err


def test_every_kind_of_a_films_file_is_known_to_be_its_own(tmp_path):
    """So one that is added to `Outputs` cannot be forgotten."""
    out, paths = Outputs(tmp_path), set()
    for owner in (out, out.review):
        for _, method in inspect.getmembers(owner, inspect.ismethod):
            if list(given := inspect.signature(method).parameters)[:1] == ["film"]:
                made = method(file_token("a.b/c"), *["x"] * (len(given) - 1))
                paths.update(
                    made.values() if isinstance(made, dict) else made if isinstance(made, list) else [made]
                )
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    assert len(paths) > 15 and [owner_of(name) for name in own_files(out)] == ["a.b/c"] * len(paths)


@pytest.mark.parametrize("step", [40, pytest.param(1, marks=pytest.mark.slow)])
def test_killed_at_any_point_it_loses_nothing_and_finishes(trial, tmp_path, step):
    with_history(trial)
    before = contents(trial / "scored")
    with killed_states(trial, tmp_path / "killed", step) as states:
        assert remove(trial, "--patient", BRANDT.number) == 0

    def settled(home):
        """What was set aside is under the time at which it was."""
        files = contents(home / "scored").items()
        return sorted(
            (name.split("/", 2)[2] if name.startswith("outdated/") else name, one) for name, one in files
        )

    assert len(states) >= 50 // step
    for home in states:
        killed = contents(home / "scored")
        assert all(of_films(killed, one) == of_films(before, one) for one in (ASHBY, OKAFOR))
        if "private/removal.json" in killed:
            assert run("export", home / "scored", "--out", home / "copy") == 1
        assert remove(home, "--patient", BRANDT.number) == 0
        assert settled(home) == settled(trial), home.name
