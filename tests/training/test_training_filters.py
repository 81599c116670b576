import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from aortaknn import load_model
from aortaknn._base.errors import InputError
from aortaknn.cli import main
from aortaknn.detector.features import learnt
from aortaknn.simulate import simulate_film, write_film, write_sheet
from aortaknn.simulate.plaque import OFFSETS
from aortaknn.training.bundled.layers import read_lines
from aortaknn.training.bundled.materials import Sources
from aortaknn.training.bundled.real_plaque import read_aortas, recombined_shadow
from aortaknn.training.bundled.scenes import labelled_strips


@pytest.fixture(scope="module")
def sheet(tmp_path_factory):
    """Simulated film 5, which is clear, beside a folder with one frontal view."""
    folder = tmp_path_factory.mktemp("backgrounds")
    write_film(folder, 5, seed=0)
    (folder / "samples.csv").write_text(
        "id,image,landmarks\nclear,images/sim0005.dcm,landmarks/sim0005.csv\n"
    )
    (folder / "frontal").mkdir()
    noise = np.random.default_rng(0).integers(0, 256, (200, 100), dtype=np.uint8)
    Image.fromarray(noise).save(folder / "frontal" / "view.png")
    return folder / "samples.csv"


@pytest.fixture(scope="module")
def scenes(sheet):
    return list(labelled_strips(Sources(sheet, sheet.parent / "frontal"), count=12, seed=1))


def test_lines_are_read_as_scipy_reads_them():
    rng = np.random.default_rng(0)
    plane, distances = rng.random((30, 40), dtype=np.float32), np.linspace(-20, 20, 50)
    starts, steps = rng.uniform(0, 30, (2, 9)), rng.normal(size=(2, 9))
    expected = ndimage.map_coordinates(plane, starts[..., None] + steps[..., None] * distances, order=1)
    np.testing.assert_allclose(read_lines(plane, starts, steps, distances), expected, atol=1e-5)


def test_strips_are_bright_where_they_are_labelled_and_name_their_film(scenes):
    assert {"clear"} <= {scene.source for scene in scenes} <= {"clear", "simulated"}
    detail = np.concatenate([learnt.input_planes(scene.strip)[0][scene.mask] for scene in scenes])
    assert np.mean(detail > 0) > 0.7
    for strip in (scene.strip for scene in scenes):
        assert strip.along_mm[0] < 0 and strip.along_mm[-1] > strip.level_edges_mm[-1]


@pytest.fixture
def aortas(tmp_path):
    """One aorta of 10 mm radius, with a cube of calcium on its front wall: 8 mm³ of 600 HU."""
    excess = np.zeros((60, 81, 81))
    excess[28:32, 58:62, 38:42] = 600
    (folder := tmp_path / "aortas").mkdir()
    np.savez(folder / "one.npz", excess_hu=excess, radius_mm=np.full(60, 10.0))
    return folder


def test_a_scanned_deposit_keeps_its_calcium_and_stays_on_the_wall(aortas):
    (aorta,) = scanned = read_aortas(aortas)
    assert aorta.calcium_mm3.sum() == pytest.approx(8 * 1.8)  # raised for what the scan hides
    assert aorta.across_radii.mean() == pytest.approx(1, abs=0.05)
    rng, down = np.random.default_rng(0), np.linspace(-0.2, 1.2, 525)
    profile = sum(recombined_shadow(scanned, down, 10, rng).sum(axis=0) for _ in range(60))
    # A ring, turned at random, throws a third of its shadow within half of its radius.
    assert profile[np.abs(OFFSETS) < 0.5].sum() / profile.sum() == pytest.approx(1 / 3, abs=0.08)
    assert profile[np.abs(OFFSETS) > 1.2].sum() < 0.01 * profile.sum()


def test_a_file_that_is_no_aorta_is_named(aortas):
    np.savez(aortas / "two.npz", other=[1])
    with pytest.raises(InputError, match=r"two\.npz is not a NumPy archive with `excess_hu`"):
        read_aortas(aortas)


def test_levelling_lowers_clutter_and_the_rim_of_a_bright_deposit(scenes):
    torch = pytest.importorskip("torch")
    from aortaknn.training.bundled.exporting import levelled

    def fleck_on(background, neighbour):
        log_odds = torch.full((1, 1, *scenes[0].strip.grey.shape), background)
        log_odds[..., 90, 60:62] = torch.tensor([-2.0, neighbour])
        planes = torch.from_numpy(learnt.input_planes(scenes[0].strip))[None]
        return float(levelled(log_odds, planes)[..., 90, 60])

    assert fleck_on(-5.0, -5.0) == pytest.approx(-2, abs=0.01)
    assert fleck_on(-3.0, -3.0) == pytest.approx(-2.5, abs=0.01)
    assert fleck_on(-5.0, 8.75) == pytest.approx(-3.5, abs=0.01)


def test_strips_and_features_need_no_torch():
    code = "import sys, aortaknn.training.bundled.references; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_unfit_sources_are_refused(sheet, tmp_path):
    with pytest.raises(InputError, match="frontal views"):
        next(labelled_strips(Sources(sheet, tmp_path), count=1))
    write_film(tmp_path, 1, seed=0)
    write_sheet(tmp_path / "samples.csv", 1)
    with pytest.raises(InputError, match="must be clear"):
        next(labelled_strips(Sources(tmp_path / "samples.csv"), count=1))


def test_a_short_training_writes_filters_that_run_on_a_strip_of_any_size(sheet, scenes, aortas, tmp_path):
    pytest.importorskip("torch")
    for part in ("filters", "model"):
        assert (
            main(["train", part, str(sheet), "--aortas", str(aortas), "--out", str(tmp_path), "--steps", "3"])
            == 0
        )
    assert load_model(tmp_path / "model.npz").predict(simulate_film(1, 0).film).probability.max() > 0
    network, whole = (tmp_path / "filters.onnx").read_bytes(), scenes[0].strip
    strip = replace(
        whole, grey=whole.grey[:, :101], inside=whole.inside[:, :101], ahead_mm=whole.ahead_mm[:101]
    )
    planes = learnt.feature_planes(strip, network)
    assert planes.shape == (len(learnt.names()), *strip.grey.shape) and planes.dtype == np.float32
    assert np.isfinite(planes).all()
    assert np.ptp(planes[0] - learnt.network_log_odds(strip, network)) < 1e-3


def test_muon_steps_along_the_polar_factor():
    torch = pytest.importorskip("torch")
    from aortaknn.training.bundled.muon import orthogonalised

    matrix = np.random.default_rng(0).normal(size=(8, 30))
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    step = orthogonalised(torch.from_numpy(matrix)).numpy()
    np.testing.assert_allclose(left.T @ step @ right.T, np.eye(8), atol=0.35)
