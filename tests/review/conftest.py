import shutil

import numpy as np
import pandas as pd
import pytest

from aortaknn import predict, read_radiograph
from aortaknn._base.tables import as_records, read_table
from aortaknn.io import load_film, read_sheet
from aortaknn.review.draft import History
from aortaknn.review.folder import ReviewFolder
from aortaknn.review.publishing import publish
from aortaknn.scoring import CELLS, score_film
from aortaknn.simulate import cohort_rows, write_film


@pytest.fixture(scope="session")
def unreviewed(tmp_path_factory):
    """`out` has a film with the belly on the left, one that has it on the right, and one that failed."""
    folder = tmp_path_factory.mktemp("unreviewed")
    rows = [cohort_rows(4)[number - 1] for number in (1, 3, 4)]
    for number in (1, 3, 4):
        write_film(folder, number, seed=5)
    rows[0] |= {"patient": "Ann"}
    rows[1] |= {"id": "<img src=x onerror=alert(1)>/../=3 é"}
    rows[2] |= {"landmarks": ""}
    pd.DataFrame(rows).to_csv(folder / "films.csv", index=False)
    predict(None, folder / "films.csv", folder / "out", find_landmarks=False)
    return folder


class Desk:
    """A copy of the predictions, with a reader at work on it."""

    odd_id = "<img src=x onerror=alert(1)>/../=3 é"

    def __init__(self, home):
        self.home, self.out = home, home / "out"
        self.folder = ReviewFolder(self.out, "A. Reader")

    def edit(self, action, id="sim0001", **more):
        self.folder.edit(id, self.folder.view(id)["revision"], {"action": action, **more})
        assert publish(self.folder.results) == ""
        return self.folder.view(id)

    def film(self, id="sim0001"):
        return self.folder.view(id)["film"]

    def row(self, id="sim0001"):
        return next(row for row in as_records(read_table(self.out / "tables/scores.csv")) if row["id"] == id)

    def predict(self, model=None):
        return predict(model, self.home / "films.csv", self.out, find_landmarks=False)

    def automatic_mask(self):
        return read_radiograph(self.out / "masks/sim0001.png").pixels > 0

    def exported(self, id="sim0001"):
        """The film as a study would load it from the reviewed sheet, with a study's default settings."""
        return load_film(next(row for row in read_sheet(self.out / "reviewed/samples.csv") if row.id == id))

    def assert_scored_as_python_does(self, id="sim0001"):
        film = self.exported(id)
        scan, reading = self.folder.scan(id), self.folder.results.reading(id, self.folder.role.key)
        line = scan.score(History.of(reading.steps, scan.automatic).now).line  # the page holds it still
        expected, row = score_film(film, film.mask, line=line).as_row(), self.row(id)
        for name in ("aac24", "aac8", "category", "deposits", *CELLS):
            assert row[name] == expected[name], name
        assert np.isclose(row["area_mm2"], expected["area_mm2"], rtol=1e-5)
        return film


@pytest.fixture
def desk(unreviewed, tmp_path):
    """The copy also shows that a folder and its films can move together."""
    shutil.copytree(unreviewed, tmp_path, dirs_exist_ok=True)
    return Desk(tmp_path)


@pytest.fixture(autouse=True)
def _quickly(remembered_maps):
    pass
