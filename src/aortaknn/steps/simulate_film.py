"""Write one film of the simulated cohort."""

from pathlib import Path

from aortaknn.simulate import write_film


def run(image: Path, number: int, seed: int) -> None:
    write_film(image.parents[1], number, seed)
