"""Which files of an export are lateral lumbar films, and which of those hold one exposure."""

import shutil
from pathlib import Path

import pydicom
import pytest
from pydicom import Dataset, uid

from aortaknn.io import SheetRow, load_film
from aortaknn.io.sorting import sort_out

LUNAR = {"Modality": "CR", "ManufacturerModelName": "Lunar iDXA", "SeriesDescription": "DXA Images"}
PART = "another part of the body"


def left_out(files, folder):
    return {path: why.reason for path, why in sort_out(dict.fromkeys(files, folder)).items()}


def coded(sequence, meaning, value="", scheme="SCT"):
    code = Dataset()
    code.CodeMeaning, code.CodeValue, code.CodingSchemeDesignator = meaning, value, scheme
    return {sequence: [code]}


def view_code(*code):
    return coded("ViewCodeSequence", *code)


def region_code(*code):
    return coded("AnatomicRegionSequence", *code)


def series(names, reason):
    return [({"SeriesDescription": name}, reason) for name in names.split("|")]


@pytest.mark.parametrize(
    ("tags", "reason"),
    [
        ({}, None),
        ({"ViewPosition": "RL"}, None),
        ({"ViewPosition": "LATERAL", "SeriesDescription": "AP"}, None),
        ({"ViewPosition": "AP", "SeriesDescription": "L-spine lat"}, None),
        ({"SeriesDescription": "Lumbar AP/LAT"}, None),
        ({"Modality": "OT", "SeriesDescription": "Low dose spine"}, None),
        (view_code("left lateral"), None),
        ({"SeriesDescription": "AP and laterals"}, None),
        ({"SeriesDescription": "AP LAT2"}, None),
        ({"SeriesDescription": "Columna lumbar AP y L"}, None),
        ({"SeriesDescription": "Lumbar AP + side"}, None),
        ({"SeriesDescription": "AP L-spine"}, "frontal"),
        ({"SeriesDescription": "AP side bending"}, "frontal"),
        ({"ViewPosition": "AP", "SeriesDescription": "Lateral bending left"}, "frontal"),
        ({"SeriesDescription": "AP2"}, "frontal"),
        ({"SeriesDescription": "Dose Report", "ViewPosition": "LL"}, "screenshot"),
        ({"Modality": "OT", "SeriesDescription": "RadiationDose"}, "screenshot"),
        ({"Modality": "OT", "SeriesDescription": "Scanned Documents"}, "screenshot"),
        ({"ViewPosition": "PA"}, "frontal"),
        ({"ViewPosition": "AP", "SeriesDescription": "Lumbar AP/LAT"}, "frontal"),
        ({"SeriesDescription": "LWS a.p."}, "frontal"),
        (view_code("antero-posterior"), "frontal"),
        ({"ViewPosition": "RLO"}, "oblique"),
        (view_code("left lateral oblique"), "oblique"),
        ({"Modality": "MR", "SeriesDescription": "lat"}, "MR"),
        ({"Modality": "OT", "ImageType": ["DERIVED", "SECONDARY", "SCREEN SAVE"]}, "screenshot"),
        ({"Modality": "OT", "SeriesDescription": "Exam Protocol"}, "screenshot"),
        ({"SegmentSequence": []}, "segmentation"),
        (view_code("od przodu", "399348003"), "frontal"),
        (view_code("lateral", "R-10214", "SRT"), "frontal"),
        (view_code("", "R-10206", "SNM3"), "frontal"),
        (view_code("seitlich schräg", "260427002"), "oblique"),
        (view_code("antero-posterior", "399173006") | {"SeriesDescription": "AP"}, None),
        (view_code("bok", "R-10236", "SRT") | {"ViewPosition": "AP"}, None),
        (view_code("", "399182000") | {"ViewPosition": "AP"}, "oblique"),
        ({"ProtocolName": "L-Spine A.P."}, "frontal"),
        ({"ProtocolName": "L-Spine AP", "SeriesDescription": "Lateral"}, None),
        ({"ProtocolName": "L-Spine AP/LAT", "SeriesDescription": "AP"}, "frontal"),
        *series(
            "Rachis lombaire de face|腰椎正位|腰椎 正面|요추 정면|Lombare frontale|L/S spine A/P", "frontal"
        ),
        *series("Поясничный отдел прямая|Lombaire face en charge|LUMBAR_AP|L-spine, AP, standing", "frontal"),
        *series("LWS schräg|LWS SCHRAEG re|腰椎斜位|Columna lumbar oblicua|L-spine AP oblique", "oblique"),
        *series(
            "COLUMNA LUMBAR AP/L|Kręgosłup L-S AP i bok|L-SPINE AP/FLEX/EXT|AP FLEX EXT|腰椎正侧位", None
        ),
        *series(
            "Lombaire face + profil|LWS ap 2 Ebenen|Lumbar L/AP|AP & xyz|AP, obl, lat|Ländrygg på bord", None
        ),
        *series(
            "T-SPINE LAT|C-Spine lateral|HWS seitlich|BWS lat|Rachis dorsal profil|颈椎侧位|Knee LAT", PART
        ),
        *series("Thoraco-lumbar lat|T/L spine lat|BWS/LWS seitlich|L-S spine|Lat, arms up|Abdomen lat", None),
        *(({"BodyPartExamined": part, "ViewPosition": "LL"}, PART) for part in ("CSPINE", "TSPINE", "CHEST")),
        *(({"BodyPartExamined": part}, PART) for part in ("HIP", "KNEE", "SKULL", "FOREARM", "COCCYX")),
        *(({"BodyPartExamined": part}, None) for part in ("LSSPINE", "TLSPINE", "SPINE", "WHOLEBODY", "WS")),
        ({"BodyPartExamined": "CHEST", "SeriesDescription": "L-spine lat"}, None),
        ({"BodyPartExamined": "LSPINE", "SeriesDescription": "T-spine lat"}, PART),
        ({"BodyPartExamined": "LSPINE", "ProtocolName": "Chest"}, None),
        ({"BodyPartExamined": "TSPINE", "SeriesDescription": "T-spine and L-spine"}, PART),
        ({"BodyPartExamined": "TSPINE", "SeriesDescription": "Thoracolumbar"}, None),
        (region_code("", "122495006") | {"BodyPartExamined": "SPINE"}, PART),
        (region_code("?", "T-11501", "SRT"), PART),
        (region_code("?", "34402009"), PART),
        (region_code("Knee", "122496007") | {"BodyPartExamined": "CHEST"}, None),
        (region_code("?", "421060004"), None),
        *((LUNAR | {"ProtocolName": name}, PART) for name in ("Left Femur", "DualFemur", "Right Ortho Knee")),
        (LUNAR | {"ProtocolName": "Left Forearm", "BodyPartExamined": "LSPINE"}, PART),
        (LUNAR | {"ProtocolName": "Total Body"}, "whole body"),
        *((LUNAR | {"ProtocolName": name}, "frontal") for name in ("AP Spine", "APVA")),
        (LUNAR | {"ProtocolName": "LVA", "BodyPartExamined": "TSPINE"}, None),
        (LUNAR | {"ProtocolName": "LVA", "SeriesDescription": "DXA Reports"}, "document"),
    ],
)
def test_only_what_the_header_rules_out_is_left_out(tmp_path, pixels, dicom, tags, reason):
    dicom(pixels, SpecificCharacterSet="ISO_IR 192", **tags)
    reasons = list(left_out([tmp_path / "film.dcm"], tmp_path).values())
    assert [reason in text for text in reasons] == [True] * bool(reason)


def test_damaged_films_and_pictures_of_films_are_kept(tmp_path, pixels, dicom, png):
    (tmp_path / "disc/HTML").mkdir(parents=True)
    (tmp_path / "disc/DICOMDIR").touch()
    dicom(pixels)
    (tmp_path / "cut.dcm").write_bytes((tmp_path / "film.dcm").read_bytes()[:500])
    for name in ("film.png", "disc/film.png", "disc/HTML/copy.png", "logo.png"):
        png(pixels, name)
    png(pixels[:16], "button.png")
    files = [*tmp_path.rglob("*.*"), tmp_path / "disc/DICOMDIR"]
    assert {path.name for path in left_out(files, tmp_path)} == {
        "copy.png",
        "logo.png",
        "button.png",
        "DICOMDIR",
    }
    assert not left_out([path for path in files if path.suffix == ".png"], tmp_path)


def test_a_viewers_pictures_however_they_are_spelt(tmp_path, pixels, dicom, png):
    theirs = ["disc/html/copy.png", "Logo128.png", "hospitallogo.png", "icon2.png", "DicomViewer/a.png"]
    films = ["reviewer1/a.png", "silicon.png", "logothetis.png"]
    for name in theirs + films:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        png(pixels, name)
    (tmp_path / "disc/dicomdir").touch()
    dicom(pixels)
    files = [*tmp_path.rglob("*.*"), tmp_path / "disc/dicomdir"]
    assert set(left_out(files, tmp_path)) == {tmp_path / name for name in [*theirs, "disc/dicomdir"]}


def test_a_film_that_is_kept_against_its_stated_part_is_warned_of(pixels, dicom):
    path = dicom(pixels, BodyPartExamined="CSPINE", SeriesDescription="L-spine lat", PixelSpacing=[0.2, 0.2])
    assert "also names another part" in load_film(SheetRow("a", path)).warnings[0]


def source(*uids):
    items = [Dataset() for _ in uids]
    for item, one in zip(items, uids, strict=True):
        item.ReferencedSOPInstanceUID = one
    return {"SourceImageSequence": items}


RAW, EVENT = {"PresentationIntentType": "FOR PROCESSING"}, {"IrradiationEventUID": "1.5"}
NINE, TEN = {"AcquisitionTime": "090001"}, {"AcquisitionDateTime": "19310203100001.5"}


def copies_in(folder, is_taken=lambda _: False):
    found = sort_out(dict.fromkeys(sorted(folder.iterdir()), folder), is_taken)
    return {path.name: why.same_as.name for path, why in found.items()}


@pytest.mark.parametrize(
    ("films", "copies"),
    [
        ([RAW | EVENT, EVENT], {"a": "b"}),
        ([RAW | {"SOPInstanceUID": "1.7"}, source("1.7"), {}], {"a": "b"}),
        ([source("1.7") | {"LossyImageCompression": "01"}, source("1.7")], {"a": "b"}),
        ([RAW | EVENT, EVENT | {"SOPInstanceUID": "1.7"}, source("1.7")], {"a": "b", "c": "b"}),
        ([RAW | TEN, {"AcquisitionTime": "100001"}, NINE], {"a": "b"}),
        ([NINE, NINE], {}),
        ([RAW | NINE, TEN], {}),
        ([RAW | NINE | EVENT, NINE | {"IrradiationEventUID": "1.6"}], {}),
        ([{"SOPInstanceUID": "1.7"}, {"SOPInstanceUID": "1.8"}, source("1.7", "1.8")], {}),
        # What anonymisers leave.
        ([{"SOPInstanceUID": "1.7"}] * 2, {}),
        ([{"SOPInstanceUID": "1.7"} | source("1.7")] * 2, {}),
        ([EVENT] * 7, {}),
        ([EVENT | NINE, EVENT | TEN], {}),
        ([EVENT, EVENT | {"StudyInstanceUID": "1.3"}], {}),
        ([EVENT, EVENT | {"PatientID": "other"}], {}),
    ],
)
def test_headers_link_the_copies_of_an_exposure(tmp_path, pixels, dicom, films, copies):
    for number, tags in enumerate(films):
        dicom(pixels + number, "abcdefg"[number], **{"StudyInstanceUID": "1.2"} | tags)
    assert copies_in(tmp_path) == copies


def test_a_film_sent_again_is_known_by_its_pixels(tmp_path, pixels, dicom, png):
    shutil.copy(dicom(pixels, "a"), tmp_path / "a (1)")
    dicom(pixels, "b")
    packed = pydicom.dcmread(dicom(pixels, "c"))
    packed.compress(uid.RLELossless)
    packed.save_as(tmp_path / "c")
    dicom(pixels, "stranger", PatientID="other")
    dicom(pixels, "later", StudyDate="19320101")
    shutil.copy(png(pixels), tmp_path / "unknown.png")
    assert copies_in(tmp_path) == dict.fromkeys(["a (1)", "b", "c"], "a")
    assert copies_in(tmp_path, lambda path: path.name == "b") == dict.fromkeys(["a", "a (1)", "c"], "b")


def test_a_damaged_copy_gives_way(tmp_path, pixels, dicom):
    dicom(pixels, "raw", StudyInstanceUID="1.2", **RAW, **EVENT)
    shown = Path(dicom(pixels + 1, "shown", StudyInstanceUID="1.2", **EVENT))
    shown.write_bytes(shown.read_bytes()[:-999])
    assert copies_in(tmp_path) == {"shown": "raw"}
