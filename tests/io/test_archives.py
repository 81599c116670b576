import os
import zipfile
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk
from numpy.testing import assert_array_equal

from aortaknn._base import archives
from aortaknn._base.digests import checksums, fingerprint
from aortaknn._base.errors import InputError
from aortaknn.io import ReadOptions, SheetRow, read_radiograph
from aortaknn.io.raw import read_row
from aortaknn.io.sorting import sort_out, with_zipped


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(content := BytesIO(), "w", method) as archive:
        for name, member in members.items() if isinstance(members, dict) else members:
            archive.writestr(name, member)
    return content.getvalue()


@pytest.fixture
def listed(tmp_path):
    def listed(content, name="a.zip"):
        (tmp_path / name).write_bytes(content)
        files, refused = with_zipped([tmp_path / name])
        within = {path: path.relative_to(tmp_path).as_posix() for path in (*files, *refused)}
        return [within[path] for path in files], {within[path]: why.reason for path, why in refused.items()}

    return listed


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
@pytest.mark.parametrize("suffix", ["dcm", "bare", "png", "tif", "nii", "nii.gz", "nrrd"])
def test_a_zipped_image_is_read_as_it_is_unpacked(tmp_path, pixels, dicom, listed, suffix, method):
    path = tmp_path / f"film.{suffix}"
    if suffix in ("dcm", "bare"):
        path.write_bytes(Path(dicom(pixels)).read_bytes()[132 * (suffix == "bare") :])
    else:
        sitk.WriteImage(sitk.GetImageFromArray(pixels), path)
    inner = zipped({"é/film": path.read_bytes()}, method)
    assert listed(zipped({"disc/b.ZIP": inner}, method)) == (["a.zip/disc/b.ZIP/é/film"], {})
    member = tmp_path / "a.zip/disc/b.ZIP/é/film"
    assert_array_equal(read_radiograph(member).pixels, pixels)
    assert len(set(found := checksums([str(path), str(member)]).values())) == 1 and len(found) == 2
    assert not sort_out({member: tmp_path})


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_odd_names_stay_within_the_archive_and_apart(tmp_path, listed):
    names = ["../../up", "/root", "a\\b", "./c//d", "same", "same", "folder/", "__MACOSX/._same", ".hidden/x"]
    files, refused = listed(zipped((name, str(number)) for number, name in enumerate(names)))
    assert (
        files == [f"a.zip/{name}" for name in ("a/b", "c/d", "root", "same", "same~5", "up")] and not refused
    )
    contents = []
    for name in files:
        with archives.opened(tmp_path / name) as stream:
            contents.append(stream.read())
    assert b"".join(contents) == b"231450" and [path.name for path in tmp_path.iterdir()] == ["a.zip"]


def test_a_workbook_is_no_archive_and_one_without_a_suffix_is(listed):
    assert listed(zipped({"x": "1"}), "a.xlsx")[0] == ["a.xlsx"]
    assert listed(zipped({"x": "1"}), "1.2.840")[0] == ["1.2.840/x"]


def with_password(content):
    flagged, at = bytearray(content), -1
    while (at := content.find(b"PK\x01\x02", at + 1)) > 0:
        flagged[at + 8] |= 1
    return bytes(flagged)


@pytest.mark.parametrize(
    ("content", "name", "reason"),
    [
        (zipped({"x": "1"})[:-30], "a.zip", "truncated or damaged"),
        (b"", "a.zip", "truncated or damaged"),
        (zipped({}), "a.zip", "empty"),
        (with_password(zipped({"x": "1", "y": "2"})), "a.zip", "password"),
        (zipped({"x": "1"}, zipfile.ZIP_BZIP2), "a.zip/x", "another method"),
        (zipped({"b.zip": zipped({"c.zip": zipped({"d.zip": zipped({"x": ""})})})}), "d.zip", "limit of 3"),
        (zipped({"x": bytes(2001)}), "a.zip/x", "limit of 2,000 bytes"),
        (zipped({"b.zip": zipped(dict.fromkeys("abc", "")), "d": "", "e": ""}), "a.zip", "limit of 5 files"),
        (zipped(dict.fromkeys("abcde", bytes(1999))), "a.zip", "over 10 times its size"),
    ],
    ids=range(9),
)
def test_what_cannot_be_read_is_named_with_its_cause(listed, monkeypatch, content, name, reason):
    for limit, value in {"MAX_UNPACKED_BYTES": 2000, "MAX_FILES": 5, "MAX_SWELLING": 10}.items():
        monkeypatch.setattr(archives, limit, value)
    files, refused = listed(content)
    ((path, why),) = refused.items()
    assert not files and path.endswith(name) and reason in why


def test_damage_anywhere_gives_the_right_pixels_or_a_message(tmp_path, pixels, dicom, listed):
    whole, rng, refusals = zipped({"IM1": Path(dicom(pixels)).read_bytes()}), np.random.default_rng(0), 0
    for place in [*range(40), *range(-75, 0), *rng.integers(len(whole), size=20)]:
        damaged = bytearray(whole)
        damaged[place] ^= int(rng.integers(1, 256))
        files = [tmp_path / name for name in listed(bytes(damaged), f"{place}.zip")[0]]
        sort_out(dict.fromkeys(files, tmp_path))
        checksums(map(str, files))
        for path in files:
            try:
                assert_array_equal(read_radiograph(path).pixels, pixels)
            except InputError:
                refusals += 1
    assert refusals > 20


def test_a_changed_archive_is_read_anew_and_none_is_held_open(tmp_path, pixels, png, listed):
    member, states = tmp_path / "a.zip/film.png", []
    for image, more in ((pixels, {}), (pixels, {"other": "x"}), (pixels + 1, {})):
        listed(zipped({"film.png": Path(png(image)).read_bytes()} | more))
        assert_array_equal(read_radiograph(member).pixels, image)
        states.append(fingerprint([str(member)]))
    assert states[0] == states[1] != states[2]
    assert str(member.parent) not in map(os.path.realpath, Path("/proc/self/fd").glob("*"))
    with pytest.raises(InputError, match="no such file"):
        read_radiograph(member.with_name("absent"))


def test_a_picture_beside_its_archive_is_one_film(tmp_path, pixels, png, listed):
    listed(zipped({"film.png": Path(png(pixels)).read_bytes()}))
    files = dict.fromkeys([tmp_path / "a.zip/film.png", tmp_path / "film.png"], tmp_path)
    assert {path: why.same_as for path, why in sort_out(files).items()} == dict([tuple(files)])


def test_a_zipped_table_is_to_be_unpacked(tmp_path, pixels, png, listed):
    listed(zipped({"corners.csv": "vertebra,corner,x,y\n"}))
    with pytest.raises(InputError, match="only images are read within a zip archive"):
        read_row(SheetRow("a", png(pixels), landmarks=str(tmp_path / "a.zip/corners.csv")), ReadOptions())
