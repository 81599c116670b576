import base64
import json
from pathlib import Path

import highdicom
import nibabel
import nrrd
import numpy as np
import pydicom
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_array_equal
from PIL import Image
from pycocotools import mask as coco_mask
from pydicom.sr.coding import Code
from roifile import ROI_SUBTYPE, ROI_TYPE, ImagejRoi, roiwrite
from skimage.measure import points_in_poly

from aortaknn._base.errors import InputError
from aortaknn.io.annotations import Target, read_annotation
from aortaknn.io.annotations.coco import unpack_counts
from aortaknn.io.annotations.labels import runs
from aortaknn.io.polygons import fill_rings

# An L with a hole, on a square image: no flip or transposition leaves it unchanged.
OUTER = [[5, 10], [25, 10], [25, 40], [50, 40], [50, 55], [5, 55]]
HOLE = [[10, 15], [18, 15], [18, 30], [10, 30]]
MASK = np.zeros((64, 64), dtype=bool)
MASK[10:55, 5:25] = MASK[40:55, 5:50] = True
MASK[15:30, 10:18] = False
BYTES = MASK.astype("u1")
OTHER = np.zeros_like(MASK)
OTHER[2:6, 40:60] = True
OTHER_RING = [[40, 2], [60, 2], [60, 6], [40, 6]]
Y, X = np.mgrid[:64, :64] + 0.5


def read(path, label=None, image="images/film.dcm", uid=None):
    return read_annotation(Path(path), Target(MASK.shape, image, uid), label)


def assert_mask(path, label=None, expected=MASK, **target):
    pixels, warnings = read(path, label, **target)
    assert_array_equal(pixels, expected, str(path))
    assert not warnings


def assert_needs_a_label(path, calcium="Calcium", other="aorta", **target):
    with pytest.raises(InputError, match=r"several labels.*calcium_label"):
        read(path, **target)
    assert_mask(path, calcium, **target)
    assert_mask(path, other, OTHER, **target)


@pytest.fixture
def saved(tmp_path):
    def write(content, name="mask.json"):
        (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content))
        return tmp_path / name

    return write


def with_palette(indices, palette):
    image = Image.fromarray(indices)
    image.putpalette(palette)
    return image


def test_mask_images(tmp_path, png):
    zeros, full = BYTES * 0, BYTES * 255
    forms = {
        "ones": BYTES,
        "full": full,
        "bits": MASK,
        "palette": with_palette(BYTES, [0, 0, 0, 128, 0, 0]),
        "black last": with_palette(1 - BYTES, [255, 255, 255, 0, 0, 0]),
        "viridis": with_palette(BYTES, [68, 1, 84, 253, 231, 36]),
        "inverting table": with_palette(BYTES, [255, 255, 255, 0, 0, 0]),
        "red": np.dstack([full, zeros, zeros]),
    }
    for name, form in forms.items():
        for suffix in ("png", "tif", "gif", "bmp"):
            png(form, f"{name}.{suffix}")
    png(np.dstack([zeros, zeros, zeros, full]), "black on transparency.png")
    png(np.dstack([zeros + 255, zeros, zeros, BYTES * 100]), "translucent.png")
    png(np.dstack([full, full, full, zeros + 255]), "opaque.png")
    png(with_palette(BYTES, [9, 99, 9, 0, 0, 0]), "transparent index.gif", transparency=0)
    png(BYTES.astype("u2") * 65535, "deep.png")
    tifffile.imwrite(tmp_path / "bool.tif", MASK)
    tifffile.imwrite(tmp_path / "white is zero.tif", 255 - full, photometric="miniswhite")
    nibabel.save(nibabel.Nifti1Image(BYTES.T[..., None], np.diag([-1, -1, 1, 1])), tmp_path / "a.nii.gz")
    nrrd.write(str(tmp_path / "a.nrrd"), BYTES.T[..., None].astype(float))
    for path in tmp_path.iterdir():
        assert_mask(path)


def test_a_jpeg_mask_is_cut_at_half_range_with_a_warning(png):
    pixels, warnings = read(png(BYTES * 255, "a.jpg", quality=60))
    assert_array_equal(pixels, MASK)
    assert "JPEG" in warnings[0]


def test_labels_in_images(png):
    assert_needs_a_label(png(BYTES * 2 + OTHER), "2", "1")
    assert_needs_a_label(png(np.dstack([MASK, OTHER, MASK & OTHER]).astype("u1") * 255), "#FF0000", "#00ff00")
    assert_mask(png(BYTES * 2 + OTHER), "*", MASK | OTHER)
    assert_mask(png(BYTES * 255), "calcium")
    pixels, warnings = read(png(OTHER.astype("u1")), "2")
    assert not pixels.any() and "counts as empty" in warnings[0]
    with pytest.raises(InputError, match="no label 'calcium'"):
        read(png(BYTES * 2 + OTHER), "calcium")
    with pytest.raises(InputError, match="is a picture"):
        read(png((X + Y).astype("u1")))
    with pytest.raises(InputError, match=r"60 × 64.*64 × 64"):
        read(png(BYTES[:60]))


def test_slicer_segmentations_are_placed_by_their_origin(tmp_path):
    path = str(tmp_path / "a.seg.nrrd")
    header = {
        "kinds": ["list", "domain", "domain", "domain"],
        "Segmentation_ReferenceImageExtentOffset": "5 2 0",
        "Segmentation_ConversionParameters": f"Reference image geometry|{'0;' * 16}0;63;0;63;0;0;|Text&",
    }
    for index, name in enumerate(("calcium", "aorta")):
        header |= {
            f"Segment{index}_Name": name,
            f"Segment{index}_Layer": index,
            f"Segment{index}_LabelValue": 1,
        }
    layers = np.stack([MASK, OTHER])[:, 2:55, 5:60].transpose(0, 2, 1)[..., None].astype("u1")
    nrrd.write(path, layers, dict(header))
    assert_needs_a_label(path)
    Path(path).write_bytes(Path(path).read_bytes().replace(b"aorta", "Gefäß".encode()))
    assert_mask(path, "Gefäß", OTHER)
    nrrd.write(path, layers, header | {"Segmentation_ReferenceImageExtentOffset": "25 2 0"})
    with pytest.raises(InputError, match="does not fit"):
        read(path, "calcium")
    nrrd.write(path, layers[0])
    with pytest.raises(InputError, match=r"53 × 55.*64 × 64"):
        read(path)


def composite(path, name=""):
    steps = np.array(path, dtype="f4")
    return ImagejRoi(roitype=ROI_TYPE.RECT, name=name, shape_roi_size=len(steps), multi_coordinates=steps)


def test_imagej(tmp_path):
    def ring(points):
        return [number for at, point in enumerate(points) for number in (min(at, 1), *point)] + [4]

    def written(rois, name="a.roi"):
        roiwrite(tmp_path / name, rois, mode="w")
        return tmp_path / name

    assert_mask(written(composite(ring(OUTER) + ring(HOLE))))
    box = ImagejRoi(roitype=ROI_TYPE.RECT, left=40, top=2, right=60, bottom=6, name="aorta")
    assert_needs_a_label(written([composite(ring(OUTER) + ring(HOLE), "calcium-1"), box], "a.zip"))
    unnamed = [composite(ring(OUTER) + ring(HOLE), "0032-0027"), ImagejRoi.frompoints(OTHER_RING)]
    assert_mask(written(unnamed, "a.zip"), expected=MASK | OTHER)
    oval = ImagejRoi(roitype=ROI_TYPE.OVAL, left=10, top=20, right=40, bottom=30)
    assert_mask(written(oval), expected=np.hypot((X - 25) / 15, (Y - 25) / 5) < 1)
    parabola = composite([0, 0, 0, 2, 20, 40, 40, 0, 4])
    assert (read(written(parabola))[0] != (Y < 2 * X * (1 - X / 40))).sum() <= 2
    with pytest.raises(InputError, match="'line'"):
        read(written(ImagejRoi(roitype=ROI_TYPE.LINE, x2=9, y2=9)))


def test_labelme(saved, png):
    def document(*shapes):
        listed = [{"label": label, "shape_type": kind, "points": points} for label, kind, points in shapes]
        return {"imagePath": "..\\film.png", "imageHeight": 64, "imageWidth": 64, "shapes": listed}

    drawn = document(
        ("calcium", "polygon", OUTER),
        ("_background_", "polygon", HOLE),
        ("aorta", "rectangle", [[60, 6], [40, 2]]),
        ("L1 anterior_superior", "point", [[3, 3]]),
    )
    assert_needs_a_label(saved(drawn))
    with pytest.raises(InputError, match="no label 'calcuim'"):
        read(saved(drawn), "calcuim")
    assert "another image" in read(saved(drawn), "calcium", image="other.png")[1][0]
    assert_mask(saved(document(("a", "circle", [[30, 20], [33, 24]]))), expected=np.hypot(X - 30, Y - 20) < 5)
    painted = document(("calcium", "mask", [[5, 10], [49, 54]]))
    painted["shapes"][0]["mask"] = base64.b64encode(Path(png(BYTES[10:55, 5:50])).read_bytes()).decode()
    assert_mask(saved(painted))
    with pytest.raises(InputError, match="'linestrip'"):
        read(saved(document(("calcium", "linestrip", OUTER))))


def test_coco(saved):
    packed = coco_mask.encode(np.asfortranarray(BYTES))
    plain = np.diff(np.flatnonzero(np.diff(MASK.T.ravel())) + 1, prepend=0, append=MASK.size).tolist()
    for segmentation in (
        {"size": [64, 64], "counts": packed["counts"].decode()},
        {"size": [64, 64], "counts": plain},
        [np.ravel(HOLE).tolist(), np.ravel(OUTER).tolist()],
    ):
        other = [np.ravel(OTHER_RING).tolist()]
        path = saved(
            {
                "images": [{"id": 1, "file_name": "film2.png"}, {"id": 2, "file_name": "x/film.png"}],
                "categories": [{"id": 1, "name": "calcium"}, {"id": 2, "name": "aorta"}],
                "annotations": [
                    {"image_id": 2, "category_id": 1, "segmentation": segmentation},
                    {"image_id": 2, "category_id": 2, "segmentation": other},
                    {"image_id": 1, "category_id": 2, "segmentation": other},
                ],
            }
        )
        assert_needs_a_label(path)
    assert_mask(path, "calcium", MASK & False, image="film2.dcm")
    with pytest.raises(InputError, match="several labels"):
        read(path, image="film2.dcm")
    with pytest.raises(InputError, match=r"no image named 'film3\.dcm'"):
        read(path, image="film3.dcm")


def test_cvat(saved):
    def document(shapes):
        images = f'<image name="film2.png"/><image name="film.png" width="64" height="64">{shapes}</image>'
        return saved(f'<?xml version="1.0"?><annotations>{images}</annotations>', "annotations.xml")

    def polygon(label, ring, order):
        return (
            f'<polygon label="{label}" z_order="{order}" points="{";".join(f"{x},{y}" for x, y in ring)}"/>'
        )

    box = '<box label="aorta" xtl="48" ytl="-6" xbr="52" ybr="14" rotation="90"/>'
    assert_needs_a_label(document(polygon("background", HOLE, 1) + polygon("calcium", OUTER, 0) + box))
    crop = MASK[10:55, 5:50].ravel()
    counts = np.diff(np.flatnonzero(np.diff(crop, prepend=False)), prepend=0, append=crop.size)
    rle = ", ".join(map(str, counts))
    assert_mask(document(f'<mask label="calcium" rle="{rle}" left="5" top="10" width="45" height="45"/>'))
    tilted = read(document('<ellipse label="a" cx="32" cy="32" rx="20" ry="3" rotation="45"/>'))[0]
    assert tilted[42, 42] and not tilted[22, 42]


def test_qupath_geojson(saved):
    geometries = {
        "calcium": {"type": "Polygon", "coordinates": [OUTER + OUTER[:1], HOLE + HOLE[:1]]},
        "aorta": {"type": "MultiPolygon", "coordinates": [[OTHER_RING]]},
    }
    features = [
        {"type": "Feature", "geometry": geometry, "properties": {"classification": {"name": name}}}
        for name, geometry in geometries.items()
    ]
    assert_needs_a_label(saved({"type": "FeatureCollection", "features": features}))
    assert_needs_a_label(saved(features))
    assert_mask(saved(features[0]))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", ["BINARY", "FRACTIONAL", "LABELMAP"])
def test_dicom_seg(tmp_path, pixels, dicom, kind):
    source = pydicom.dcmread(dicom(pixels, PatientOrientation=["A", "F"]))
    code = Code("85756007", "SCT", "Tissue")
    segments = [
        highdicom.seg.SegmentDescription(number, name, code, code, "MANUAL")
        for number, name in enumerate(("calcium", "aorta"), 1)
    ]
    path, planes = tmp_path / "seg.dcm", np.dstack([MASK, OTHER])[None].astype("u1")
    equipment = "maker", "model", "1", "1"
    highdicom.seg.Segmentation([source], planes, kind, segments, "1.2", 1, "1.3", 1, *equipment).save_as(path)
    assert_needs_a_label(path, uid=source.SOPInstanceUID)
    with pytest.raises(InputError, match="another image"):
        read(path, "calcium", uid="1.2.3")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"shapes": [', "truncated"),
        ('{"a": 1}', "not labelme"),
        ('{"type": "Polygon", "coordinates": [[[70, 0], [80, 0], [80, 9]]]}', "outside the image"),
        ("<annotations><image", "truncated"),
        ("x,y\n", "not an annotation"),
        ('{"shapes": [{"label": "a", "points": [[0, 0], [NaN, 1], [5, 5]]}]}', "not a number"),
        pytest.param("[" + "0," * 5_000_001, "limit of 5,000,000 values", id="too many values"),
    ],
)
def test_bad_files_get_one_line(saved, content, cause):
    with pytest.raises(InputError, match=rf"^[^\n]*mask\.json: [^\n]*{cause}[^\n]*$"):
        read(saved(content))


@given(st.integers(0, 2**32), st.integers(3, 12))
def test_polygons_agree_with_a_point_in_polygon_test(seed, corners):
    ring = np.random.default_rng(seed).uniform(-20, 84, (corners, 2))
    expected = points_in_poly(np.c_[X.ravel(), Y.ravel()], ring).reshape(64, 64)
    assert_array_equal(fill_rings([ring], (64, 64)), expected)


@given(arrays(bool, st.tuples(st.integers(1, 60), st.integers(1, 60))))
def test_run_lengths_undo_pycocotools(mask):
    text = coco_mask.encode(np.asfortranarray(mask, dtype="u1"))["counts"].decode()
    assert_array_equal(runs(unpack_counts(text), mask.shape[::-1]).T, mask)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("shape", [(5, 7), (9, 11), (13, 6), (3, 3)])
def test_binary_seg_frames_that_start_within_a_byte(tmp_path, dicom, shape):
    source = pydicom.dcmread(dicom(np.zeros(shape, "u2")))
    code, planes = Code("85756007", "SCT", "Tissue"), np.random.default_rng(0).random((1, *shape, 9)) < 0.6
    segments = [highdicom.seg.SegmentDescription(at, f"s{at}", code, code, "MANUAL") for at in range(1, 10)]
    equipment = "maker", "model", "1", "1"
    written = highdicom.seg.Segmentation([source], planes, "BINARY", segments, "1.2", 1, "1.3", 1, *equipment)
    written.save_as(path := tmp_path / "seg.dcm")
    for at in range(9):
        found = read_annotation(path, Target(shape, "film.dcm", source.SOPInstanceUID), f"s{at + 1}")[0]
        assert_array_equal(found, planes[0, ..., at])


def test_only_a_rectangle_has_rounded_corners(tmp_path):
    roi = ImagejRoi.frompoints(np.array(OTHER_RING))
    roi.subtype, roi.rounded_rect_arc_size = ROI_SUBTYPE.ROTATED_RECT, 4  # there, its width
    roiwrite(tmp_path / "a.roi", roi)
    assert_mask(tmp_path / "a.roi", expected=OTHER)
    roiwrite(tmp_path / "a.roi", ImagejRoi(roitype=ROI_TYPE.RECT, right=9, bottom=9, rounded_rect_arc_size=4))
    with pytest.raises(InputError, match="rounded rectangle"):
        read(tmp_path / "a.roi")
