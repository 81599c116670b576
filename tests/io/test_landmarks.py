import json

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from aortaknn._base.errors import InputError
from aortaknn.io import Radiograph
from aortaknn.io.landmarks import read_landmarks

NAMES = [f"L{level}_{corner}" for level in "1234" for corner in ("AS", "AI", "PS", "PI")]


@pytest.fixture
def read(tmp_path):
    def read(text, spacing=(1.0, 1.0), file_spacing=None):
        (tmp_path / "points").write_text(text if isinstance(text, str) else json.dumps(text))
        return read_landmarks(tmp_path / "points", Radiograph(np.zeros((900, 600)), file_spacing), spacing)

    return read


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.permutations(range(16)), st.sampled_from([",.", ";,", ";.", "\t,"]), st.booleans())
def test_any_order_and_dialect_gives_the_same_corners(read, corners, landmark_text, order, marks, dressed):
    header, *lines = landmark_text(corners).translate(str.maketrans(",.", marks)).splitlines()
    text = "\r\n".join([header, *(lines[at] for at in order)])
    text = "\ufeffCorners of Müller\n\n" + text.upper().replace("_", " ") if dressed else text
    assert (read(text)[0] == corners).all()


def test_thousands(read, corners, landmark_text):
    text = landmark_text(corners + np.array([0, 850])).replace(",", ";").replace(".", ",")
    assert read(text.replace("1010,0", "1.010,0"))[0].max() == 1010
    with pytest.raises(InputError, match=r"row 15: y is '1\.010', which is ambiguous"):
        read(text.replace("1010,0", "1.010"))


def test_labelme_counts_from_the_corner(read, corners):
    points = zip(NAMES, (corners.reshape(-1, 2) + 0.5).tolist(), strict=True)
    shapes = [{"label": name, "shape_type": "point", "points": [point]} for name, point in points]
    assert (read({"shapes": shapes})[0] == corners).all()


@pytest.mark.parametrize(("system", "sign"), [("LPS", 1), ("RAS", -1)])
@pytest.mark.parametrize(("used", "in_file"), [((0.2, 0.25), True), ((0.2, 0.25), False), ((1, 1), False)])
def test_slicer_markups(read, corners, system, sign, used, in_file):
    positions = (sign * 5 * corners.reshape(-1, 2) * used[::-1]).tolist()
    points = [{"label": name, "position": [*at, 0]} for name, at in zip(NAMES, positions, strict=True)]
    document = {"markups": [{"coordinateSystem": system, "controlPoints": points}]}
    found, warnings = read(document, (0.2, 0.25), used if in_file else None)
    assert found == pytest.approx(5 * corners) and bool(warnings) != in_file


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda corners: corners[[0, 2, 1, 3]], "L2 and L3 are out of order"),
        (lambda corners: corners[:, [1, 0, 2, 3]], "superior and inferior"),
        (
            lambda corners: np.r_[corners[:3], corners[3:, [2, 3, 0, 1]]],
            "anterior and posterior corners of L4",
        ),
        (lambda corners: corners[..., ::-1], "x .* and y .* swapped"),
        (lambda corners: corners / 200, "1 mm long"),
        (lambda corners: corners + 5000, "outside the image"),
        (lambda corners: corners * np.nan, "not a number"),
    ],
)
def test_implausible_corners(read, corners, landmark_text, change, cause):
    with pytest.raises(InputError, match=cause):
        read(landmark_text(change(corners)))


def test_corners_must_be_complete_but_may_leave_the_image(read, corners, landmark_text):
    text = landmark_text(corners - 40)
    assert read(text + "L5,anterior_superior,1,2\n")[0].min() == -20
    with pytest.raises(InputError, match=r"lacks L2 anterior_superior.*'L2 front'"):
        read(text.replace("L2,anterior_superior", "L2,front"))
    with pytest.raises(InputError, match="given twice"):
        read(text.replace("L2", "L1"))
