"""The tables and figures of hubness against dimension."""

from pathlib import Path

from aortaknn.evaluation.vote_dimensions import DRAWS, POINTS, K, dimension_study
from aortaknn.figures import hubness_dimensions as figures
from aortaknn.tables import write_table


def run(*, seed: int, statistics: Path) -> None:
    """Everything is written beside `statistics`."""
    folder, tables = statistics.parent, dimension_study(seed)
    write_table(statistics, tables["statistics"])
    write_table(folder / "frequent_pairs.csv", tables["frequent_pairs"])
    note = f"Generated: {DRAWS} draws of {POINTS:,} standard normal points; k = {K}"
    figures.occurrences(tables["occurrences"], tables["statistics"], folder / "occurrences", note)
    figures.cooccurrences(tables["cooccurrences"], tables["partners"], folder / "cooccurrences", note)
    figures.hub_linkage(tables["linkage"], tables["statistics"], folder / "hub_linkage", note)
