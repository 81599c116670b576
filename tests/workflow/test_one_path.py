"""However a film comes in, it gets the same grades and flags."""

import numpy as np
import pandas as pd
import pydicom
import pytest

from aortaknn import analyse, predict, read_radiograph
from aortaknn._base.tables import as_records, read_table
from aortaknn.film import CORNERS, VERTEBRAE
from aortaknn.review.folder import ReviewFolder
from aortaknn.scoring import CELLS


def verdict(row):
    return [row[name] for name in ("aac24", *CELLS, "status", "turned_degrees", "inverted")], row[
        "flags"
    ] or ""


@pytest.mark.slow
@pytest.mark.parametrize("is_turned_negative", [False, True])
def test_a_path_an_array_a_dataset_predict_the_workflow_and_the_review_page_agree(fresh, is_turned_negative):
    dataset = pydicom.dcmread(path := fresh.films / "images/sim0001.dcm")
    found, radiograph = analyse(path), read_radiograph(path)
    pixels, (x, y) = dataset.pixel_array.copy(), found.corners[1, 0].astype(int)
    forward = 1 if found.film.anterior == "right" else -1
    pixels[y : y + 40, x + 50 * forward : x + 50 * forward + 8] = 4095  # a clip, so that there is a flag
    if is_turned_negative:
        pixels = np.rot90(4095 - pixels).copy()
    dataset.set_pixel_data(pixels, "MONOCHROME2", 12)
    dataset.save_as(path)

    found = analyse(path)
    assert found.aac24 > 0 and "metal" in found.flags and found.film.inverted == is_turned_negative
    rows = [analyse(dataset).as_row(), analyse(pixels, spacing_mm=radiograph.spacing_mm).as_row()]
    rows += predict(None, path, fresh.path / "predicted").scores
    pd.DataFrame({"id": ["film"], "image": ["images/sim0001.dcm"]}).to_csv(
        fresh.films / "samples.csv", index=False
    )
    fresh.run("scores", "--config", "model=bundled")
    rows += as_records(read_table(fresh.out / "tables/scores.csv"))

    predict(None, path, fresh.path / "by hand", find_landmarks=False)
    folder = ReviewFolder(fresh.path / "by hand", "A. Reader")
    edits = [{"action": "place_spine", "points": found.corners[[0, 2, 3, 3], [0, 0, 1, 3]].tolist()}]
    edits += [
        {"action": "move_corner", "level": level, "corner": corner, "points": [point]}
        for level, points in zip(VERTEBRAE, found.corners.tolist(), strict=True)
        for corner, point in zip(CORNERS, points, strict=True)
    ]
    for edit in edits:
        folder.edit("sim0001", folder.view("sim0001")["revision"], edit)
    rows.append(folder.view("sim0001")["score"])
    assert list(map(verdict, rows)) == [verdict(found.as_row())] * 5
