"""Compare the detector with the baselines, in pairs over the same patients."""

from collections import defaultdict
from pathlib import Path

import pandas as pd

from aortaknn.evaluation.mapped import MappedFilm
from aortaknn.evaluation.roc import ranking
from aortaknn.figures.detectors import pixel_figure
from aortaknn.storage import read_arrays, under
from aortaknn.tables import write_table


def run(
    mapped: list[Path],
    folds: list[Path],
    table: Path,
    figure: Path,
    patients: list[str],
    note: str,
    seed: int,
) -> None:
    stored = {name: histogram for path in folds for name, histogram in read_arrays(path).items()}
    histograms = defaultdict(list)
    for path in mapped:
        for method, histogram in {
            "detector": MappedFilm.load(path).histogram,
            **under(f"{path.stem}.", stored),
        }.items():
            histograms[method].append(histogram)
    rankings = {method: ranking(films, patients, seed) for method, films in histograms.items()}
    rows = [
        {"method": method} | own.columns() | rankings["detector"].minus(own).columns("_lead")
        for method, own in rankings.items()
    ]
    write_table(table, pd.DataFrame(rows), note)
    pixel_figure(histograms, figure.with_suffix(""), note)
