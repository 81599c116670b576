"""How often a change is called beyond error, when there is none and when there is one of 6 or more."""

import argparse
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from msgspec.structs import replace

from aortaknn import predict
from aortaknn._base.tables import read_table
from aortaknn.results.folder import ResultsFolder
from aortaknn.results.register import Entry, Register
from aortaknn.results.tables import read_patients

LEAST_RISE = 6


def change_between(folder, first, second):
    """The row of change.csv that these two scored films would get as one patient's visits."""
    films = [replace(film, columns=[("visit", visit)]) for film, visit in ((first, "1"), (second, "2"))]
    register = Register(entries={film.id: Entry(named="p") for film in films})
    (patient,) = read_patients(folder, films, register)
    return next(patient.changes())


def measure(samples, truth, out, cores):
    sheet = pd.read_csv(samples, dtype=str)[["id", "image", "spacing_mm", "patient", "visit"]]
    sheet["image"] = [Path(samples).resolve().parent / image for image in sheet["image"]]
    with TemporaryDirectory() as scratch:
        sheet.to_csv(bare := Path(scratch, "samples.csv"), index=False)
        predict(None, bare, out, cores=cores)
    folder = ResultsFolder(out)
    same = read_table(folder.outputs.change)
    flags = Counter(flag for cell in same["flags"].dropna() for flag in cell.split(";"))
    print(f"The same calcium: {same['beyond_error'].eq(True).sum()} of {len(same)} are beyond error.")
    print(
        f"  SD of the change {same['change'].std():.2f}, of the continuous one "
        f"{same['change_continuous'].std():.2f}; mean width {(same.change_high - same.change_low).mean():.1f}"
    )
    print(f"  Flags: {dict(flags)}")

    films, true = {film.id: film for film in folder.films()}, read_table(truth).set_index("id")["aac24"]
    found = {}  # patient → whether a rise is found with each other's second film, the least true rise first
    for own in same.itertuples():
        donors = [
            id for id in same["id_to"] if id != own.id_to and true[id] >= true[own.id_from] + LEAST_RISE
        ]
        rows = [change_between(folder, films[own.id_from], films[id]) for id in sorted(donors, key=true.get)]
        if rows:
            found[own.patient] = [bool(row["beyond_error"]) and row["change"] > 0 for row in rows]
    print(f"Another patient's second film, at least {LEAST_RISE} higher, for {len(found)} patients:")
    print(f"  drawn at random, {np.mean([np.mean(own) for own in found.values()]):.0%} are beyond error")
    print(f"  the one that is least higher, {np.mean([own[0] for own in found.values()]):.0%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("samples", help="a sheet with visits 1 and 2 of each patient, of the same calcium")
    parser.add_argument("truth", help="a table of each id's true aac24")
    parser.add_argument("--out", help="a folder to keep the scores in")
    parser.add_argument("--cores", type=int)
    given = parser.parse_args()
    with TemporaryDirectory() as scratch:
        measure(given.samples, given.truth, given.out or Path(scratch, "scored"), given.cores)
