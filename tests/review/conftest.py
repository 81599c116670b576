import copy
import shutil
import subprocess
import sys
from base64 import b64decode
from io import BytesIO
from urllib.parse import quote

import numpy as np
import pandas as pd
import pytest
from PIL import Image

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
        told = self.folder.edit(id, self.folder.view(id)["revision"], {"action": action, **more})
        assert publish(self.folder.results) == ""
        return self.folder.view(id) | told

    def of(self, reader, **role):
        """The same folder, with another reader at work."""
        other = copy.copy(self)
        other.folder = ReviewFolder(self.out, reader, **role)
        return other

    def grade(self, grades, id="sim0001", accept=True):
        """As they are typed, from L1 anterior on."""
        cells = {cell: None if key == "9" else int(key) for cell, key in zip(CELLS, grades, strict=False)}
        view = self.edit("grade", name := self.folder.roster.name(id), cells=cells)
        return self.edit("accept", name) if accept else view

    def readings(self):
        """(id, reader) → the grades as they are typed."""
        rows = as_records(read_table(self.out / "tables/readings.csv"))
        return {(row["id"], row["reader"]): self.typed(row) for row in rows}

    @staticmethod
    def typed(row):
        return "".join("9" if row[cell] is None else str(int(row[cell])) for cell in CELLS)

    def serve(self, *options):
        command = [sys.executable, "-m", "aortaknn", "review", self.out, "--no-browser", *options]
        return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)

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


class Screen:
    """A running `aortaknn review`, and a tab on it."""

    def __init__(self, browser, desk):
        self.desk, self.faults = desk, []
        self.context = browser.new_context(viewport={"width": 1366, "height": 768})
        self.context.on("weberror", lambda error: self.faults.append(str(error.error)))
        self.context.on("dialog", lambda dialog: self.faults.append(dialog.message))
        self.context.on(
            "request", lambda asked: asked.url.startswith(self.origin) or self.faults.append(asked.url)
        )

    def start(self, id="sim0001", reader="A. Reader", *options):
        self.server = self.desk.serve("--reader", reader, *options)
        self.address = next(line.strip() for line in self.server.stdout if "http://" in line)
        self.origin = self.address.partition("?")[0]
        return self.new_tab(id)

    def new_tab(self, id="sim0001"):
        self.page = self.context.new_page()
        self.page.goto(f"{self.address}#{quote(id, safe='')}")
        return self.settled()

    def kill(self):
        self.server.kill()
        self.server.wait()

    def settled(self):
        self.page.wait_for_selector("body[aria-busy=false]")
        self.page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
        return self.page

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
        self.settled()

    def press_at_once(self, *keys):
        """All before the server has answered the first."""
        at_once = """keys => keys.map(key =>
            document.body.dispatchEvent(new KeyboardEvent("keydown", {key, bubbles: true})))"""
        self.page.evaluate(at_once, keys)
        self.settled()

    def click(self, selector):
        self.page.locator(selector).click()
        self.settled()

    def spot(self, point):
        """Where the film's (x, y) is in the window."""
        matrix = """at => {
            const matrix = document.getElementById("on-film").getScreenCTM();
            const {x, y} = new DOMPoint(...at).matrixTransform(matrix);
            return [x, y];
        }"""
        return self.page.evaluate(matrix, list(map(float, point)))

    def drag(self, *points, button="left"):
        """Through points of the film. With one, it is a click."""
        spots, mouse = [self.spot(point) for point in points], self.page.mouse
        mouse.move(*spots[0])
        mouse.down(button=button)
        for spot in spots[1:]:
            mouse.move(*spot, steps=4)
        mouse.up(button=button)
        self.settled()

    def text(self, selector):
        return self.page.locator(selector).inner_text()

    def greys(self, pane="#marked"):
        """Those that the page has painted."""
        picture = self.page.evaluate(f"document.querySelector('{pane} canvas').toDataURL()")
        return np.asarray(Image.open(BytesIO(b64decode(picture.partition(",")[2]))).convert("L"), dtype=int)

    def shown(self):
        cells = {name: self.text(f"[data-cell={name}]") for name in CELLS}
        return cells | {"aac24": self.text("#aac24")}

    def check(self, id="sim0001"):
        """The page, the table and Python agree. Gives the film as the sample sheet has it."""
        film, row = self.desk.assert_scored_as_python_does(id), self.desk.row(id)
        for name, text in self.shown().items():
            assert row[name] == (int(text) if text.isdigit() else None), name
        return film


def _screen(browser, desk):
    screen = Screen(browser, desk)
    yield screen
    screen.kill()
    screen.context.close()
    assert screen.faults == []


screen, second_screen = (pytest.fixture(_screen, name=name) for name in ("screen", "second_screen"))
