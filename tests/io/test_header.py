import imagecodecs
import numpy as np
import pydicom
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pydicom import Dataset, uid
from pydicom.encaps import encapsulate

from aortaknn._base.errors import InputError
from aortaknn.io import ReadOptions, SheetRow, load_film, read_radiograph
from aortaknn.io.cohort import mixed_plane_warnings
from aortaknn.io.raw import read_row
from aortaknn.io.views import left_out

IMAGER, FACTOR = {"ImagerPixelSpacing": [0.2, 0.25]}, {"EstimatedRadiographicMagnificationFactor": 1.25}
RAW = {"PresentationIntentType": "FOR PROCESSING", "PixelIntensityRelationship": "LIN"}


@pytest.mark.parametrize(
    ("tags", "size", "plane"),
    [
        (IMAGER, (0.2, 0.25), "detector"),
        (IMAGER | FACTOR, (0.16, 0.2), "patient"),
        (IMAGER | FACTOR | {"PixelSpacing": [0.2, 0.25]}, (0.16, 0.2), "patient"),
        (IMAGER | FACTOR | {"PixelSpacing": [0.17, 0.21]}, (0.17, 0.21), "patient"),
        (
            FACTOR | {"PixelSpacing": [0.2, 0.2], "PixelSpacingCalibrationType": "FIDUCIAL"},
            (0.2, 0.2),
            "patient",
        ),
        (IMAGER | {"DistanceSourceToDetector": 1000, "DistanceSourceToPatient": 800}, (0.16, 0.2), "patient"),
        (IMAGER | {"DistanceSourceToDetector": 1000, "DistanceSourceToPatient": 0}, (0.2, 0.25), "detector"),
        *((IMAGER | dict.fromkeys(FACTOR, odd), (0.2, 0.25), "detector") for odd in (0, 1, 125, None)),
        (FACTOR | {"PixelSpacing": [0.2, 0.2]}, (0.2, 0.2), None),
        ({"Manufacturer": "GE Lunar", "ExposedArea": [16, 32]}, (0.5, 0.25), "patient"),
        ({"Manufacturer": "GE Healthcare", "ExposedArea": [16, 32]}, None, None),
    ],
)
def test_millimetres_are_the_patients_where_the_header_allows(pixels, dicom, tags, size, plane):
    path = dicom(pixels, **tags)
    assert read_radiograph(path).spacing_mm == pytest.approx(size)
    assert read_row(SheetRow("a", path), ReadOptions()).spacing_plane == plane
    if size:
        assert bool(load_film(SheetRow("a", path)).warnings) == (plane is None or "ExposedArea" in tags)
    given = SheetRow("a", path, spacing_mm=(0.3, 0.3))
    assert read_row(given, ReadOptions()).spacing_plane is None and not load_film(given).warnings


def test_only_a_mix_of_planes_is_warned_of():
    assert not mixed_plane_warnings([("a", "patient"), ("b", None), ("c", "patient")])
    (warning,) = mixed_plane_warnings([("a", "patient"), ("b", None), ("c", "detector")])
    assert "patient ('a')" in warning and "detector ('c')" in warning


@pytest.mark.parametrize("implicit", [False, True])
def test_decimal_commas_in_every_number(tmp_path, pixels, dicom, implicit):
    def edit(dataset):
        dataset.file_meta.TransferSyntaxUID = (
            uid.ImplicitVRLittleEndian if implicit else uid.ExplicitVRLittleEndian
        )

    tags = {"RescaleSlope": 1.75, "RescaleIntercept": -10.75, "ImagePositionPatient": [1.75, 0, 0]}
    clean = read_radiograph(dicom(pixels, edit=edit, **tags, **IMAGER, **FACTOR))
    head, tag, rest = (tmp_path / "film.dcm").read_bytes().partition(b"\xe0\x7f\x10\0")
    for number in (b"1.75", b"10.75", b"0.2\\0.25", b"1.25"):
        head = head.replace(number, number.replace(b".", b","))
    (tmp_path / "commas").write_bytes(head + tag + rest)
    commas = read_radiograph(tmp_path / "commas")
    assert (commas.spacing_mm, commas.grid) == ((0.16, 0.2), clean.grid)
    assert_array_equal(commas.pixels, pixels * 1.75 - 10.75)


@pytest.mark.parametrize(
    ("photometric", "sign"),
    [("MONOCHROME1", 1), ("MONOCHROME2", 1), ("MONOCHROME2", -1), ("MONOCHROME1", None)],
)
def test_linear_raw_pixels_are_logged_with_dense_bright(dicom, photometric, sign):
    thickness = np.linspace(0, 2, 64 * 64).reshape(64, 64)
    beam = (16000 * np.exp(-thickness)).round().astype("u2")
    stored = 2**14 - 1 - beam if sign == -1 else beam
    read = read_radiograph(
        dicom(stored, "a", photometric, 14, PixelIntensityRelationshipSign=sign, **RAW)
    ).pixels
    assert_allclose(2 * (read - read.min()) / np.ptp(read), thickness, atol=1e-3)


def test_processed_pixels_are_not_logged(pixels, dicom):
    for other in ({"PresentationIntentType": "FOR PRESENTATION"}, {"PixelIntensityRelationship": "LOG"}):
        assert_array_equal(read_radiograph(dicom(pixels, **RAW | other)).pixels, pixels)


@pytest.mark.parametrize("photometric", ["MONOCHROME1", "MONOCHROME2"])
@pytest.mark.parametrize("syntax", [uid.JPEG2000Lossless, uid.JPEGLSLossless])
@pytest.mark.parametrize("dtype", ["u2", "i2"])
def test_a_stream_is_believed_over_bits_stored(pixels, dicom, photometric, syntax, dtype):
    wide = (pixels.astype(int) * 20 - (20_000 if dtype == "i2" else 0)).astype(dtype)

    def edit(dataset):
        is_j2k = syntax == uid.JPEG2000Lossless
        frame = (
            imagecodecs.jpeg2k_encode(wide, codecformat="j2k")
            if is_j2k
            else imagecodecs.jpegls_encode(wide.view("u2"))
        )
        dataset.file_meta.TransferSyntaxUID, dataset.PixelData = syntax, encapsulate([frame])
        dataset["PixelData"].VR, dataset.BitsStored, dataset.HighBit = "OB", 12, 11

    plain, packed = dicom(wide, "a", photometric, 16), dicom(wide, "b", photometric, 16, edit)
    assert_array_equal(read_radiograph(packed).pixels, read_radiograph(plain).pixels)


@pytest.mark.parametrize(
    ("rows_lead", "side"), [("A", "right"), ("AF", "right"), ("P", "left"), ("R", "left"), ("", "left")]
)
def test_the_header_gives_the_side_unless_the_row_does(pixels, dicom, rows_lead, side):
    path = dicom(pixels, PatientOrientation=[rows_lead, "F"], **IMAGER)
    assert load_film(SheetRow("a", path)).anterior == side
    assert load_film(SheetRow("a", path, anterior="left")).anterior == "left"


@pytest.mark.parametrize(
    ("orientation", "side", "turns"),
    [
        (["", "A"], None, 0),
        ("AP", None, 0),
        (["H", "F"], None, 0),
        (["L", "H"], None, 2),
        (["A", "H"], "right", 2),
        (["F", "A"], "left", 1),
        (["FA", "PF"], "right", 1),
        (["H", "A"], "right", 3),
        (["H", "R"], None, 3),
    ],
)
def test_the_header_gives_the_way_up_and_the_side(pixels, dicom, orientation, side, turns):
    header = read_radiograph(dicom(pixels, PatientOrientation=orientation)).header
    assert (header.anterior, header.turns) == (side, turns)


def with_unparsable(path, keyword, kind):
    dataset, tag = pydicom.dcmread(path), pydicom.tag.Tag(keyword)
    dataset[tag] = pydicom.dataelem.RawDataElement(tag, kind, 6, b"abcdef", 0, False, True)
    dataset.save_as(path)
    return path


@pytest.mark.parametrize(
    ("keyword", "kind"),
    [
        ("EstimatedRadiographicMagnificationFactor", "FD"),
        ("ImagePositionPatient", "FD"),
        ("ViewPosition", "UL"),
        ("ViewCodeSequence", "LO"),
    ],
)
def test_a_malformed_optional_tag_does_not_stop_a_film(pixels, dicom, keyword, kind):
    radiograph = read_radiograph(with_unparsable(dicom(pixels, PixelSpacing=[0.2, 0.2]), keyword, kind))
    assert np.array_equal(radiograph.pixels, pixels) and radiograph.spacing_mm == (0.2, 0.2)


def test_a_malformed_slope_is_not_passed_over(pixels, dicom):
    with pytest.raises(InputError):
        read_radiograph(with_unparsable(dicom(pixels), "RescaleSlope", "FD"))


def test_landmarks_outrank_the_headers_side_with_a_warning(tmp_path, dicom, corners, landmark_text):
    pixels = np.random.default_rng(0).integers(9, 99, (200, 160), dtype="u2")
    (tmp_path / "corners.csv").write_text(landmark_text(corners))
    path = dicom(pixels, PatientOrientation=["A", "F"], PixelSpacing=[0.8, 0.8])
    film = load_film(SheetRow("a", path, landmarks=str(tmp_path / "corners.csv")))
    assert film.anterior == "left" and "belly on the right, by its header" in film.warnings[0]


def view_code(meaning):
    code = Dataset()
    code.CodeMeaning = meaning
    return {"ViewCodeSequence": [code]}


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
    ],
)
def test_only_what_the_header_rules_out_is_left_out(tmp_path, pixels, dicom, tags, reason):
    dicom(pixels, **tags)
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
    files = sorted(path for path in tmp_path.rglob("*.*"))
    assert {path.name for path in left_out(files, tmp_path)} == {"copy.png", "logo.png", "button.png"}
    assert not left_out([path for path in files if path.suffix == ".png"], tmp_path)


def test_a_viewers_pictures_however_they_are_spelt(tmp_path, pixels, dicom, png):
    theirs = ["disc/html/copy.png", "Logo128.png", "hospitallogo.png", "icon2.png", "DicomViewer/a.png"]
    films = ["reviewer1/a.png", "silicon.png", "logothetis.png"]
    for name in theirs + films:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        png(pixels, name)
    (tmp_path / "disc/dicomdir").touch()
    dicom(pixels)
    assert set(left_out(list(tmp_path.rglob("*.*")), tmp_path)) == {tmp_path / name for name in theirs}
