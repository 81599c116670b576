"""Films as a PACS exports them, and the calcium on its way back."""

import re
import sys

import highdicom
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from numpy.testing import assert_array_equal
from PIL import Image

from aortaknn import InputError, predict
from aortaknn.cli import main
from aortaknn.io import SheetRow, read_radiograph
from aortaknn.io.annotations import Target, read_annotation
from aortaknn.results.folder import ResultsFolder
from aortaknn.results.gathering import Gathering
from aortaknn.results.outputs import Outputs
from aortaknn.results.segmentations import write_segmentations

SAGITTAL = {"ImagePositionPatient": [5, -20, 30.5], "ImageOrientationPatient": [0, -1, 0, 0, 0, -1]}
DX = {"SOPClassUID": pydicom.uid.DigitalXRayImageStorageForPresentation}


def assert_lies_on(image, outputs, token, calcium):
    radiograph, source = read_radiograph(image), sitk.ReadImage(image)
    source = source if source.GetDimension() == 3 else sitk.JoinSeries(source)
    assert outputs.dicom_seg(token).exists() == bool(radiograph.header)
    for path in filter(lambda path: path.exists(), outputs.segmentation_files(token)):
        on_source = sitk.ReadImage(path)
        if path.suffix != ".dcm" or "FrameOfReferenceUID" in pydicom.dcmread(path):  # else pixel for pixel
            on_source = sitk.Resample(on_source, source, interpolator=sitk.sitkNearestNeighbor)
        assert_array_equal(sitk.GetArrayFromImage(on_source)[0] > 0, calcium, str(path))
        found, warnings = read_annotation(path, Target.of(radiograph))
        assert_array_equal(found, calcium)
        assert not warnings
    if radiograph.header:
        segmentation = highdicom.seg.segread(outputs.dicom_seg(token))
        assert_array_equal(
            segmentation.get_pixels_by_source_instance([radiograph.sop_uid])[0, ..., 0], calcium
        )


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("share", [0, 0.4])
@pytest.mark.parametrize(
    ("shape", "tags"),
    [
        ((40, 32), {}),
        ((41, 33), DX | SAGITTAL | {"ImagerPixelSpacing": [0.2, 0.3], "FrameOfReferenceUID": "1.2"}),
        ((41, 30), SAGITTAL | {"PixelSpacing": [0.2, 0.3]}),
        ((7, 9), dict.fromkeys(["PatientID", "PatientName", "StudyDate", "Modality", "PixelSpacing"])),
        ((8, 9), {"SpecificCharacterSet": "ISO_IR 100", "PatientName": "Müller", "PatientSex": "unknown"}),
        ((8, 9), {"SOPClassUID": pydicom.uid.CTImageStorage}),
    ],
)
def test_segmentations_lie_on_a_dicom_and_are_repeatable(tmp_path, copy, shape, tags, share):
    image, calcium = copy("film.dcm", shape=shape, **tags), np.random.default_rng(0).random(shape) < share
    first, second = Outputs(tmp_path / "first"), Outputs(tmp_path / "second")
    for outputs in (first, second):
        assert not write_segmentations(outputs, SheetRow("a", str(image)), calcium, "digest")
    assert_lies_on(image, first, "a", calcium)
    for one, other in zip(first.segmentation_files("a"), second.segmentation_files("a"), strict=True):
        assert one.read_bytes() == other.read_bytes()
    source, written = pydicom.dcmread(image), pydicom.dcmread(first.dicom_seg("a"))
    for tag in ("PatientID", "PatientName", "StudyInstanceUID"):
        assert written.get(tag) == source.get(tag, "")
    assert written.SourceImageSequence[0].ReferencedSOPClassUID == source.SOPClassUID
    assert not re.search(rb"sim0001|\d\d:\d\d:\d\d", first.seg_nrrd("a").read_bytes())


@pytest.mark.parametrize(
    ("tags", "is_placed"),
    [
        ({}, False),
        (SAGITTAL, False),
        ({"FrameOfReferenceUID": "1.2"}, False),
        ({"FrameOfReferenceUID": "1.2", "ImagePositionPatient": [1, 2, 3]}, False),
        (SAGITTAL | {"FrameOfReferenceUID": "1.2"}, True),
    ],
)
def test_a_seg_states_no_place_but_its_films_own(tmp_path, copy, tags, is_placed):
    anonymised = {"PatientIdentityRemoved": "YES", "DeidentificationMethod": ["Basic", "Dates"]}
    image = copy("film.dcm", shape=(8, 8), PatientOrientation=["A", "F"], **anonymised, **tags)
    write_segmentations(Outputs(tmp_path), SheetRow("a", str(image)), np.eye(8, dtype=bool), "digest")
    written = {one.keyword: one.value for one in pydicom.dcmread(Outputs(tmp_path).dicom_seg("a")).iterall()}
    place = {tag: written[tag] for tag in (*SAGITTAL, "FrameOfReferenceUID") if tag in written}
    assert place == (tags if is_placed else {}) and ("PixelSpacing" in written) == is_placed
    assert {tag: written[tag] for tag in anonymised} == anonymised


@pytest.mark.parametrize("suffix", ["png", "tif", "nii.gz", "nrrd"])
def test_the_nrrd_lies_on_other_formats(tmp_path, suffix):
    pixels = np.random.default_rng(0).integers(0, 255, (30, 20), dtype="u1")
    image = sitk.GetImageFromArray(pixels)
    image.SetSpacing([0.2, 0.3])
    sitk.WriteImage(sitk.Flip(image, [False, suffix[0] == "n"]), path := tmp_path / f"film.{suffix}")
    write_segmentations(Outputs(tmp_path), SheetRow("a", str(path)), pixels > 99, "digest")
    assert_lies_on(path, Outputs(tmp_path), "a", pixels > 99)


def test_a_dicom_that_cannot_be_referred_to_gets_only_the_nrrd(tmp_path, copy):
    row, outputs = (
        SheetRow("a", str(copy("film.dcm", shape=(8, 8), StudyInstanceUID=None))),
        Outputs(tmp_path),
    )
    assert "no StudyInstanceUID" in write_segmentations(outputs, row, np.ones((8, 8), bool), "digest")[0]
    assert [path.exists() for path in outputs.segmentation_files("a")] == [True, False]


def test_an_export_is_sorted_scored_and_given_back(model, tmp_path, copy, capsys):
    size, films = pydicom.dcmread(copy("films/frontal", ViewPosition="AP")).PixelSpacing, tmp_path / "films"
    image = copy("films/lateral", PixelSpacing=None, ImagerPixelSpacing=size, **DX)
    outputs = Outputs(films / "scored")
    (warning,) = predict(model, films, outputs.root).warnings
    assert "frontal was left out" in warning and not outputs.seg_nrrd("lateral").exists()

    assert main(["predict", str(films), "--out", str(outputs.root), "--segmentations"]) == 0
    calcium = np.asarray(Image.open(outputs.mask("lateral"))) > 0
    assert calcium.any()
    assert_lies_on(image, outputs, "lateral", calcium)
    (sheet := tmp_path / "back.csv").write_text(
        "id,image,mask\n"
        + "".join(f"{path.name},{image},{path}\n" for path in outputs.segmentation_files("lateral"))
    )
    capsys.readouterr()
    assert main(["check", str(sheet)]) == 0
    assert [line.split(",")[-1] for line in capsys.readouterr().out.splitlines()[1:]] == [
        str(calcium.sum())
    ] * 2
    for again in (True, False):
        outcome = predict(model, films, outputs.root, segmentations=again)
        assert (outcome.skipped, len(outcome.warnings)) == (["lateral"], 1) and outputs.dicom_seg(
            "lateral"
        ).exists()


def test_an_edited_segmentation_is_kept_and_its_film_is_scored(model, tmp_path, copy):
    image, outputs = copy("film.dcm"), Outputs(tmp_path / "scored")
    predict(model, image, outputs.root, segmentations=True)
    outputs.seg_nrrd("film").write_text("mine")
    outputs.map("film").unlink()
    outcome = predict(model, image, outputs.root, segmentations=True)
    assert len(outcome.scores) == 1 and outputs.seg_nrrd("film").read_text() == "mine"


@pytest.mark.slow
def test_a_named_film_is_scored_whatever_its_header_says(model, tmp_path, copy, capsys):
    own = pydicom.dcmread(copy("a.dcm"))
    wrong_side = ["P" if own.PatientOrientation[0] == "A" else "A", "F"]
    images = [
        copy("a.dcm", ViewPosition="AP", PatientOrientation=wrong_side, ImagerPixelSpacing=own.PixelSpacing),
        copy("b.dcm", 2, PixelSpacingCalibrationType="GEOMETRY"),
    ]
    outcome = predict(model, images, tmp_path / "out")
    assert ["side" in row["flags"] for row in outcome.scores] == [True, False]
    assert "is a frontal view" in outcome.warnings[0] and "mix millimetres" in outcome.warnings[-1]
    (tmp_path / "sheet.csv").write_text("id,image\na,a.dcm\nb,b.dcm\n")
    assert main(["check", str(tmp_path / "sheet.csv")]) == 0 and "mix millimetres" in capsys.readouterr().err


def test_the_side_option_is_for_films_without_one(copy):
    stated, silent = (
        copy("a.dcm", PatientOrientation=["P", "F"]),
        copy("b.dcm", PatientOrientation=["L", "F"]),
    )
    found = Gathering(ResultsFolder(stated.parent / "out"), "right").of([stated, silent])
    assert [task.row.anterior for task in found.tasks.values()] == [
        None,
        "right",
    ] and "was kept" in found.warnings[0]


def test_refusals_come_before_anything_is_written(model, tmp_path, copy, monkeypatch):
    image = copy("films/a.dcm", ViewPosition="AP")
    with pytest.raises(InputError, match=r"(?s)no lateral film.*a\.dcm was left out"):
        predict(model, image.parent, tmp_path / "out")
    monkeypatch.setitem(sys.modules, "highdicom", None)
    with pytest.raises(InputError, match="pip install highdicom"):
        predict(model, image, tmp_path / "out", segmentations=True)
    assert not (tmp_path / "out").exists()
