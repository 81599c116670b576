import imagecodecs
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from numpy.testing import assert_allclose, assert_array_equal
from pydicom import Dataset, uid
from pydicom.encaps import encapsulate

from aortaknn._base.errors import InputError
from aortaknn.io import ReadOptions, SheetRow, load_film, read_radiograph
from aortaknn.io.cohort import mixed_plane_warnings
from aortaknn.io.raw import read_row

IMAGER, FACTOR = {"ImagerPixelSpacing": [0.2, 0.25]}, {"EstimatedRadiographicMagnificationFactor": 1.25}
CR = {"Modality": "CR", "SOPClassUID": uid.ComputedRadiographyImageStorage}
DISTANCES = {"DistanceSourceToDetector": 1000, "DistanceSourceToPatient": 800}
MULTI_FRAME = uid.MultiFrameGrayscaleWordSecondaryCaptureImageStorage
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
        (IMAGER | CR | DISTANCES, (0.16, 0.2), "patient"),
        (IMAGER | CR | DISTANCES | {"DistanceSourceToPatient": 0}, (0.2, 0.25), "detector"),
        (IMAGER | DISTANCES, (0.2, 0.25), "detector"),
        (IMAGER | DISTANCES | {"Modality": "CR"}, (0.2, 0.25), "detector"),
        (IMAGER | DISTANCES | FACTOR | {"DistanceSourceToPatient": 940}, (0.16, 0.2), "patient"),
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


def item(**tags):
    dataset = Dataset()
    dataset.update(tags)
    return dataset


def table(entries, first=0, bits=12, kind="OW"):
    lut = Dataset()
    lut.add_new("LUTDescriptor", "US", [len(entries) % 2**16, first % 2**16, bits])
    packed = np.asarray(entries).astype("u1" if kind == "bytes" else "<u2").tobytes()
    lut.add_new("LUTData", *(("US", list(map(int, entries))) if kind == "US" else ("OW", packed)))
    return lut


@pytest.mark.parametrize("photometric", ["MONOCHROME1", "MONOCHROME2"])
@pytest.mark.parametrize(
    ("count", "first", "bits", "kind", "rescale"),
    [
        (2**16, 0, 16, "OW", (1, 0)),
        (1000, 900, 12, "US", (1, 0)),
        (4096, 0, 8, "OW", (1, 0)),
        (4096, 0, 8, "bytes", (1, 0)),
        (5000, -2000, 14, "OW", (2, -3000)),
    ],
)
def test_the_voi_table_comes_after_rescale_and_before_inversion(
    pixels, dicom, photometric, count, first, bits, kind, rescale
):
    def curve(position):
        return np.floor((2**bits - 1) * np.sqrt(position / (count - 1)))

    tables = [Dataset(), table(curve(np.arange(count)), first, bits, kind), table([0, 1])]
    tags = dict(zip(("RescaleSlope", "RescaleIntercept"), rescale, strict=True))
    read = read_radiograph(dicom(pixels, "a", photometric, VOILUTSequence=tables, WindowWidth=9, **tags))
    shown = curve(np.clip(pixels.astype(int) * rescale[0] + rescale[1] - first, 0, count - 1))
    assert_array_equal(read.pixels, shown if photometric == "MONOCHROME2" else 2**bits - 1 - shown)


def test_both_tables_in_turn_agree_with_pydicom(pixels, dicom):
    modality, voi = table(np.arange(4096) ** 2 // 512, bits=16), table(np.arange(9000) // 3, 200)
    dataset = pydicom.dcmread(path := dicom(pixels, ModalityLUTSequence=[modality], VOILUTSequence=[voi]))
    expected = pydicom.pixels.apply_voi(pydicom.pixels.apply_modality_lut(pixels, dataset), dataset)
    assert_array_equal(read_radiograph(path).pixels, expected)


def test_a_table_that_is_cut_short_is_refused(pixels, dicom):
    (short := table(np.arange(100))).LUTDescriptor = [4096, 0, 12]
    with pytest.raises(InputError, match="cut short"):
        read_radiograph(dicom(pixels, VOILUTSequence=[short]))


@pytest.mark.parametrize("photometric", ["MONOCHROME1", "MONOCHROME2"])
@pytest.mark.parametrize("sign", [1, -1, None])
def test_raw_logarithmic_pixels_go_by_their_sign(pixels, dicom, photometric, sign):
    dense_is_dark = sign == 1 if sign else photometric == "MONOCHROME1"
    tags = RAW | {"PixelIntensityRelationship": "LOG", "PixelIntensityRelationshipSign": sign}
    stored = 4095 - pixels if dense_is_dark else pixels
    assert_array_equal(read_radiograph(dicom(stored, "a", photometric, **tags)).pixels, pixels)
    shown = dicom(pixels, **tags | {"PresentationIntentType": "FOR PRESENTATION"})
    assert_array_equal(read_radiograph(shown).pixels, pixels)


@pytest.mark.parametrize("groups", ["SharedFunctionalGroupsSequence", "PerFrameFunctionalGroupsSequence"])
def test_functional_groups_count_as_the_header_does(pixels, dicom, groups):
    def read(**macros):
        tags = {groups: [item(**{name: [macro] for name, macro in macros.items()})], "NumberOfFrames": 1}
        return read_radiograph(dicom(pixels, SOPClassUID=MULTI_FRAME, **tags))

    measured = read(PixelMeasuresSequence=item(PixelSpacing=[0.2, 0.3]))
    assert measured.spacing_mm == (0.2, 0.3)
    enhanced = read(
        FramePixelDataPropertiesSequence=item(**IMAGER),
        XRayGeometrySequence=item(**FACTOR),
        PixelValueTransformationSequence=item(RescaleSlope=2, RescaleIntercept=0),
    )
    assert enhanced.spacing_mm == (0.16, 0.2)
    assert_array_equal(enhanced.pixels, 2 * pixels)


def test_functional_groups_place_a_film_as_itk_does(pixels, dicom):
    shared = item(
        PixelMeasuresSequence=[item(PixelSpacing=[0.2, 0.3])],
        PlaneOrientationSequence=[item(ImageOrientationPatient=[0, 1, 0, 0, 0, -1])],
    )
    own = item(PlanePositionSequence=[item(ImagePositionPatient=[1, 2, 3])])
    groups = {"SharedFunctionalGroupsSequence": [shared], "PerFrameFunctionalGroupsSequence": [own]}
    path = dicom(pixels, SOPClassUID=MULTI_FRAME, NumberOfFrames=1, **groups)
    corner = sitk.ReadImage(path).TransformIndexToPhysicalPoint([63, 63, 0])
    assert_allclose(read_radiograph(path).grid.to_world([63, 63]), corner)


@pytest.mark.parametrize(
    ("tags", "given", "size"),
    [
        ({"PixelAspectRatio": [3, 2]}, (0.2, 0.2), (0.3, 0.2)),
        ({"PixelAspectRatio": [3, 2]}, (0.25, 0.2), (0.25, 0.2)),
        ({"PixelAspectRatio": [3, 2], "PixelSpacing": [0.2, 0.2]}, None, (0.2, 0.2)),
        *(
            ({"PixelAspectRatio": odd}, (0.2, 0.2), (0.2, 0.2))
            for odd in ([0, 0], [1, 0], [7, 7], 2, [-1, 2])
        ),
    ],
)
def test_the_aspect_ratio_shapes_a_size_that_has_one_side(pixels, dicom, tags, given, size):
    raw = read_row(SheetRow("a", dicom(pixels, **tags), spacing_mm=given), ReadOptions())
    assert raw.spacing_mm == pytest.approx(size) and bool(raw.warnings) == (size == (0.3, 0.2))


@pytest.mark.parametrize("device", ["Collimator", "Shutter"])
@pytest.mark.parametrize("vertices", [[1], [1, 1, 60, 60], [1, 1, 1, 60, 60, 60, 60]])
def test_an_incomplete_outline_hides_nothing(pixels, dicom, device, vertices):
    tags = {f"{device}Shape": "POLYGONAL", f"VerticesOfThePolygonal{device}": vertices}
    assert read_radiograph(dicom(pixels, **tags)).valid is None


@pytest.mark.parametrize(
    ("tags", "modality"),
    [
        ({"Modality": "BMD"}, "DXA"),
        ({"Modality": "CR", "Manufacturer": "GE Healthcare", "ManufacturerModelName": "Lunar iDXA"}, "DXA"),
        ({"Manufacturer": "HOLOGIC", "ManufacturerModelName": "Horizon A"}, "DXA"),
        ({"Modality": "OT", "Manufacturer": "Hologic, Inc."}, "DXA"),
        ({"ProtocolName": "VFA_lateral"}, "DXA"),
        ({"Manufacturer": "GE Healthcare", "ManufacturerModelName": "Discovery XR656"}, "DX"),
        ({"StudyDescription": "DXA and spine films", "SeriesDescription": "Privat"}, "DX"),
        ({"Modality": "SECRET"}, None),
    ],
)
def test_dxa_is_told_from_radiography(pixels, dicom, tags, modality):
    assert read_radiograph(dicom(pixels, **tags)).header.acquisition.modality == modality
