"""Pool the folds into the paper's tables and figures."""

from pathlib import Path

from aortaknn.evaluation.experiment import FoldResult
from aortaknn.evaluation.experiment_tables import experiment_tables
from aortaknn.figures import experiment
from aortaknn.tables import write_table


def run(folds: list[Path], auc: Path, roc: Path, note: str, seed: int) -> None:
    tables = experiment_tables(map(FoldResult.load, folds), seed)
    write_table(auc, tables.auc, note)
    write_table(auc.with_name("auc_differences.csv"), tables.differences, note)
    write_table(auc.with_name("auc_by_image.csv"), tables.by_image, note)
    experiment.roc_figure(tables.curves, tables.auc, roc.with_name("roc"), note)
    experiment.precision_recall_figure(tables.curves, tables.auc, roc.with_name("precision_recall"), note)
    experiment.patient_figure(tables.by_patient, roc.with_name("auc_by_patient"), note)
    experiment.fitting_figure(tables.checkpoints, roc.with_name("fitting"), note)
