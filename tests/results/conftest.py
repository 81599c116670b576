import shutil

import pandas as pd
import pydicom
import pytest

from aortaknn import load_model, predict
from aortaknn.simulate import cohort_rows, write_film

from .trial import ASHBY, BRANDT, review, write_export


@pytest.fixture(scope="session")
def model():
    return load_model()


@pytest.fixture(scope="session")
def cohort(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cohort")
    for number in range(1, 7):
        write_film(folder, number, seed=5)
    return folder


@pytest.fixture
def sheet(cohort, tmp_path):
    """Makes a sheet of these films, beside a copy of the cohort."""
    shutil.copytree(cohort, tmp_path, dirs_exist_ok=True)

    def of(*numbers, **columns):
        path = tmp_path / f"{''.join(map(str, numbers))}.csv"
        rows = pd.DataFrame([cohort_rows(6)[number - 1] for number in numbers])
        rows.assign(**columns).to_csv(path, index=False)
        return path

    return of


@pytest.fixture
def copy(cohort, tmp_path):
    """Writes a simulated film with other tags. None removes one."""

    def copy(name, number=1, shape=None, **tags):
        dataset = pydicom.dcmread(cohort / f"images/sim{number:04}.dcm")
        if shape:
            dataset.set_pixel_data(dataset.pixel_array[: shape[0], : shape[1]].copy(), "MONOCHROME1", 12)
        for tag, value in tags.items():
            delattr(dataset, tag) if value is None else setattr(dataset, tag, value)
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        dataset.save_as(path)
        return path

    return copy


@pytest.fixture(autouse=True)
def _quickly(remembered_maps):
    pass


@pytest.fixture(scope="session")
def _scored_trial(cohort, tmp_path_factory):
    home = tmp_path_factory.mktemp("trial")
    write_export(cohort, home / "pacs")
    predict(None, home / "pacs", home / "scored")
    review(home / "scored", [ASHBY.id(1), BRANDT.id(0)])
    return home


@pytest.fixture
def trial(_scored_trial, tmp_path):
    """A folder with the hospital's export, `pacs`, and its reviewed results, `scored`."""
    return shutil.copytree(_scored_trial, tmp_path / "trial")
