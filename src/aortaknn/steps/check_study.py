"""The gate before any fitting: every labelled film has been read, and every fold can learn."""

import sys
from pathlib import Path

from aortaknn.errors import InputError
from aortaknn.io import duplicate_warnings
from aortaknn.steps.pools import summary_of
from aortaknn.storage import write_json


def run(
    examples: list[Path],
    out: Path,
    patients: list[str],
    folds: list[str | None],
    feature_sets: list[str],
    neighbors: int,
) -> None:
    """`folds` names the fold that holds each film out; None marks a film that only trains."""
    films = [summary_of(path) for path in examples]
    calcified = [film["id"] for film in films if film["calcium_points"]]
    if not calcified:
        raise InputError(
            "No row's mask has any calcium inside its region. Check the mask column and calcium_label."
        )
    if not any(film["calcium_points"] for film, fold in zip(films, folds, strict=True) if fold):
        raise InputError("No row with split = test has calcium in its mask, so nothing can be evaluated.")
    for fold in sorted(set(filter(None, folds))):
        training = [film for film, own in zip(films, folds, strict=True) if own != fold]
        points, calcium = (sum(film[key] for film in training) for key in ("points", "calcium_points"))
        if not calcium:
            raise InputError(
                f"Only rows {', '.join(map(repr, calcified[:10]))} have calcium in their masks, and they are "
                "held out together. Training needs calcium in another patient's mask too."
            )
        if calcium == points:
            raise InputError(
                f"Row {training[0]['id']!r}: the mask fills the whole region. Is it black on white?"
            )
        if neighbors >= points:
            raise InputError(f"Config key 'neighbors': {neighbors} is too many for {points} training points.")
    for film in films:
        if missing := set(feature_sets) - set(film["tables"]):
            raise InputError(
                f"Row {film['id']!r}: the {missing.pop()} features need landmarks and a pixel size."
            )
    warnings = [f"Row {film['id']!r}: {warning}" for film in films for warning in film["warnings"]]
    warnings += duplicate_warnings(
        (film["id"], patient, film["digest"]) for film, patient in zip(films, patients, strict=True)
    )
    sys.stderr.writelines(f"warning: {warning}\n" for warning in warnings)
    write_json(out, warnings)
