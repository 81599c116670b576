import logging
import struct
import traceback
import tracemalloc
import warnings
import zlib
from pathlib import Path

import imagecodecs
import nibabel
import nrrd
import numpy as np
import pydicom
import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image, ImageOps
from pydicom import Dataset, uid
from pydicom.encaps import encapsulate

from aortaknn._base.errors import InputError
from aortaknn.io import read_radiograph
from aortaknn.io.maps import write_map
from aortaknn.io.quality import looks_inverted


def encoded(syntax, frame):
    def edit(dataset):
        dataset.file_meta.TransferSyntaxUID = syntax
        if frame:
            dataset.PixelData = encapsulate([frame])
            dataset["PixelData"].VR = "OB"

    return edit


def test_one_film_in_every_format_gives_the_same_pixels(tmp_path, pixels, png, dicom):
    tifffile.imwrite(tmp_path / "black.tif", pixels, compression="lzw")
    tifffile.imwrite(tmp_path / "white.tif", 65535 - pixels, photometric="miniswhite")
    tifffile.imwrite(tmp_path / "planes.tif", np.stack([pixels] * 3), photometric="rgb", planarconfig=2)
    for name, planes in (("rgb.png", [pixels] * 3), ("rgba.png", [pixels] * 3 + [pixels * 0 + 65535])):
        (tmp_path / name).write_bytes(imagecodecs.png_encode(np.dstack(planes)))
    nibabel.save(nibabel.Nifti1Image(pixels.T[..., None], np.diag([-1, -1, 1, 1])), tmp_path / "a.nii.gz")
    nrrd.write(str(tmp_path / "a.nrrd"), pixels.T[..., None], {"spacings": [1, 1, 1]})
    png(pixels, dpi=(96, 96))
    dicom(pixels, "1.2.840.10008", WindowCenter=900, WindowWidth=10)
    dicom(4095 - pixels, "one.dcm", "MONOCHROME1")
    dicom(4095 - pixels, "inverse.dcm", "MONOCHROME1", PresentationLUTShape="INVERSE")
    dicom(pixels, "rle.dcm", edit=lambda dataset: dataset.compress(uid.RLELossless))
    for syntax, frame in {
        uid.DeflatedExplicitVRLittleEndian: None,
        uid.JPEGLosslessSV1: imagecodecs.jpeg8_encode(pixels, lossless=True, bitspersample=12),
        uid.JPEGLSLossless: imagecodecs.jpegls_encode(pixels),
        uid.JPEG2000Lossless: imagecodecs.jpeg2k_encode(pixels, codecformat="j2k", reversible=True),
    }.items():
        dicom(pixels, syntax, edit=encoded(syntax, frame))
    (tmp_path / "no preamble").write_bytes((tmp_path / "one.dcm").read_bytes()[132:])
    bare = Dataset(pydicom.dcmread(tmp_path / "one.dcm"))
    bare.save_as(tmp_path / "no meta", implicit_vr=True)
    for path in tmp_path.iterdir():
        radiograph = read_radiograph(path)
        assert_array_equal(radiograph.pixels, pixels, path.name)
        assert (radiograph.pixels.dtype, radiograph.spacing_mm, radiograph.valid) == (np.float32, None, None)


def test_the_modality_step_comes_before_inversion(pixels, dicom):
    read = read_radiograph(dicom(pixels, photometric="MONOCHROME1", RescaleSlope=2, RescaleIntercept=-100))
    assert_array_equal(read.pixels, 2.0 * (4095 - pixels) - 100)
    table = Dataset()
    table.add_new("LUTDescriptor", "US", [4096, 0, 16])
    table.add_new("LUTData", "OW", (np.arange(4096) ** 2 // 256).astype("<u2").tobytes())
    read = read_radiograph(dicom(pixels, photometric="MONOCHROME1", ModalityLUTSequence=[table]))
    assert_array_equal(read.pixels, 65535 - pixels.astype(int) ** 2 // 256)


def test_signed_pixels_keep_their_sign_through_a_codec(pixels, dicom):
    signed = pixels.astype("i2") - 1500
    edit = encoded(uid.JPEGLSLossless, imagecodecs.jpegls_encode(signed.view("u2") & 0xFFF))
    assert_array_equal(read_radiograph(dicom(signed, edit=edit)).pixels, signed)


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ({"PixelSpacing": [0.2, 0.25], "ImagerPixelSpacing": [0.3, 0.3]}, ((0.2, 0.25), "PixelSpacing")),
        ({"PixelSpacing": [0, 0], "ImagerPixelSpacing": [0.3, 0.3]}, ((0.3, 0.3), "ImagerPixelSpacing")),
        ({"PixelSpacing": None}, (None, None)),
    ],
)
def test_spacing(pixels, dicom, tags, expected):
    radiograph = read_radiograph(dicom(pixels, **tags))
    assert (radiograph.spacing_mm, radiograph.spacing_source) == expected


@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_is_pillows(pixels, png, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    path = png((pixels[:40] >> 4).astype("u1"), "a.jpg", exif=exif)
    assert_array_equal(read_radiograph(path).pixels, ImageOps.exif_transpose(Image.open(path)))


def test_channels(png):
    from skimage.color import rgb2gray

    colour = np.random.default_rng(0).integers(0, 256, (9, 7, 3), dtype="u1")
    assert_array_equal(read_radiograph(png(colour), "green").pixels, colour[..., 1])
    assert read_radiograph(png(colour)).pixels == pytest.approx(255 * rgb2gray(colour), abs=1e-3)


def test_a_map_is_read_back_exactly_and_written_the_same_twice(tmp_path):
    values = np.random.default_rng(0).random((30, 3), dtype=np.float32)
    write_map(tmp_path / "a.tif", values)
    write_map(tmp_path / "b.tif", values)
    assert_array_equal(read_radiograph(tmp_path / "a.tif").pixels, values)
    assert (tmp_path / "a.tif").read_bytes() == (tmp_path / "b.tif").read_bytes()


def refusal(path):
    with pytest.raises(InputError) as caught:
        read_radiograph(path)
    assert str(caught.value).startswith(str(path)) and "\n" not in str(caught.value)
    return str(caught.value).removeprefix(str(path))


def test_stacks_and_other_kinds_are_refused(tmp_path, pixels, dicom):
    stack = np.stack([pixels] * 5)
    tifffile.imwrite(tmp_path / "a.tif", stack)
    nrrd.write(str(tmp_path / "a.nrrd"), stack)
    nibabel.save(nibabel.Nifti1Image(stack, np.eye(4)), tmp_path / "a.nii")
    dicom(stack)
    for path in tmp_path.iterdir():
        assert "one 2-D radiograph" in refusal(path)
    assert "MPEG2" in refusal(dicom(pixels, edit=encoded(uid.MPEG2MPML, b"film")))
    for content, cause in ((b"", "empty"), (b"id,image\n", "not an image"), (b"{}", "JSON")):
        (tmp_path / "a.png").write_bytes(content)
        assert cause in refusal(tmp_path / "a.png")
    assert "folder" in refusal(tmp_path)


def test_truncated_files_are_refused(tmp_path, pixels, png, dicom):
    for name in ("a.png", "a.tif"):
        png(pixels, name)
    for name in ("a.jpg", "a.gif", "a.bmp"):
        png(pixels.astype("u1"), name)
    dicom(pixels)
    jpeg = imagecodecs.jpeg8_encode(pixels, bitspersample=12)
    dicom(pixels, "jpeg.dcm", edit=encoded(uid.JPEGExtended12Bit, jpeg))
    nrrd.write(str(tmp_path / "a.nrrd"), pixels)
    nibabel.save(nibabel.Nifti1Image(pixels, np.eye(4)), tmp_path / "a.nii.gz")
    for path in tmp_path.iterdir():
        whole = path.read_bytes()
        for share in (0.01, 0.1, 0.5, 0.9):
            path.write_bytes(whole[: int(share * len(whole))])
            refusal(path)
    assert "truncated" in refusal(dicom(pixels, edit=encoded(uid.JPEGExtended12Bit, jpeg[:900])))


def test_a_huge_header_is_refused_before_memory_is_taken(tmp_path, pixels, png, dicom):
    small = Path(png(pixels)).read_bytes()
    header = b"IHDR" + struct.pack(">II", 100_000, 100_000) + small[24:29]
    (tmp_path / "film.png").write_bytes(
        small[:12] + header + struct.pack(">I", zlib.crc32(header)) + small[33:]
    )
    tifffile.imwrite(tmp_path / "a.tif", pixels)
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+") as tiff:
        tiff.pages.first.tags["ImageWidth"].overwrite(100_000)
        tiff.pages.first.tags["ImageLength"].overwrite(100_000)
    dicom(pixels, Rows=65535, Columns=65535)
    (tmp_path / "a.nrrd").write_text(
        "NRRD0004\ntype: uchar\ndimension: 2\nsizes: 100000 100000\nencoding: raw\n\n"
    )
    nifti = nibabel.Nifti2Header()
    nifti.set_data_shape((100_000, 100_000))
    (tmp_path / "a.nii").write_bytes(nifti.binaryblock + bytes(100))
    tracemalloc.start()
    messages = [refusal(path) for path in tmp_path.iterdir()]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert all("limit of 80,000,000 pixels" in message for message in messages), messages
    assert peak < 50e6


def test_unpacked_size_is_limited(tmp_path, pixels, dicom, monkeypatch):
    monkeypatch.setattr("aortaknn.io.guards.MAX_UNPACKED_BYTES", 5000)
    nrrd.write(str(tmp_path / "a.nrrd"), pixels)
    dicom(pixels, edit=encoded(uid.DeflatedExplicitVRLittleEndian, None))
    for path in tmp_path.iterdir():
        assert "5,000 unpacked bytes" in refusal(path)


def test_header_text_reaches_no_message_warning_or_log(pixels, dicom, caplog):
    path = Path(
        dicom(pixels, SpecificCharacterSet="ISO_IR 100", RescaleSlope="1.0000", PixelSpacing="2.0000")
    )
    clean = path.read_bytes()
    caplog.set_level(logging.DEBUG)
    said = []
    with warnings.catch_warnings(record=True, action="always") as warned:
        for field in (b"ISO_IR", b"1.0000", b"2.0000", b"MONOCH", b"8.1.2."):
            path.write_bytes(clean.replace(field, b"SECRET"))
            try:
                said.append(repr(read_radiograph(path)))
            except InputError as error:
                said.append("".join(traceback.format_exception(error)))
    assert sum("Traceback" in text for text in said) == 3
    assert "SECRET" not in f"{said} {[str(warning.message) for warning in warned]} {caplog.text}"


def test_the_wg04_radiographs(real_data):
    hip = read_radiograph(real_data / "dicom/RG2_JLSL.dcm")
    assert hip.spacing_mm == (0.2, 0.2) and not looks_inverted(hip.pixels, hip.spacing_mm)
    for name in ("J2KR", "JPLL", "RLE"):
        assert_array_equal(read_radiograph(real_data / f"dicom/RG2_{name}.dcm").pixels, hip.pixels)
    assert np.abs(read_radiograph(real_data / "dicom/RG2_JPLY.dcm").pixels - hip.pixels).mean() < 5
    chest, near = (read_radiograph(real_data / f"dicom/RG1_{name}.dcm") for name in ("J2KR", "JLSN"))
    assert np.abs(chest.pixels - near.pixels).max() <= 10
    spine, lung = chest.pixels[600:900, 850:950], chest.pixels[400:600, 500:650]
    assert spine.mean() > lung.mean() and chest.spacing_mm is None
    assert chest.valid is None  # its collimator tags are not in pixels, and would hide 98% of it
