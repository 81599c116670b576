"""Every format that names its image is checked alike, for masks and for landmarks."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

from aortaknn._base.errors import InputError
from aortaknn.io import SheetRow, load_film
from aortaknn.io.corner_names import NAMES

BOX = [[40, 50], [44, 50], [44, 60], [40, 60]]


def labelme(name, points, extra=()):
    shapes = [{"label": label, "shape_type": "point", "points": [at]} for label, at in points]
    shapes += [{"label": "calcium", "points": BOX}, *extra]
    return json.dumps({"imagePath": name, "imageHeight": 200, "imageWidth": 160, "shapes": shapes})


def cvat(name, points, extra=""):
    marks = "".join(f'<points label="{label}" points="{x},{y}"/>' for label, (x, y) in points)
    box = '<box label="calcium" xtl="40" ytl="50" xbr="44" ybr="60"/>'
    image = f'<image name="{name}" height="200" width="160">{marks}{box}{extra}</image>'
    return f"<annotations>{image}</annotations>"


def coco(name, points, box=(40, 50, 4, 10), **attributes):
    keypoints = [number for _, at in points for number in (*at, 2)]
    annotations = [
        {"image_id": 1, "category_id": 1, "segmentation": [], "bbox": box, "attributes": attributes},
        {"image_id": 1, "category_id": 2, "segmentation": [], "bbox": [0, 0, 99, 99], "keypoints": keypoints},
    ]
    spine = {"id": 2, "name": "spine", "keypoints": [label for label, _ in points]}
    images = [{"id": 1, "file_name": name, "height": 200, "width": 160}]
    return json.dumps(
        {"images": images, "annotations": annotations, "categories": [{"id": 1, "name": "calcium"}, spine]}
    )


@pytest.fixture
def points(corners):
    return list(zip(NAMES, (corners.reshape(-1, 2) + 0.5).tolist(), strict=True))


@pytest.fixture
def load(tmp_path):
    """Loads the first of these images, which all differ, with an annotation in some columns."""

    def load(text, *images, columns=("mask", "landmarks"), place="drawn"):
        for seed, image in enumerate(images or ["film.png"]):
            (tmp_path / image).parent.mkdir(parents=True, exist_ok=True)
            pixels = np.random.default_rng(seed).integers(9, 99, (200, 160), dtype="u1")
            Image.fromarray(pixels).save(tmp_path / image, "PNG")
        (tmp_path / place).write_text(text)
        files = dict.fromkeys(columns, str(tmp_path / place))
        return load_film(
            SheetRow("a", str(tmp_path / [*images, "film.png"][0]), spacing_mm=(0.8, 0.8), **files)
        )

    return load


@pytest.mark.parametrize("tool", [labelme, cvat, coco])
@pytest.mark.parametrize(
    ("name", "images"),
    [
        ("P1/IM1.png", ["films/P1/IM1.png", "films/P2/IM1.png"]),
        ("C:\\\\study\\\\p01\\\\IM1.png", ["P1/IM1.dcm"]),
        ("IM1.png", ["P1/IM1.png"]),
        ("P1/lateral/IM1.png", ["P1/IM1.png"]),
        ("P1/IM1.png", ["P1/visit/IM1.png"]),
        ("task/IM1.png", ["films/IM1.dcm", "task/IM1.png"]),
        ("P1/png/IM1.png", ["P1/raw/IM1.png", "P1/png/IM1.png"]),
        ("P1/png_8bit/IM1.png", ["P1/png_16bit/IM1.png"]),
        ("P1/png_8/IM1.png", ["P1/png_16/IM1.png"]),
        ("P01/visit1/IM1.png", ["P1/IM1.png"]),
        ("images/IM1.png", ["films/IM1.png", "images/IM1.png"]),
        ("my-film-2_png.rf.0123456789abcdef0123456789abcdef.jpg", ["7/my film.2.dcm"]),
        ("/data/upload/3/0a1b2c3d-my_film.png", ["7/my film.png"]),
        ("images/0a1b2c3d__film.png", ["film.png"]),
        ("images/0a1b2c3d-oneil2.png", ["o'neil(2).png"]),
        ("images/0a1b2c3d__my%20film.png", ["my film.png"]),
        ("film.rf.0123456789abcdef0123456789abcdef.jpg", ["film.png"]),
        ("film_png_jpg.rf.0123456789abcdef0123456789abcdef.jpg", ["film.png"]),
    ],
)
def test_the_same_film_under_another_path(load, points, corners, tool, name, images):
    film = load(tool(name, points), *images)
    assert film.mask.sum() == film.mask[50:60, 40:44].sum() == 40 and not film.warnings
    assert_allclose(film.landmarks, corners)


@pytest.mark.parametrize("column", ["mask", "landmarks"])
@pytest.mark.parametrize("tool", [labelme, cvat, coco])
@pytest.mark.parametrize(
    ("name", "images", "place"),
    [
        ("P1/IM1.png", ["P2/IM1.png"], "drawn"),
        ("1001/lat/IM1.png", ["films/1002/lat/IM1.dcm"], "drawn"),
        ("P1/png/IM1.png", ["P2/dicom/IM1.dcm"], "drawn"),
        ("left ward/IM1.png", ["films/right ward/IM1.dcm", "films/left ward/IM1.dcm"], "drawn"),
        ("P1/IM1.png", ["P2/visit/IM1.png"], "drawn"),
        ("P1/visit/IM1.png", ["P2/IM1.dcm"], "drawn"),
        ("P1/lat/IM1.png", ["P2/lateral/IM1.dcm"], "drawn"),
        ("dicom_001/IM1.png", ["films/dicom_002/IM1.dcm"], "drawn"),
        ("img-7/png/IM1.png", ["img-8/IM1.dcm"], "drawn"),
        ("train/IM1.png", ["test/IM1.png", "train/IM1.png"], "drawn"),
        ("IM1.png", ["P2/IM1.png", "P1/IM1.png"], "P1/drawn"),
        ("IM2.png", ["IM1.png", "IM2.png"], "drawn"),
    ],
)
def test_another_film_is_refused(load, points, column, tool, name, images, place):
    with pytest.raises(InputError, match=rf"{column} .*drawn: .*(another image|no image named)"):
        load(tool(name, points), *images, columns=[column], place=place)


def test_a_word_in_an_uploads_name_is_not_taken_for_its_format(load, points):
    with pytest.raises(InputError, match="no image named"):
        load(coco("12_lat.rf.0123456789abcdef0123456789abcdef.jpg", points), "12.png")


@pytest.mark.parametrize("tool", [labelme, cvat, coco])
def test_landmarks_of_a_resized_copy_are_refused(load, points, tool):
    text = tool("film.png", points).replace('"200"', '"100"').replace(": 200", ": 100")
    with pytest.raises(InputError, match="its size is 100 × 160"):
        load(text, columns=["landmarks"])


def test_roboflows_note_of_the_original_name(load, points):
    upload = "M-ller_png.rf.0123456789abcdef0123456789abcdef.jpg"
    text = coco(upload, points).replace('"file_name"', '"extra": {"name": "Müller.png"}, "file_name"')
    assert load(text, "Müller.dcm").mask.sum() == load(text, upload).mask.sum() == 40
    with pytest.raises(InputError, match="no image named"):
        load(text, "M-ller.png")


def test_a_renamed_film_is_warned_of(load, points):
    warnings = load(labelme("before.png", points)).warnings
    assert len(warnings) == 2 and all("'before.png'" in warning for warning in warnings)


@pytest.mark.parametrize("tool", [labelme, cvat, coco])
def test_points_are_no_label_of_the_mask(load, points, tool):
    film = load(tool("film.png", [*points, ("L5", [3, 3]), ("Th12_AS", [4, 4]), ("S1 promontory", [5, 5])]))
    assert film.mask.sum() == 40 and not film.warnings
    if tool is not coco:
        film = load(tool("film.png", [*points, ("clip", [3, 3])]))
        assert film.mask.sum() == 40 and "'clip' have no area" in film.warnings[0]


def test_calcium_drawn_as_a_line_is_not_passed_over(load):
    with pytest.raises(InputError, match="several labels"):
        load(
            labelme("film.png", [], [{"label": "L2 plaque", "shape_type": "line", "points": BOX}]),
            columns=["mask"],
        )


def test_skeletons_of_one_vertebra_each(load, points, corners):
    skeletons = "".join(
        f'<skeleton label="{points[at][0][:2]}">'
        + "".join(
            f'<points label="{name[3:]}" outside="0" points="{x},{y}"/>'
            for name, (x, y) in points[at : at + 4]
        )
        + "</skeleton>"
        for at in range(0, 16, 4)
    )
    film = load(cvat("film.png", [], skeletons))
    assert_allclose(film.landmarks, corners)
    assert film.mask.sum() == 40 and not film.warnings
    with pytest.raises(InputError, match="lacks L1 anterior_superior"):
        load(cvat("film.png", [], skeletons.replace('outside="0"', 'outside="1"', 1)))
    with pytest.raises(InputError, match="lacks L1 anterior_superior"):
        load(coco("film.png", points).replace("20.5, 2,", "20.5, 0,", 1))


def test_a_rotated_coco_box(load, points):
    film = load(coco("film.png", points, box=(37, 53, 10, 4), rotation=90))
    assert film.mask.sum() == film.mask[50:60, 40:44].sum() == 40


def test_relative_paths_keep_their_folders(load, points, tmp_path, monkeypatch):
    load(cvat("P1/IM1.png", points), "P1/IM1.png", "P2/IM1.png")
    monkeypatch.chdir(tmp_path / "P2")
    with pytest.raises(InputError, match="another image"):
        load_film(SheetRow("a", "IM1.png", str(Path("../drawn")), spacing_mm=(0.8, 0.8)))
