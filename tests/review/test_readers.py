"""Several readers of one folder: whose reading stands, what each may see, and what the tables get."""

import json
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import numpy as np
import pytest

from aortaknn import InputError, evaluate, read_readings
from aortaknn._base.tables import read_table
from aortaknn.cli import main, review
from aortaknn.evaluation.readings import mean_aac24
from aortaknn.io import read_sheet
from aortaknn.results.consensus import ReadingRules
from aortaknn.results.views import update_report
from aortaknn.review.publishing import Publisher, publish
from aortaknn.review.role import Role
from aortaknn.review.roster import Roster
from aortaknn.review.server import make_app


def result(desk, id="sim0001"):
    row = desk.row(id)
    return row["aac24"], row["reviewed_by"], row["consensus"], row["status"]


def test_a_second_reader_sees_nothing_of_the_first_and_replaces_nothing(desk):
    second = desk.of("Bo")
    before = second.folder.films(), second.folder.view("sim0001")
    desk.edit("note", text="a rib")
    desk.grade("00000001")
    assert (second.folder.films(), second.folder.view("sim0001")) == before
    with pytest.raises(InputError, match="nothing to undo"):
        second.folder.take_back("undo")
    second.edit("accept")
    automatic = desk.typed(desk.folder.results.record("sim0001").score)
    assert desk.readings() == {("sim0001", "A. Reader"): "00000001", ("sim0001", "Bo"): automatic}


def test_readers_who_save_one_film_at_the_same_moment_all_keep_their_reading(desk):
    def save(reader):
        revision = reader.folder.view("sim0001")["revision"]
        reader.folder.edit("sim0001", revision, {"action": "accept"})

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(save, [desk.of(name) for name in "ABCD"]))
    publish(desk.folder.results)
    assert [reader for _, reader in desk.readings()] == list("ABCD")


@pytest.mark.parametrize(
    ("grades", "expected"),
    [
        (["00000333", "00002333"], (9, "Z", "agreed", "ok")),
        (["00002333", "00000333"], (11, "Z", "agreed", "ok")),  # the first, and not the lower
        (["00000333", "00002333", "00001333"], (10, "X", "agreed", "ok")),
        (["00000333", "00003333"], (9, "Z", "disputed", "check")),
        (["00000023", "00000033"], (5, "Z", "disputed", "check")),  # moderate and high
        (["90000000", "00000000"], (0, "Y", "disputed", "check")),
    ],
    ids=str,
)
def test_the_rule_for_the_table_of_scores(desk, grades, expected):
    for name, typed in zip("ZYX", grades, strict=False):
        desk.of(name).grade(typed)
    assert result(desk) == expected
    is_disputed = expected[2] == "disputed"
    assert ("readers_differ" in (desk.row()["flags"] or "")) == is_disputed
    assert len(desk.of("Judge", adjudicates=True).folder.films()) == is_disputed
    assert desk.folder.outputs.review.sheet.exists() != is_disputed


def test_an_adjudication_stands_until_a_reader_changes_what_it_settled(desk):
    desk.grade("00000333")
    (second := desk.of("Bo")).grade("00033333")
    judge = desk.of("A. Reader", adjudicates=True)
    view = judge.folder.view("sim0001")
    assert [one["reader"] for one in view["readings"]] == ["A. Reader", "Bo", "aortaknn"]
    with pytest.raises(InputError, match="Still to grade: L2 posterior, L3 anterior"):
        judge.edit("accept")
    judge.edit("grade", cells={"L2_posterior": 1, "L3_anterior": 2})
    assert result(desk)[2:] == ("disputed", "check")
    judge.edit("accept")
    assert result(desk) == (12, "A. Reader", "adjudicated", "ok") and judge.folder.films()[0]["done"]
    assert desk.readings()["sim0001", "A. Reader (adjudicator)"] == "00012333"
    assert mean_aac24(read_readings(desk.folder.outputs.readings)) == 12
    second.grade("33333333")
    assert result(desk) == (12, "A. Reader", "disputed", "check") and not judge.folder.films()[0]["done"]
    judge.edit("accept")
    assert result(desk)[2:] == ("adjudicated", "ok")


def test_a_dispute_does_not_vanish_while_a_reader_has_the_film_in_hand_again(desk):
    desk.grade("00000333")
    (second := desk.of("Bo", blind=True)).grade("3333", accept=False)
    assert result(desk) == (9, "A. Reader", None, "ok")
    second.grade("33333333")
    second.grade("2", accept=False)
    assert result(desk)[3] == "check"


def test_the_folder_remembers_its_tolerance(desk, capsys):
    desk.grade("00000333")
    ReadingRules(tolerance=0).save(desk.folder.outputs.review.rules)
    desk.of("Bo").grade("00001333")
    assert result(desk)[2] == "disputed"
    assert (
        main(["review", str(desk.out), "--tolerance=-1"])
        == main(["review", str(desk.out), "--reader=Masks"])
        == 1
    )
    assert "Give 0 to 24" in (said := capsys.readouterr().err) and "Give another --reader" in said


def test_grades_by_hand_train_as_grades_and_leave_no_measure_of_the_map(desk):
    automatic = desk.typed(desk.row())
    desk.grade("3")
    desk.edit("accept", desk.odd_id)
    with pytest.raises(InputError, match="Still to grade: L4 posterior"):
        desk.grade("0120123", "sim0004")
    desk.grade("01201231", "sim0004")  # no spine was found in it
    row, spineless = desk.row(), desk.row("sim0004")
    assert desk.typed(row) == "3" + automatic[1:] and row["aac24"] == sum(map(int, desk.typed(row)))
    assert {row[name] for name in ("aac24_continuous", "aac24_low", "aac8", "area_mm2", "deposits")} == {None}
    assert set(read_table(desk.out / "tables/deposits.csv")["id"]) == {desk.odd_id}
    assert [spineless[name] for name in ("aac24", "category", "status", "flags")] == [10, "high", "ok", None]

    sheet = desk.folder.outputs.review.sheet
    assert [row.id for row in read_sheet(sheet) if row.mask] == [desk.odd_id]
    assert {one.id: one.aac24 for one in read_readings(sheet)} == {"sim0001": row["aac24"], "sim0004": 10}
    assert not (desk.out / "reviewed/masks/sim0001.png").exists()
    desk.edit("ungrade", cell="L1_anterior")
    assert desk.typed(desk.row()) == automatic and desk.row()["area_mm2"] > 0


def test_a_reading_is_blind_until_a_grade_is_changed_in_sight_of_the_software(desk):
    def is_blind():
        return read_readings(desk.folder.outputs.readings)[0].blind

    desk.of("A. Reader", blind=True).grade("00000012")
    desk.edit("accept")
    assert is_blind() is True
    desk.grade("1")
    assert is_blind() is False
    assert "not blind" in desk.of("A. Reader", blind=True).grade("00000013")["warnings"][0]
    assert is_blind() is False


def test_each_blind_reader_has_an_order_of_their_own_that_lasts(desk):
    def order(reader):
        roster = Roster(desk.folder.results, Role(reader, blind=True), ids)
        return [int(roster.name(id).removeprefix("Film ")) for id in ids]

    ids = [f"f{number:03}" for number in range(400)]
    assert order("Ann") == order("ann") and sorted(order("Ann")) == list(range(1, 401))
    assert np.abs(np.corrcoef([order("Ann"), order("Bo"), range(400)]) - np.eye(3)).max() < 0.15


def test_what_a_blind_reader_is_sent_names_nobody_even_when_things_go_wrong(desk):
    folder = desk.of("Bo", blind=True).folder
    client = make_app(folder, publisher := Publisher(folder.results, 3), "t").test_client()

    def everything():
        names = [entry["id"] for entry in client.get("/t/films").json]
        asked = [f"/t/{what}?id={name}&x=1&y=1" for name in names for what in ("film", "visits", "pictures")]
        return [client.get(address).text for address in ["/?token=t", "/t/films", *asked]]

    before = everything()
    desk.edit("note", text="Ann has a stent")
    desk.grade("33333333")
    assert everything() == before
    assert (
        client.get("/t/film?id=sim0001").status_code == client.get("/t/pixels?id=sim0001").status_code == 404
    )
    name = folder.roster.name("sim0001")
    rejecting = {"action": "reject", "revision": folder.view(name)["revision"]}
    assert "only graded" in client.post(f"/t/film?id={name}", json=rejecting).text

    (desk.home / "images/sim0001.dcm").unlink()
    (desk.out / "reviewed/landmarks/sim0001.csv").write_text("mine")
    desk.folder.outputs.scores.write_text("mine")
    publisher.update()
    sent = " ".join([*before, *everything(), client.get(f"/t/pixels?id={name}").text])
    assert "without --blind" in sent
    hidden = "sim000", "onerror", "Ann", desk.home.name, "aac24_", "probability", "no_spine", '"corners"'
    assert [word for word in hidden if word in sent] == []


def test_a_patients_other_films_are_in_order_except_to_a_blind_reader(desk):
    for id, visit in (("sim0001", "year 2"), (desk.odd_id, "year 1"), ("sim0004", "baseline")):
        desk.folder.results.describe(id, [("patient", "Ann"), ("visit", visit)])
    others = desk.folder.roster.visits("sim0001")["others"]
    assert [one["caption"] for one in others] == [
        "sim0004, visit baseline, day 0",
        f"{desk.odd_id}, visit year 1",
    ]
    assert desk.of("Bo", blind=True).folder.roster.visits("Film 2") == {
        "caption": "Film 2",
        "others": [{"id": name, "caption": name} for name in ("Film 1", "Film 3")],
    }


@pytest.mark.slow
def test_evaluate_compares_the_folders_readers_as_it_does_their_table(desk, capsys):
    with pytest.raises(InputError, match="no finished reading"):
        evaluate(desk.out)
    given = {"=Ann": ["00000333", "00000001", "00000012"], "Bo": ["00033333", "00000001", "00000011"]}
    for reader, grades in given.items():
        for id, typed in zip(("sim0001", desk.odd_id, "sim0004"), grades, strict=True):
            desk.of(reader, blind=reader == "=Ann").grade(typed, id)
    desk.of("Judge", adjudicates=True).grade("00003333")
    table = evaluate(desk.out, desk.folder.outputs.readings).agreement
    assert main(["evaluate", str(desk.out)]) == 0
    assert table.equals(read_table(desk.folder.outputs.reader_agreement))
    bias = table.query("measure == 'aac24_bias'").set_index(["rater", "against"])
    assert bias["independent"].to_dict() == {
        ("aortaknn", "=Ann"): True,
        ("aortaknn", "Bo"): False,
        ("=Ann", "Bo"): False,
    }
    assert bias.loc[("=Ann", "Bo"), ["value", "films"]].tolist() == [pytest.approx(-5 / 3, abs=1e-4), 3]
    assert "aortaknn against Bo (not independent)" in capsys.readouterr().out
    assert (
        "Readings by 'Bo' that were not blind: 3"
        in json.loads(desk.folder.outputs.evaluation_facts.read_text())["warnings"][0]
    )

    desk.of("Bo").grade("00000002", desk.odd_id)
    assert "The readings have changed" in update_report(desk.folder.results, desk.folder.results.films())[0]
    assert not desk.folder.outputs.reader_agreement.exists()


def test_a_note_written_in_sight_of_the_software_ends_blindness_unless_the_grades_came_first(desk):
    blind = desk.of("A. Reader", blind=True)
    blind.grade("00000012", desk.odd_id)
    for id in ("sim0001", desk.odd_id):
        desk.edit("note", id, text="the model is right")
    blind.grade("00000012")
    blind.grade("00000012", desk.odd_id)
    readings = read_readings(desk.folder.outputs.readings)
    assert {one.id: one.blind for one in readings} == {"sim0001": False, desk.odd_id: True}


def test_a_blind_reader_is_shown_that_a_changed_film_must_be_accepted_again(desk):
    blind = desk.of("Bo", blind=True)
    assert blind.grade("00000012")["entry"]["reviewed"] == "graded"
    assert blind.grade("1", accept=False)["entry"]["reviewed"] == "unfinished"


@pytest.mark.slow
def test_the_report_does_not_call_a_visit_that_was_read_blind_corrected(desk):
    for id, visit in (("sim0001", "1"), (desk.odd_id, "2")):
        desk.folder.results.describe(id, [("patient", "Ann"), ("visit", visit)])
    desk.of("Bo", blind=True).grade("00000012")
    update_report(desk.folder.results, desk.folder.results.films())
    assert "Visit 1: AAC-24 3</b>, read blind." in desk.folder.outputs.report.read_text(encoding="utf-8")


@pytest.fixture
def start_and_stop(desk, monkeypatch, capsys):
    """Starts `aortaknn review` and stops it at once. Gives (whether a browser opened, all that was said)."""

    def start(*options):
        opened = []
        monkeypatch.setattr(review, "_redirect", lambda *_: opened.append(True))
        assert main(["review", str(desk.out), *options]) == 0
        return bool(opened), "".join(capsys.readouterr())

    monkeypatch.delenv("SSH_CONNECTION", raising=False)
    monkeypatch.setenv("DISPLAY", ":none")
    monkeypatch.setattr("webbrowser.open", lambda _: None)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    monkeypatch.setattr("waitress.create_server", lambda _, sockets, **__: Mock(run=sockets[0].close))
    monkeypatch.setattr(review.ReviewFolder, "warm_up", lambda _: None)
    monkeypatch.setattr(review, "update_report", lambda *_: [])
    return start


def test_a_reader_who_forgets_to_stay_blind_is_warned_before_anything_is_shown(desk, start_and_stop):
    (blind := desk.of("Bo", blind=True)).grade("00000012")
    is_opened, said = start_and_stop("--reader=Bo")
    assert not is_opened and "add --blind" in said
    assert start_and_stop("--reader=Bo", "--blind")[0] and start_and_stop("--reader=Ann")[0]
    for id in (desk.odd_id, "sim0004"):
        blind.grade("00000000", id)
    assert start_and_stop("--reader=Bo")[0]


def test_a_reader_who_stops_is_told_of_films_that_are_not_accepted(desk, start_and_stop):
    (blind := desk.of("Bo", blind=True)).grade("00000012", accept=False)
    blind.grade("00000000", "sim0004")
    said = start_and_stop("--reader=Bo", "--blind")[1]
    assert f"with Enter: {blind.folder.roster.name('sim0001')!r}." in said and "sim000" not in said


def test_a_folder_of_another_account_is_explained_before_the_first_edit(desk, start_and_stop, monkeypatch):
    monkeypatch.setattr("os.access", lambda path, _: path != desk.folder.outputs.review.readings)
    assert "so no edit can be saved" in start_and_stop("--reader=Bo", "--blind")[1]
