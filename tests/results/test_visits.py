"""Patients, visits and change. The headers are real files, and the scores are made up."""

import base64
import io
import re

import numpy as np
import pandas as pd
import pydicom
import pytest
from PIL import Image

from aortaknn import InputError, predict
from aortaknn._base.storage import checksum
from aortaknn.cli import main
from aortaknn.io import ReadOptions, SheetRow
from aortaknn.io.identity import Identity, Person
from aortaknn.results.folder import ResultsFolder
from aortaknn.results.gaps import visit_warnings
from aortaknn.results.grouping import keep_grouping
from aortaknn.results.records import FilmRecord, Index, Source, stored_path
from aortaknn.results.register import Entry, Register, keep_register, read_register
from aortaknn.results.views import update_report, update_tables
from aortaknn.review.folder import ReviewFolder
from aortaknn.scoring import CELLS

ONE, TWO, THREE = "patient-001", "patient-002", "patient-003"
EARLY, LATE = "20200310", "20210310"
SPINE = np.random.default_rng(0).normal([(0, 0), (0, 140), (180, 0), (180, 140)], 10, (5, 4, 2))
SHIFTED = {"LongitudinalTemporalInformationModified": "MODIFIED"}


class Trial:
    def __init__(self, root):
        self.root, self.folder = root, ResultsFolder(root / "out")

    def film(self, id, number="7", day=EARLY, aac24=5, score=(), top=0, **more):
        """Capitalised names are tags, and the others are the sheet's columns. No number is no header."""
        if number is None:
            (path := self.root / f"{id}.png").write_text(id)
        else:
            header = pydicom.Dataset()
            header.update({"PatientID": number, "StudyDate": day, "SOPClassUID": "1.2.840.10008.5.1.4.1.1.1"})
            header.update({"SOPInstanceUID": "1.2", "StudyInstanceUID": f"1.{ord(id[-1])}"})
            header.update({tag: value for tag, value in more.items() if tag in pydicom.datadict.keyword_dict})
            header.save_as(path := self.root / f"{id}.dcm", implicit_vr=True, enforce_file_format=True)
        row = SheetRow(id, stored_path(self.folder.real_root, path))
        source = Source(row, {"image": checksum(path)}, ReadOptions(), True, None, 1.0, [2, 6], None)
        cells = {cell: min(max(aac24 - 3 * place, 0), 3) for place, cell in enumerate(CELLS)}
        result = {
            "id": id,
            "aac24": aac24,
            **cells,
            "status": "ok",
            "flags": "",
            "reason": None,
            "model": "m",
        }
        result |= {"aac24_low": max(aac24 - 2, 0), "aac24_high": aac24 + 2, "aac24_continuous": aac24 / 2}
        columns = [
            (title, cell) for title, cell in more.items() if title not in pydicom.datadict.keyword_dict
        ]
        method = {"interval_patients": 0, "detector": {"feature_set": "learnt"}}
        score = result | {"feature_set": None, "spacing_mm": "0.2"} | dict(score)
        self.folder.save(
            FilmRecord(
                id=id,
                score=score,
                source=source,
                columns=columns,
                method=method,
                corners=SPINE[top : top + 4].tolist(),
            )
        )
        self.list([*self.folder.index().ids, id])
        return self

    def list(self, ids):
        Index(list(dict.fromkeys(ids)), is_of_predictions=True).save(self.folder.outputs.index)

    def table(self, name):
        update_tables(self.folder, self.folder.films())
        return table(self.root / "out", name)

    def places(self):
        return [
            " ".join(row).strip() for row in self.table("scores")[["patient", "visit", "days"]].to_numpy()
        ]

    def warnings(self):
        return " ".join(visit_warnings(self.folder, self.folder.films()))


def table(out, name):
    return pd.read_csv(out / f"tables/{name}.csv", dtype=str, keep_default_na=False)


@pytest.fixture
def trial(tmp_path):
    return Trial(tmp_path)


def test_the_films_of_one_day_are_one_visit_and_headers_stay_in_private(trial):
    named = {"PatientName": "Qqname^Zz", "PatientBirthDate": "19440506"}
    trial.film("a", "H77123", LATE, **named).film("b", "H88", EARLY)
    trial.film("c", "h77123 ", EARLY, **named).film("d", "H77123", EARLY, **named)
    assert trial.places() == [f"{ONE} 2 365", f"{TWO} 1 0", f"{ONE} 1 0", f"{ONE} 1 0"]
    secret = re.compile(rb"(?i)H77123|qqname|2021-?03-?10|1944-?05-?06")
    files = filter(lambda path: path.is_file(), trial.folder.outputs.root.rglob("*"))
    assert {path.parent.name for path in files if secret.search(path.read_bytes())} == {"private"}
    key = pd.read_csv(trial.folder.outputs.key).iloc[0]
    assert key[["patient", "patient_id", "name", "date"]].tolist() == [
        ONE,
        "H77123",
        "QQNAME^ZZ",
        "2021-03-10",
    ]


def test_codes_last_and_are_never_given_twice(trial):
    assert trial.film("m", "1").film("n", "2").places() == [f"{ONE} 1 0", f"{TWO} 1 0"]
    (trial.root / "m.dcm").unlink()
    assert trial.film("a", "3").film("b", "1", LATE).places()[2:] == [f"{THREE} 1 0", f"{ONE} 2 365"]
    register = read_register(trial.folder, trial.folder.films())
    assert register.films_of("3") == register.films_of(THREE) == ["a"] and not register.films_of("")
    trial.list("mnb"), register.drop(["a"]), keep_register(trial.folder, register)
    assert trial.film("c", "4").table("scores")["patient"].tolist() == [ONE, TWO, ONE, "patient-004"]


@pytest.mark.parametrize(
    ("one", "other", "are_joined"),
    [
        ({"IssuerOfPatientID": "A"}, {"IssuerOfPatientID": "B"}, False),
        ({"InstitutionName": "North"}, {"InstitutionName": "South"}, False),
        ({"InstitutionName": "N", "PatientName": "7"}, {"InstitutionName": "S", "PatientName": "7"}, False),
        ({"PatientName": "Aa^Bb"}, {"PatientName": "Cc^Bb"}, False),
        ({"PatientBirthDate": "19400203"}, {"PatientBirthDate": "19510203"}, False),
        ({}, {"PatientID": "007"}, False),
        ({"IssuerOfPatientID": "A"}, {}, True),
        ({"PatientName": "Aa^Bb"}, {"PatientName": "AA^BB^C", "PatientID": "007"}, True),
        (
            {"InstitutionName": "N", "PatientName": "Aa^B"},
            {"InstitutionName": "S", "PatientName": "B Aa"},
            True,
        ),
        (*({"PatientName": name, "PatientBirthDate": "19400203"} for name in ("Aa^Bb", "Cc^Bb")), True),
    ],
)
def test_one_number_joins_no_strangers(trial, one, other, are_joined):
    trial.film("a", **one).film("b", day=LATE, **other)
    assert trial.places()[1] == (f"{ONE} 2 365" if are_joined else f"{TWO} 1 0")
    assert ("kept apart" in trial.warnings()) != are_joined
    trial.film("a", patient="p", **one).film("b", day=LATE, patient="p", **other)
    assert trial.table("change")["flags"].tolist() == ["" if are_joined else "identity"]
    trial.film("a", patient=THREE, **one).film("b", day=LATE, patient=THREE, **other)  # as `init` may write
    assert len(trial.table("change")) == are_joined
    assert ("may be of two people" in trial.film("c", "8").film("d", "8", LATE).warnings()) != are_joined


def test_a_new_code_passes_over_all_that_a_sheet_has():
    entries = {str(number): Entry(named=f"patient-{number:03}") for number in range(1, 2001)}
    register = Register(entries=entries | {"new": Entry(identity=Identity(Person("7")))})
    register.give_codes(register.entries)
    assert register.patients()["new"] == "patient-2001"


def test_a_header_without_an_issuer_is_no_link_between_two(trial):
    trial.film("a", IssuerOfPatientID="A").film("b", day=LATE).film("c", day=LATE, IssuerOfPatientID="B")
    assert trial.table("change").empty
    with pytest.raises(InputError, match="is shared by patient-001, patient-002"):
        read_register(trial.folder, trial.folder.films()).films_of("7")


@pytest.mark.parametrize("number", [None, "", "ANONYMOUS", "000000", "Unknown", "Patient ID", "99999999"])
def test_placeholders_and_pictures_are_no_ones(trial, number):
    trial.film("a", number).film("b", number, LATE)
    assert trial.places() == ["", ""] and not trial.warnings()
    trial.film("c").film("d", day=LATE)
    assert "whose these films are" in trial.warnings() and trial.table("change")["id_to"].tolist() == ["d"]


def test_a_number_that_a_whole_cohort_has_is_a_placeholder(trial):
    for day, id in enumerate("abcdefghijk", 10):
        trial.film(id, "12345", f"202003{day}")
    assert set(trial.places()) == {""}


@pytest.mark.parametrize(
    ("one", "other"),
    [
        *(({}, {"day": day}) for day in ("", "19000101", "00010101")),
        ({}, {"day": LATE, "LongitudinalTemporalInformationModified": "REMOVED"}),
        ({}, {"day": LATE, **SHIFTED}),
        ({"PatientAge": "066Y"}, {"day": LATE, "PatientAge": "064Y"}),
        ({"day": "20000101"}, {"day": "20000101"}),
        ({"PatientIdentityRemoved": "YES"}, {"PatientIdentityRemoved": "YES"}),
    ],
)
def test_no_order_is_invented_until_a_sheet_gives_it(trial, one, other):
    trial.film("a", **one).film("b", **other)
    assert trial.places() == [ONE, ONE] and trial.table("change").empty and "a `visit`" in trial.warnings()
    trial.film("a", visit="2", **one).film("b", visit="1", **other)
    assert trial.places() == [f"{ONE} 2", f"{ONE} 1 0"] and not trial.warnings()


@pytest.mark.parametrize(
    "visits",
    [
        ("2", "10"),
        ("V2", "v10"),
        ("Baseline", "follow-up"),
        ("BL", "6 months", "Year 1", "M18"),
        ("2019-12-31", "2020-01-02"),
        ("-1", "0", "1.5"),
    ],
)
def test_visits_are_ordered_by_their_names(trial, visits):
    for id, visit in zip("dcba", visits, strict=False):
        trial.film(id, None, patient="p", Visit=visit)
    assert trial.table("change")[["from_visit", "to_visit"]].to_numpy().tolist() == [
        [visits[0], later] for later in visits[1:]
    ]


@pytest.mark.parametrize("visits", [("end", "start"), ("baseline", "screening"), ("V1", "month 6")])
def test_names_that_give_no_order_need_dates(trial, visits):
    trial.film("a", None, patient="p", visit=visits[0]).film("b", None, patient="p", visit=visits[1])
    assert trial.table("change").empty and "order of these patients' visits" in trial.warnings()
    trial.film("a", None, patient="p", visit=visits[0], date="2021-02-01")
    assert "year first" in trial.film("b", None, patient="p", visit=visits[1], date="01/02/2020").warnings()
    trial.film("b", None, patient="p", visit=visits[1], date="2020-02-01")
    assert trial.table("change")[["id_to", "days"]].to_numpy().tolist() == [["a", "366"]]


def test_a_sheets_own_values_win(trial):
    trial.film("a", patient="Ann", visit="x", days="30").film("b", day=LATE, visit="y", days="-14")
    assert trial.places() == ["Ann x 30", "Ann y -14"]
    assert trial.table("change")[["from_visit", "days"]].to_numpy().tolist() == [["y", "44"]]


@pytest.mark.parametrize(
    ("one", "other", "flags"),
    [
        ({}, {"aac24": 2}, ""),
        ({"aac24": 14}, {"aac24": 1}, "fall"),
        ({"Manufacturer": "A"}, {"Manufacturer": "B"}, "machine"),
        ({"DeviceSerialNumber": "1"}, {"DeviceSerialNumber": "2"}, "machine"),
        ({"Manufacturer": "A"}, {}, ""),
        ({"score": {"modality": "DX"}}, {"modality": "DXA"}, "modality"),
        ({}, {"score": {"model": "other"}}, "model"),
        (SHIFTED, SHIFTED, "dates"),
        ({"visit": "2"}, {"visit": "1"}, "dates"),
        ({}, {"score": {"status": "check", "flags": "levels"}}, "levels;check"),
        ({}, {"top": 1}, "levels"),
        ({}, {"score": {"aac24": None}}, "no_score"),
    ],
)
def test_a_changes_flags(trial, one, other, flags):
    assert trial.film("a", **one).film("b", day=LATE, **other).table("change")["flags"].tolist() == [flags]


def test_each_later_visit_is_set_against_the_first(trial):
    trial.film("a", day="20220310", aac24=9).film("b").film("c", day=LATE, aac24=8).table("change")
    assert trial.folder.outputs.change.read_text().splitlines() == [
        "patient,from_visit,to_visit,days,aac24_from,aac24_to,change,change_low,change_high,beyond_error,flags,"
        "change_continuous,change_automatic,id_from,id_to,reviewed_from,reviewed_to",
        f"{ONE},1,2,365,5,8,3,0,6,False,,1.5,3,b,c,,",
        f"{ONE},1,3,730,5,9,4,1,7,True,,2,4,b,a,,",
    ]


@pytest.mark.parametrize("scores", [(3, 12, 7), (12, 3, 7), (7, 7, 8)])
def test_the_film_of_a_visit_is_never_chosen_by_its_score(trial, scores):
    trial.film("a", aac24=scores[0], score={"status": "check", "flags": "metal"})
    trial.film("c", aac24=scores[2]).film("b", aac24=scores[1]).film("d", day=LATE, aac24=12)
    (row,), disagree = trial.table("change").to_dict("records"), scores[0] != scores[1]
    assert row["id_from"] == "b" and ("films_disagree" in row["flags"]) == disagree
    assert ("differ beyond error" in trial.warnings()) == disagree


def test_a_header_is_not_taken_from_another_film_at_the_same_path(trial):
    trial.film("a", "1").film("b", "2")
    (trial.root / "a.dcm").write_bytes((trial.root / "b.dcm").read_bytes())
    assert trial.places() == ["", f"{ONE} 1 0"]


def test_the_report_gives_the_mean_change_of_each_group(trial):
    for number, change in enumerate([1, 2, 6, 0, -4, 1]):
        arm = "<placebo>" if number < 3 else "drug"
        trial.film(f"{number}a", f"H{number}", Arm=arm).film(f"{number}b", f"H{number}", LATE, 5 + change)
    for film in trial.folder.films():  # the methods text would ask more of these made-up records
        record = trial.folder.record(film.id)
        record.method = {}
        trial.folder.save(record)
    keep_grouping(trial.folder, "Arm")
    assert trial.table("change")["Arm"].tolist() == ["<placebo>"] * 3 + ["drug"] * 3
    update_report(trial.folder, trial.folder.films())
    page = " ".join(re.sub("<[^>]*>", " ", trial.folder.outputs.report.read_text()).split())
    # The SD is √7 in each arm, and Student's quantile is 4.303.
    assert "&lt;placebo&gt; 3 3.0 −3.6 to 9.6" in page and "drug 3 −1.0 −7.6 to 5.6" in page
    assert "for all and by Arm" in page and "The mean change of all was +1.0 points" in page


@pytest.mark.slow
def test_predict_follows_a_review_and_says_which_rows_remain(tmp_path, copy, capsys):
    for name, number, day in (("a", 1, EARLY), ("b", 2, EARLY), ("c", 3, LATE)):
        copy(f"films/{name}.dcm", number, PatientID="H1", PatientName="", StudyDate=day)
    films, out = tmp_path / "films", tmp_path / "out"
    with pytest.raises(InputError, match="--by: no sheet of these films has a column 'arm'"):
        predict(None, films, out, by="arm")
    assert not out.exists()
    predict(None, films, out, cores=1)
    assert table(out, "scores")["visit"].tolist() == ["1", "1", "2"]

    # Each film's width on the page goes by its millimetres, at which its picture was made.
    shown = re.findall(r'--mm: ([\d.]+)">.*?base64,(.*?)"', (out / "report.html").read_text(), re.DOTALL)
    widths = [Image.open(io.BytesIO(base64.b64decode(uri))).width / float(mm) for mm, uri in shown]
    assert widths == pytest.approx([widths[0]] * 3, rel=0.01)

    other = ({"a", "b"} - set(table(out, "change")["id_from"])).pop()
    desk = ReviewFolder(out, "A. Reader")
    desk.edit(other, desk.view(other)["revision"], {"action": "accept"})
    update_tables(results := ResultsFolder(out), results.films())
    (row,) = table(out, "change").to_dict("records")
    assert (row["id_from"], row["reviewed_from"]) == (other, "accepted")
    assert "reviewed_and_automatic" in row["flags"]

    (films / "c.dcm").unlink()
    assert main(["predict", str(films), "--out", str(out), "--cores", "1"]) == 0
    said = capsys.readouterr().err
    assert "rows remain: 1" in said and "gone from their source: c." in said and "between visits: 1" in said
