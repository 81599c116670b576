"""Writing the experiment's tables and figures."""

from pathlib import Path

from aortaknn._base.storage import write_json
from aortaknn._base.tables import write_table
from aortaknn.results.outputs import Outputs
from aortaknn.studies.adaptive_metrics import figures
from aortaknn.studies.adaptive_metrics.protocol import FoldResult
from aortaknn.studies.adaptive_metrics.tables import experiment_tables


def write_experiment(outputs: Outputs, folds: list[Path], note: str, seed: int) -> None:
    tables = experiment_tables(map(FoldResult.load, folds), seed)
    write_table(outputs.auc, tables.auc, note)
    write_table(outputs.auc_differences, tables.differences, note)
    write_table(outputs.auc_by_image, tables.by_image, note)
    write_json(outputs.experiment_facts, {"settings": tables.settings})
    figures.roc_figure(tables.curves, tables.auc, outputs.roc_figure, note)
    figures.precision_recall_figure(tables.curves, tables.auc, outputs.precision_recall_figure, note)
    figures.patient_figure(tables.by_patient, outputs.patient_figure, note)
    figures.fitting_figure(tables.checkpoints, outputs.fitting_figure, note)
