"""The gate before any fitting: every annotated film has been read, and every fold can learn."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from aortaknn._base.errors import InputError
from aortaknn._base.storage import read_summary, write_json
from aortaknn.io.cohort import shared_annotations
from aortaknn.io.quality import duplicate_warnings

Summary = Mapping[str, Any]  # as `extracting.store_examples` wrote it
_WITH_READINGS = "Given readings too, the targets `scores` and `model` can still be made."


def check_study(
    examples: list[Path], out: Path, patients: Sequence[str], detector_needs_frame: bool
) -> list[str]:
    """Say what was noticed in the films with a mask."""
    films = list(map(read_summary, examples))
    if shared := shared_annotations((film["id"], film["digest"], film["marks"]) for film in films):
        raise InputError("\n".join(shared))
    warnings = [f"Row {film['id']!r}: {warning}" for film in films for warning in film["warnings"]]
    if detector_needs_frame and any(film["has_frame"] for film in films):
        warnings += [
            f"Row {film['id']!r}: no corners were given or found, or it has no pixel size, so it is left out "
            "of the main detector's training. It trains only the weaker one for films like itself."
            for film in films
            if not film["has_frame"]
        ]
    warnings += duplicate_warnings(
        (film["id"], patient, film["digest"]) for film, patient in zip(films, patients, strict=True)
    )
    write_json(out, warnings)
    return warnings


def check_masks(
    examples: list[Path],
    out: Path,
    patients: Sequence[str],
    held_out_by: Sequence[str | None],
    folds: int | str,
    feature_sets: Sequence[str],
) -> None:
    """Refuse masks that cannot teach alone, or else write what the report says of them."""
    films = list(map(read_summary, examples))
    try:
        _check_folds(films, held_out_by)
        _check_landmarks(films, feature_sets)
    except InputError as error:
        raise InputError(f"{error} {_WITH_READINGS}") from None
    cohort = {
        "films": len(films),
        "patients": len(set(patients)),
        "test_films": sum(map(bool, held_out_by)) if None in held_out_by else None,
        "with_landmarks": sum(film["has_frame"] for film in films),
    }
    write_json(out, {"cohort": cohort, "settings": films[0]["settings"] | {"folds": folds}})


def _check_folds(films: Sequence[Summary], folds: Sequence[str | None]) -> None:
    """`folds` names the fold that holds each film out; None marks a film that only trains."""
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


def _check_landmarks(films: Sequence[Summary], feature_sets: Sequence[str]) -> None:
    """`feature_sets` are those of the experiment that need landmarks."""
    for film in films:
        if feature_sets and not film["has_frame"]:
            raise InputError(
                f"Row {film['id']!r}: the {feature_sets[0]} features need landmarks and a pixel size."
            )
