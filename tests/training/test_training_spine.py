import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from aortaknn._base.errors import InputError
from aortaknn.detector.spine import layout
from aortaknn.film import CORNERS
from aortaknn.simulate.trunk import simulate_trunk

torch = pytest.importorskip("torch")
onnxruntime = pytest.importorskip("onnxruntime")
pytest.importorskip("onnx")

from aortaknn.training.bundled.spine import examples, network, recipe, warps  # noqa: E402


def write_study(folder, levels):
    trunk = simulate_trunk(1, 0)
    (folder / "frontal").mkdir()
    for path in (folder / "film.png", folder / "frontal" / "view.png"):
        Image.fromarray((255 * trunk.pixels).astype(np.uint8)).save(path)
    rows = [
        f"{level},{corner},{x:.2f},{y:.2f}\n"
        for level in levels
        for corner, (x, y) in zip(CORNERS, trunk.corners[level], strict=True)
    ]
    (folder / "corners.csv").write_text("vertebra,corner,x,y\n" + "".join(rows))
    (folder / "samples.csv").write_text("id,image,landmarks\nfilm,film.png,corners.csv\n")
    return folder / "samples.csv", folder / "frontal"


def test_training_writes_a_network_that_takes_any_size(tmp_path, monkeypatch):
    monkeypatch.setattr(recipe, "pretrained_resnet", lambda: None)
    out = tmp_path / "spine.onnx"
    recipe.train_spine_finder(*write_study(tmp_path, layout.LEVELS[layout.L1 :]), out, steps=2)
    (cells,) = onnxruntime.InferenceSession(out).run(None, {"planes": np.ones((1, 1, 64, 48), np.float32)})
    assert cells.shape == (1, layout.CHANNELS, 8, 6) and np.isfinite(cells).all()


def test_a_sheet_may_be_named_from_the_folder_above(tmp_path, monkeypatch):
    sheet, _ = write_study(tmp_path, layout.LEVELS[layout.L1 :])
    monkeypatch.chdir(tmp_path.parent)
    assert len(examples.labelled_films(sheet.relative_to(tmp_path.parent))) == 1


def test_a_film_without_its_sacrum_is_refused(tmp_path):
    with pytest.raises(InputError, match="S1"):
        recipe.train_spine_finder(*write_study(tmp_path, ("L1", "L2", "L3", "L4")), tmp_path / "spine.onnx")


def test_the_exported_network_is_the_fitted_one():
    torch.manual_seed(0)
    fitted, planes = network.Network().eval(), torch.randn(1, 1, 64, 48)
    (cells,) = onnxruntime.InferenceSession(recipe.as_onnx(fitted)).run(None, {"planes": planes.numpy()})
    np.testing.assert_allclose(cells, fitted(planes).detach().numpy(), atol=0.01)


@pytest.mark.parametrize("seed", range(4))
def test_a_warp_carries_the_corners_with_the_image(seed):
    film = examples.trunk_film(1, 0)
    for axis, ramp in enumerate(np.indices(film.grey.shape, dtype=np.float32)[::-1]):
        example = examples.Example(ramp, film.corners, film.levels)
        crop, _, corners = warps.warped_crop(example, 1.0, np.random.default_rng(seed))
        shown = ((corners > 0) & (corners < np.array(crop.shape[::-1]) - 1)).all(axis=-1)
        sources = ndimage.map_coordinates(crop, corners[shown].T[::-1], order=1)
        np.testing.assert_allclose(sources, film.corners[shown][:, axis], atol=1)
