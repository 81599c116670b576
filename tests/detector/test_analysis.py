import copy

import numpy as np
import pydicom
import pytest
from matplotlib.figure import Figure

from aortaknn import InputError, analyse, read_radiograph
from aortaknn.simulate import write_film


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    write_film(folder := tmp_path_factory.mktemp("film"), 2, seed=5)  # MONOCHROME1
    return folder / "images/sim0002.dcm"


def test_it_touches_neither_a_file_nor_its_arguments_and_draws_itself(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    dataset, pixels = pydicom.dcmread(path), read_radiograph(path).pixels
    del dataset.file_meta
    pixels[0, 0], untouched = np.nan, copy.deepcopy(dataset)
    found = analyse(pixels)
    assert analyse(dataset).status != "failed" and dataset == untouched and not hasattr(dataset, "file_meta")
    assert np.isnan(pixels[0, 0]) and not list(tmp_path.iterdir())
    assert found.aac24_low <= sum(found.cells.values()) == found.aac24 <= found.aac24_high
    assert found.mask.shape == found.probability.shape == pixels.shape and found.corners.shape == (4, 4, 2)
    assert isinstance(figure := found.figure(), Figure) and figure._repr_png_().startswith(b"\x89PNG")
    assert np.array_equal(figure.axes[0].images[0].get_array(), found.overlay())


def test_a_film_without_a_spine_has_failed_and_scores_no_zero():
    found = analyse(np.random.default_rng(0).integers(256, size=(300, 200, 3)))
    assert (found.status, found.flags, found.aac24, found.corners) == ("failed", ["no_spine"], None, None)
    assert (
        set(found.cells.values()) == {None} and "no lateral lumbar spine" in found.reason and found.figure()
    )


@pytest.mark.parametrize(
    ("image", "given", "words"),
    [
        (np.zeros((4, 50, 50)), {}, r"shape \(4, 50, 50\).*one 2-D"),
        (None, {}, "no grey values"),
        (pydicom.Dataset(), {}, "no pixel data"),
        ("nowhere.dcm", {}, "nowhere.dcm: no such file"),
        (np.eye(50), {"spacing_mm": -1}, "spacing_mm is '-1'"),
        (np.eye(50), {"corners": [[1, 2]]}, r"corners.*\(4, 4, 2\)"),
        (np.eye(50), {"corners": np.ones((4, 4, 2))}, "corners.*coincide"),
        (np.eye(50), {"model": "nowhere.npz"}, "no such model"),
    ],
)
def test_what_cannot_be_analysed_is_named(image, given, words):
    with pytest.raises(InputError, match=words):
        analyse(image, **given)
