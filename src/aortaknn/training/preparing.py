"""Adding to a film's examples what the bundled detector sees in them. Only the detector's fits need that."""

from pathlib import Path

from aortaknn._base.storage import json_array, read_summary, write_arrays
from aortaknn.detector.adapting import prepare
from aortaknn.training.stored import read_examples


def store_prepared(out: Path, examples: Path) -> None:
    arrays = prepare(read_examples(examples, patient="")).to_arrays()
    write_arrays(out, {"summary": json_array(read_summary(examples)), **arrays})
