import re
import shutil

import pytest

from aortaknn.settings import pipeline_root
from aortaknn.simulate import write_film, write_sheet

ROOT = pipeline_root()
PAGES = [ROOT / "README.md", ROOT / "results/README.md", *sorted(ROOT.glob("docs/*.md"))]


def anchors(page):
    prose = re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / (path or page.name)
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{path}#{anchor}"


def test_the_python_pages_scripts_run_as_written(model_file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_film("data/simulated", 1, 0)
    write_sheet("data/simulated/samples.csv", 1)
    (tmp_path / "results").mkdir()
    shutil.copy(model_file, "results/model.npz")
    page, names = (ROOT / "docs/python.md").read_text(encoding="utf-8"), {}
    for script in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(script, names)
    assert names["outcome"].scores[0]["id"] == "sim0001" and names["fairer"].shape == (178, 10)
