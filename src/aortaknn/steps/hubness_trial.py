"""Cross-validate every vote on one data set."""

from pathlib import Path

from aortaknn.errors import InputError
from aortaknn.evaluation.vote_datasets import embedded_dataset
from aortaknn.evaluation.vote_study import cross_validate
from aortaknn.io.datasets import read_dataset


def run(
    *,
    name: str,
    hubness_neighbors: int,
    hubness_distance: str,
    hubness_folds: int,
    hubness_repeats: int,
    seed: int,
    data: list[str],
    out: Path,
) -> None:
    """`data` is the user's file, or empty for the embedded data set of this `name`."""
    points, labels = read_dataset(*data) if data else embedded_dataset(name, seed)
    try:
        trial = cross_validate(
            points,
            labels,
            k=hubness_neighbors,
            distance=hubness_distance,
            folds=hubness_folds,
            repeats=hubness_repeats,
            seed=seed,
        )
    except InputError as error:
        raise InputError(f"{data[0] if data else name}: {error}") from None
    trial.save(out)
