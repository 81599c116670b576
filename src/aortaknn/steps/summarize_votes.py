"""Pool the folds into the table and figures of every metric with every vote."""

from pathlib import Path

from aortaknn.evaluation.experiment import FoldResult
from aortaknn.evaluation.experiment_tables import experiment_tables
from aortaknn.figures.hubness import radiograph_hubness, radiograph_votes
from aortaknn.tables import write_table


def run(folds: list[Path], auc: Path, note: str, seed: int) -> None:
    tables = experiment_tables(map(FoldResult.load, folds), seed)
    write_table(auc, tables.auc, note)
    write_table(auc.with_name("radiograph_differences.csv"), tables.differences, note)
    radiograph_votes(tables.auc, auc.with_name("radiograph_votes"), note)
    radiograph_hubness(tables.hubness, auc.with_name("radiograph_hubness"), note)
