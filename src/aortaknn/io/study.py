"""What can be told of a study from its sheet, before any image is read."""

from collections.abc import Collection, Sequence

from aortaknn._base.archives import is_file
from aortaknn.io.sheet import FILE_COLUMNS, OwnColumns, SheetRow

NOT_INDEPENDENT = "Not independent: masks began as aortaknn's predictions"
_PREDICTED = "mask_origin", "aortaknn"  # a column of the sheet that `review` writes


def missing_files(rows: Sequence[SheetRow]) -> list[str]:
    return [
        f"Row {row.id!r}: {column} {path}: no such file. Paths are relative to the sheet."
        for row in rows
        for column in FILE_COLUMNS
        if (path := getattr(row, column)) and not is_file(path)
    ]


def study_problems(rows: Sequence[SheetRow], graded: Collection[str] = ()) -> list[str]:
    """What stops training. `graded` has the ids that have a reading.

    Rows with neither that nor a mask are only predicted, and may leave `split` empty.
    """
    labelled = [row for row in rows if row.truth or row.id in graded]
    truth = "a mask or a reading" if graded else "a mask"
    problems = []
    patients = {row.patient for row in labelled}
    if len(patients) < 2:
        found = f"only patient {min(patients)!r} has one" if patients else "no row has one"
        problems.append(f"Training needs {truth} for at least two patients, and {found}.")
        if len(labelled) > 1:
            problems[-1] += " If these films are of several people, say so in the patient column."
    if not any(row.split for row in rows):
        return problems
    problems += [
        f"Row {row.id!r}: split is empty, though other rows give it. Write train or test."
        for row in labelled
        if not row.split
    ]
    problems += [
        f"No row with {truth} has split = {side}. Mark some, or empty the column to cross-validate."
        for side in ("train", "test")
        if not any(row.split == side for row in labelled)
    ]
    trained = {row.patient: row.id for row in rows if row.split == "train"}
    problems += [
        f"Patient {row.patient!r} is on both sides of the split: row {trained[row.patient]!r} is train "
        f"and row {row.id!r} is test. Keep a patient's images together."
        for row in rows
        if row.split == "test" and row.patient in trained
    ]
    return problems


def mask_began_as_prediction(row: SheetRow, own_columns: OwnColumns) -> bool:
    """By the sheet's word, or by the mark in the file. Accuracy against such a mask is not independent."""
    from aortaknn.io.maps import began_as_prediction

    return row.mask is not None and (_PREDICTED in map(tuple, own_columns) or began_as_prediction(row.mask))
