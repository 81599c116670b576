import subprocess
import sys
import zipfile

import pytest
from hatchling.builders.wheel import WheelBuilder

from aortaknn.settings import pipeline_root

MODULE = """
from aortaknn.settings import pipeline_root

module calcium:
    snakefile: str(pipeline_root() / "Snakefile")
    config: {"simulated_images": 2, "points_per_image": 300, "outdir": "inner"}

use rule * from calcium as calcium_*

rule mine:
    input: "inner/work/warnings.json"
    output: touch("done")
    default_target: True
"""


@pytest.mark.slow
def test_the_wheel_carries_the_whole_workflow(fresh, tmp_path):
    (wheel,) = WheelBuilder(str(pipeline_root())).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "site")
    said = fresh.run("--dry-run", environment={"PYTHONPATH": str(tmp_path / "site")})
    assert str(tmp_path / "site/aortaknn/_pipeline/profiles/default") in said and "write_report" in said
    assert (tmp_path / "site/aortaknn/results/report/report.html").is_file()
    assert (tmp_path / "site/aortaknn/__init__.pyi").is_file()  # it names what is loaded on first use


@pytest.mark.slow
def test_the_workflow_runs_as_a_module_with_its_own_settings(tmp_path):
    (tmp_path / "Snakefile").write_text(MODULE)
    (tmp_path / "config.yaml").write_text("belongs_to_the_outer_workflow: true")
    done = subprocess.run(
        [sys.executable, "-m", "snakemake", "-c2"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert sorted(path.stem for path in (tmp_path / "inner/work/examples/detector").iterdir()) == [
        "sim0001",
        "sim0002",
    ]
