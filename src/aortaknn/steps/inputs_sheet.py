"""Draw the inputs with their masks and regions."""

from pathlib import Path

from aortaknn.figures.films import inputs_sheet
from aortaknn.steps.pools import summary_of
from aortaknn.storage import read_arrays, under


def run(examples: list[Path], out: Path, note: str) -> None:
    thumbnails = {summary_of(path)["id"]: under("thumbnail.", read_arrays(path)) for path in examples}
    inputs_sheet(thumbnails, out.with_suffix(""), note)
