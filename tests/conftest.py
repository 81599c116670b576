import hashlib
import os
import pickle
import shutil
from pathlib import Path

import pytest
from hypothesis import settings
from playwright.sync_api import sync_playwright

# The tests already run side by side, and every process that they start would spin up threads of its own.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each of those would compile the package again

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """Other people's images and data sets, kept beside the checkout and never in it."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real data sets are not beside this checkout")
    return folder


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not path and not os.environ.get("AORTAKNN_REQUIRE_BROWSER"):
        pytest.skip("no Chromium on PATH")
    assert path, "no Chromium on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


_detections, _spine_votes = {}, {}


@pytest.fixture
def remembered_maps(monkeypatch):
    """For tests of folders and pages, which map the same few films hundreds of times. Each is mapped once."""
    from aortaknn.detector import Detector
    from aortaknn.detector.spine import votes

    def remembered(function, kept, decided_by):
        def call(*arguments):
            key = hashlib.sha256(pickle.dumps(decided_by(*arguments))).digest()
            if key not in kept:
                kept[key] = function(*arguments)
            return kept[key]

        return call

    def of_a_map(detector, film):
        fitted = (
            detector.last.references,
            detector.slope,
            detector.intercept,
            detector.definitions.smoothing_mm,
        )
        return fitted, film.pixels, film.region, film.landmarks, film.spacing_mm

    monkeypatch.setattr(Detector, "detect", remembered(Detector.detect, _detections, of_a_map))
    monkeypatch.setattr(
        votes, "_run_network", remembered(votes._run_network, _spine_votes, lambda *given: given)
    )


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the tests that are marked slow")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Tests that share a costly fixture go to one worker, which makes it once."""
    for item in items:
        if item.get_closest_marker("slow") and not config.getoption("--slow"):
            item.add_marker(pytest.mark.skip(reason="slow: add --slow"))
        for fixture in {"opened", "training", "trial"} & set(item.fixturenames):
            item.add_marker(pytest.mark.xdist_group(fixture))
