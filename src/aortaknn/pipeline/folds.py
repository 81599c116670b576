"""Which fold holds each patient out, and which films are mapped in one job."""

import hashlib
from collections.abc import Collection, Iterable

from aortaknn._base.errors import InputError
from aortaknn.io.names import fold_without

SPLIT = "split"
_MOST_SIDE_FOLDS = 5
_BATCH_FILMS = 12, 30  # the fewest and the most
_BATCH_ENDS_ONE_IN = 8


def cross_validation(
    masked: Collection[str], graded: Collection[str], folds: int | str, seed: int
) -> dict[str, str]:
    """Patient → fold. Those with masks are dealt first, so that readings never change the paper's folds."""
    patients = {*masked, *graded}
    if not isinstance(folds, int):
        return {patient: fold_without(patient) for patient in patients}
    if folds > len(patients):
        truth = "a mask or a reading" if graded else "a mask"
        raise InputError(
            f"Config key 'folds': {folds} is more than the {len(patients)} patients with {truth}."
        )
    shuffled = sorted(patients, key=lambda name: (name not in masked, _digest(f"{seed} {name}")))
    return {patient: f"fold-{place % folds + 1}" for place, patient in enumerate(shuffled)}


def fixed_split(tested: Collection[str], also_mapped: Collection[str]) -> dict[str, str]:
    """A training patient who has a film to be mapped, `also_mapped`, is held out by a side fold."""
    side = {
        patient: f"side-{place % _MOST_SIDE_FOLDS + 1}" for place, patient in enumerate(sorted(also_mapped))
    }
    return dict.fromkeys(tested, SPLIT) | side


def batches(films: Iterable[str]) -> dict[str, list[str]]:
    """Name → films. A film's own name says where a batch ends, so adding one leaves most batches alone."""
    made: list[list[str]] = [[]]
    for film in films:
        made[-1].append(film)
        may_end = len(made[-1]) >= _BATCH_FILMS[0] and int(_digest(film), 16) % _BATCH_ENDS_ONE_IN == 0
        if may_end or len(made[-1]) == _BATCH_FILMS[1]:
            made.append([])
    return {_digest(batch[0])[:10]: batch for batch in made if batch}


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
