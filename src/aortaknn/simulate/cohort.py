"""The simulated cohort's sample sheet, which is known without simulating anything."""

import os


def sheet_row(number: int) -> dict[str, str]:
    """The row of film `number`, counted from 1. Paths are relative to the cohort's folder."""
    name = f"sim{number:04d}"
    return {
        "id": name,
        "patient": name,
        "image": f"images/{name}.dcm",
        "mask": f"masks/{name}.png",
        "landmarks": f"landmarks/{name}.csv",
    }


def cohort_rows(count: int) -> list[dict[str, str]]:
    return [sheet_row(number) for number in range(1, count + 1)]


def write_sheet(path: str | os.PathLike[str], count: int) -> None:
    from aortaknn._base.storage import write_text

    lines = [list(sheet_row(1)), *(list(row.values()) for row in cohort_rows(count))]
    write_text(path, "".join(",".join(line) + "\n" for line in lines))
