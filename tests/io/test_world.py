"""Masks and points that SimpleITK lays in the world are read in place, or refused."""

import json
from collections import Counter
from dataclasses import replace
from pathlib import Path

import nibabel
import nrrd
import numpy as np
import pytest
import SimpleITK as sitk
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from pydicom import uid
from scipy.spatial.transform import Rotation

from aortaknn._base.errors import InputError
from aortaknn.io import SheetRow, load_film, read_radiograph
from aortaknn.io.annotations import Target, read_annotation
from aortaknn.io.corner_names import NAMES
from aortaknn.io.landmarks import read_landmarks
from aortaknn.simulate import simulate_film

CLASSES = (
    uid.DigitalXRayImageStorageForPresentation,
    uid.ComputedRadiographyImageStorage,
    uid.XRayRadiofluoroscopicImageStorage,
    uid.SecondaryCaptureImageStorage,
    uid.MultiFrameGrayscaleWordSecondaryCaptureImageStorage,
)
SIZE_TAGS = ("PixelSpacing", "ImagerPixelSpacing", "NominalScannedPixelSpacing")
MASK = np.zeros((64, 64), dtype="u1")
MASK[5:20, 8:12] = MASK[17:20, 8:30] = 1
SPECKS = np.random.default_rng(0).random((70, 40)) < 0.3  # the calcium of every random film


def random_film(random, folder, dicom):
    """A film of about 200 × 160 mm in a random format, place and direction."""
    shape = (180, 180) if random.random() < 0.3 else tuple(random.integers(175, 200, 2).tolist())
    pixels = random.integers(0, 255, shape, dtype="u2") // 2
    pixels[20:90, 30:70][SPECKS] += 120
    origin = random.choice([0, 1, 0.01], p=[0.2, 0.2, 0.6]) * random.integers(-30_000, 30_000, 3) % 300
    turns = Rotation.create_group("O").as_matrix().round()
    axes = [np.eye(3), random.choice(turns), Rotation.random(random_state=random).as_matrix()][
        random.integers(3)
    ]

    def size():
        return np.resize(random.uniform(0.7, 0.99, random.integers(1, 3)).round(3), 2).tolist()

    kind = random.choice(["dcm", "dcm", "dcm", "nii.gz", "nrrd", "png", "tif"])
    if kind == "dcm":
        tags = {tag: size() for tag in SIZE_TAGS if random.random() < 0.6}
        if random.random() < 0.8:
            tags["ImagePositionPatient"] = origin.round(2).tolist()
        if random.random() < 0.8:
            tags["ImageOrientationPatient"] = axes.T[:2].ravel().round(8).tolist()
        sop_class = random.choice(CLASSES)
        return dicom(pixels, edit=lambda dataset: setattr(dataset, "SOPClassUID", str(sop_class)), **tags)
    image = sitk.GetImageFromArray(pixels[None])
    image.SetSpacing([*size(), 1])
    image.SetOrigin(origin.tolist())
    image.SetDirection((axes * random.choice([-1, 1], 3)).ravel().tolist())
    sitk.WriteImage(image if kind[0] == "n" else in_own_plane(image), path := str(folder / f"film.{kind}"))
    return path


def in_own_plane(image):
    flat = sitk.GetImageFromArray(sitk.GetArrayFromImage(image)[0])
    flat.SetSpacing(image.GetSpacing()[:2])
    return flat


def as_itk_sees_it(path):
    image = sitk.ReadImage(path)
    return image if image.GetDimension() == 3 else sitk.JoinSeries(image)


def random_mask(random, image):
    """The true pixels, a mask of them as ITK may store it, and whether it may be refused."""
    truth = np.zeros(image.GetSize()[::-1], dtype="u1")
    truth[0, 20:90, 30:70] = SPECKS
    mask = sitk.GetImageFromArray(truth)
    mask.CopyInformation(image)
    change = random.choice(
        ["none", "typed size", "crop", "pad", "resample", "move"], p=[0.3, 0.2, 0.2, 0.1, 0.1, 0.1]
    )
    if change == "typed size":
        mask.SetSpacing([0.31, 0.27, 1])
    left, top = random.integers(1, 20, 2).tolist() if change == "crop" else (0, 0)
    if change == "crop":
        mask = mask[left:75, top:95]
    if change == "pad":
        mask = sitk.ConstantPad(mask, [3, 5, 0], [2, 0, 0])
    if change == "resample":
        mask = sitk.Expand(mask, [2, 2, 1], sitk.sitkNearestNeighbor)
    if change == "move":
        mask.SetOrigin(mask.TransformIndexToPhysicalPoint([7, -3, 0]))
    mask = sitk.Flip(mask, (random.random(3) < 0.4).tolist())
    mask = sitk.PermuteAxes(mask, [[0, 1, 2], [1, 0, 2], [2, 0, 1]][random.integers(3)])
    if change in ("none", "typed size", "crop") and random.random() < 0.5:  # as NRRD, Slicer's segmentation
        mask["Segment0_Name"], mask["Segmentation_ReferenceImageExtentOffset"] = "calcium", f"{left} {top} 0"
    return truth[0], mask, change


def write_points(path, positions, system="LPS"):
    positions = (np.reshape(positions, (-1, 3)) * ([-1, -1, 1] if system == "RAS" else 1)).tolist()
    points = list(zip(NAMES, positions, strict=True))
    if path.suffix == ".fcsv":
        head = f"# Markups fiducial file version = 4.10\n# CoordinateSystem = {system.replace('RAS', '0')}\n"
        path.write_text(
            head + "".join(f"n,{x},{y},{z},0,0,0,1,1,1,0,{name},,\n" for name, (x, y, z) in points)
        )
    else:
        listed = [{"label": name, "position": position} for name, position in points]
        path.write_text(json.dumps({"markups": [{"coordinateSystem": system, "controlPoints": listed}]}))
    return path


@pytest.mark.parametrize("trials", [60, pytest.param(1000, marks=pytest.mark.slow)])
def test_what_simpleitk_writes_is_read_in_place_or_refused(tmp_path, dicom, corners, trials):
    sitk.ProcessObject.SetGlobalWarningDisplay(False)
    random, outcomes = np.random.default_rng(trials), Counter()
    for _ in range(trials):
        path = random_film(random, tmp_path, dicom)
        image, radiograph = as_itk_sees_it(path), read_radiograph(path)

        places = [image.TransformContinuousIndexToPhysicalPoint([*at, 0]) for at in corners.reshape(-1, 2)]
        name, system = random.choice(["p.fcsv", "p.mrk.json"]), random.choice(["LPS", "RAS"])
        points = write_points(tmp_path / name, places, str(system))
        assert_allclose(read_landmarks(points, radiograph, radiograph.spacing_mm)[0], corners, atol=0.01)

        truth, mask, change = random_mask(random, image)
        sitk.WriteImage(mask, stored := tmp_path / f"mask.{random.choice(['nii', 'nii.gz', 'nrrd'])}")
        try:
            found, warnings = read_annotation(stored, Target.of(radiograph))
        except InputError as error:
            assert change in ("resample", "move") and ("its size" in str(error) or "elsewhere" in str(error))
            outcomes["refused"] += 1
        else:
            assert_array_equal(found, truth, change)
            assert change != "resample" and not warnings
            outcomes["in place"] += 1
    assert outcomes["in place"] > 0.6 * trials and outcomes["refused"]


def read(path, image):
    return read_annotation(Path(path), Target.of(read_radiograph(image)))


def calcified(pixels, mask=MASK):
    return pixels + 1000 * mask.astype("u2")


def nifti(path, mask, affine):
    nibabel.save(nibabel.Nifti1Image(mask.T[..., None], affine), path)
    return path


@pytest.mark.parametrize(
    ("tags", "affine", "is_in_doubt"),
    [
        ({"PixelSpacing": [0.5, 0.5]}, None, True),  # as dcm2niix writes it of a film without a position
        ({"PixelSpacing": [0.5, 0.5]}, np.diag([-0.5, -0.5, 1, 1]), True),  # and ITK-SNAP then saves it
        ({"ImagerPixelSpacing": [0.5, 0.5]}, np.diag([-1, -1, 1, 1]), True),
        ({"ImagerPixelSpacing": [0.5, 0.5]}, np.eye(4), True),
        ({"ImagerPixelSpacing": [0.5, 0.5]}, np.diag([-0.5, -0.5, 1, 1]), False),  # only ITK takes that size
        ({"ImagePositionPatient": [0, 0, 0]}, np.diag([-1, -1, 1, 1]), False),  # dcm2niix would show its flip
    ],
)
def test_a_flip_that_no_header_shows_is_found_on_the_film(tmp_path, pixels, dicom, tags, affine, is_in_doubt):
    image = dicom(calcified(pixels), **tags)
    for stored in (MASK, MASK[::-1]):
        found, warnings = read(nifti(tmp_path / "mask.nii", stored, affine), image)
        assert_array_equal(found, MASK if is_in_doubt else stored)
        assert not warnings


@pytest.mark.parametrize("shown", [0 * MASK, MASK | MASK[::-1]], ids=["neither way", "both ways"])
def test_a_flip_that_the_film_does_not_show_is_refused_if_it_matters(tmp_path, pixels, dicom, shown):
    image = dicom(calcified(pixels, shown), PixelSpacing=[0.5, 0.5])
    with pytest.raises(InputError, match=r"mask\.nii.*dcm2niix.*Save it as PNG"):
        read(nifti(tmp_path / "mask.nii", MASK, None), image)
    for mask in (0 * MASK, MASK | MASK[::-1]):
        assert_array_equal(read(nifti(tmp_path / "mask.nii", mask, None), image)[0], mask)


@pytest.mark.parametrize("step", [1, -1], ids=["as shown", "upward"])
@pytest.mark.parametrize("evidence", ["corners", "region", "calcium"])
def test_a_rows_other_files_show_which_way_up(tmp_path, dicom, png, corners, landmark_text, evidence, step):
    pixels = np.random.default_rng(0).integers(0, 600, (300, 160), dtype="u2")
    mask, region = np.zeros((2, *pixels.shape), "u1")
    mask[30:60, 50:53] = region[20:160, 30:60] = 1
    (tmp_path / "corners.csv").write_text(landmark_text(corners))
    row = SheetRow(
        "a",
        dicom(calcified(pixels, mask) if evidence == "calcium" else pixels, PixelSpacing=[1, 1]),
        mask=str(nifti(tmp_path / "mask.nii", mask[::step], None)),
        region=png(region) if evidence == "region" else str(nifti(tmp_path / "r.nii", region[::step], None)),
        landmarks=str(tmp_path / "corners.csv") if evidence == "corners" else None,
    )
    film = load_film(row)
    assert_array_equal(film.mask, mask)
    assert_array_equal(film.region, region)
    if evidence == "calcium":
        with pytest.raises(InputError, match=r"region .*r\.nii.*which way up"):
            load_film(replace(row, mask=None))


def test_a_scripts_mask_of_a_placed_image_is_turned_to_fit(tmp_path, pixels):
    image = nifti(tmp_path / "film.nii", calcified(pixels), nibabel.affines.from_matvec(np.eye(3), [5, 7, 0]))
    assert_array_equal(read(nifti(tmp_path / "mask.nii", MASK[::-1], np.eye(4)), image)[0], MASK)


@pytest.mark.parametrize(
    "affine",
    [
        [[-0.3, 0, 0, -1], [0, 0.2, 0, -9.8], [0, 0, 1, 3], [0, 0, 0, 1]],
        [[0, 0, 1, -1], [-0.3, 0, 0, -2], [0, 0.2, 0, -4.8], [0, 0, 0, 1]],
    ],
)
@pytest.mark.parametrize("step", [1, -1], ids=["of the original", "of the conversion"])
def test_a_converted_films_mask_fits_either_png(tmp_path, pixels, png, affine, step):
    path = nifti(tmp_path / "mask.nii", MASK[::-1], np.array(affine))
    found, warnings = read(path, png(calcified(pixels)[::step]))
    assert_array_equal(found, MASK[::step])
    assert not warnings


def test_a_smaller_mask_without_a_place_is_not_taken_for_a_crop(tmp_path, pixels, png, dicom):
    for image in (png(pixels), dicom(pixels, ImagePositionPatient=[-4, -4, 0])):
        for affine in (np.eye(4), np.diag([-1, -1, 1, 1])):
            with pytest.raises(InputError, match="its size is 40 × 40"):
                read(nifti(tmp_path / "mask.nii", MASK[:40, :40], affine), image)


@pytest.mark.parametrize("top", [0, 40])
def test_a_cropped_segmentation_of_a_converted_film(tmp_path, pixels, dicom, top):
    image = dicom(pixels, PixelSpacing=[0.5, 0.5], ImagePositionPatient=[0, 0, 0])
    header = {
        "space": "right-anterior-superior",
        "space directions": np.diag([-0.5, 0.5, 1]),
        "space origin": [0, -0.5 * (63 - top), 0],
        "Segment0_Name": "calcium",
        "Segmentation_ReferenceImageExtentOffset": f"0 {top} 0",
    }
    nrrd.write(path := str(tmp_path / "a.seg.nrrd"), MASK[::-1][top:60, :35].T[..., None], header)
    found, warnings = read(path, image)
    assert_array_equal(found, MASK)
    assert not warnings


def test_nifti_is_read_by_its_content(tmp_path, pixels, png):
    for version in (nibabel.Nifti1Image, nibabel.Nifti2Image):
        for name, misnomer in (
            ("a.nii", "a"),
            ("a.nii.gz", "a"),
            ("a.nii.gz", "b.nii"),
            ("a.nii", "b.nii.gz"),
        ):
            nibabel.save(version(MASK.T, np.eye(4)), tmp_path / name)
            path = (tmp_path / name).replace(tmp_path / misnomer)
            assert_array_equal(read(path, png(pixels))[0], MASK)
            assert_array_equal(read_radiograph(path).pixels, MASK)


def test_pictures_lie_as_itk_lays_them(tmp_path, pixels, png):
    grey = (pixels[:40] >> 4).astype("u1")
    paths = [png(grey, f"film.{suffix}", dpi=(96, 127)) for suffix in ("png", "jpg", "tif", "bmp")]
    tifffile.imwrite(tmp_path / "cm.tif", grey, resolution=(50, 40), resolutionunit="CENTIMETER")
    for path in (*paths, str(tmp_path / "cm.tif")):
        assert_allclose(
            read_radiograph(path).grid.pixel_mm, sitk.ReadImage(path).GetSpacing()[::-1], rtol=1e-6
        )
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[274] = orientation
        image = sitk.ReadImage(path := png(grey, "turned.jpg", exif=exif, dpi=(96, 127)))
        sitk.WriteImage(image > 100, tmp_path / "mask.nrrd")
        assert_array_equal(read(tmp_path / "mask.nrrd", path)[0], read_radiograph(path).pixels > 100)


@pytest.mark.parametrize("is_retyped", [True, False])
@pytest.mark.parametrize("error", [0.85, 1.2])
def test_the_film_shows_whether_a_corrected_size_was_typed_into_slicer(tmp_path, dicom, error, is_retyped):
    film = simulate_film(1, 0).film
    right = film.spacing_mm[0]
    wrong = round(error * right, 4)
    radiograph = read_radiograph(dicom(film.pixels.astype("u2"), ImagerPixelSpacing=[wrong, wrong]))
    places = np.dstack([film.landmarks * (right if is_retyped else wrong), np.zeros((4, 4))])
    found, (warning,) = read_landmarks(write_points(tmp_path / "p.json", places), radiograph, film.spacing_mm)
    assert_allclose(found, film.landmarks)
    assert f"{right:g} mm" in warning and f"{wrong:g} mm" in warning


def test_points_off_the_films_plane_are_refused(tmp_path, dicom, corners):
    pixels, places = np.zeros((200, 160), "u2"), np.dstack([corners, np.zeros((4, 4))])
    for tags, cause in (
        ({"ImageOrientationPatient": [0, 1, 0, 0, 0, -1]}, "do not lie in the image's plane"),
        ({"ImagePositionPatient": [0, 0, 80]}, "80 mm off"),
    ):
        with pytest.raises(InputError, match=cause):
            read_landmarks(
                write_points(tmp_path / "p.json", places), read_radiograph(dicom(pixels, **tags)), None
            )


@pytest.mark.parametrize(("depth", "is_warned_of"), [(80, False), (280, True), (0, False)])
def test_a_mask_off_the_films_plane_is_warned_of(tmp_path, pixels, dicom, depth, is_warned_of):
    mask = sitk.GetImageFromArray(MASK[None])
    mask.SetOrigin([5, 7, depth])  # 0 is also what a file of two dimensions gives
    sitk.WriteImage(mask, path := tmp_path / "mask.nrrd")
    found, warnings = read(path, dicom(pixels, ImagePositionPatient=[5, 7, 80]))
    assert_array_equal(found, MASK)
    assert ["200 mm off" in warning for warning in warnings] == [True] * is_warned_of
