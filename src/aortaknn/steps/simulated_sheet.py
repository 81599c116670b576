"""Write the simulated cohort's sample sheet."""

from pathlib import Path

from aortaknn.simulate import write_sheet


def run(out: Path, simulated_images: int) -> None:
    write_sheet(out, simulated_images)
