import shutil

import pandas as pd
import pytest

from aortaknn import load_model
from aortaknn.simulate import cohort_rows, write_film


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


@pytest.fixture(autouse=True)
def _quickly(remembered_maps):
    pass
