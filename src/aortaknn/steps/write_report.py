"""Gather the run into one page."""

from pathlib import Path
from typing import Any

from aortaknn.report import write_report
from aortaknn.report.methods import Cohort


def run(out: Path, cohort: dict[str, Any], warnings: list[str], note: str) -> None:
    write_report(out, Cohort(**cohort), warnings, note)
