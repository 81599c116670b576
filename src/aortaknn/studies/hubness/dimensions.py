"""How occurrences and co-occurrences change with dimension, on standard normal points."""

from dataclasses import asdict

import numpy as np
import pandas as pd

from aortaknn._base.runtime import generator
from aortaknn.hubness import cooccurrence, hubness_statistics
from aortaknn.neighbors import NeighborIndex

DIMENSIONS = (2, 3, 10, 30, 100)
POINTS, K, DRAWS = 1000, 10, 10


def dimension_study(seed: int = 0, draws: int = DRAWS) -> dict[str, pd.DataFrame]:
    """Tables by name, each with a first column `dimensions`."""
    studies = {dimensions: _study(dimensions, seed, draws) for dimensions in DIMENSIONS}
    return {
        name: pd.concat({d: study[name] for d, study in studies.items()}, names=["dimensions"])
        .reset_index(level=0)
        .reset_index(drop=True)
        for name in studies[DIMENSIONS[0]]
    }


def _study(dimensions: int, seed: int, draws: int) -> dict[str, pd.DataFrame]:
    """Means over the draws, but for the frequent pairs, which are those of the first."""
    clouds = generator(seed, "dimension study", dimensions).normal(size=(draws, POINTS, dimensions))
    all_lists = [NeighborIndex(cloud).query_self(K)[1] for cloud in clouds]
    pairs = [cooccurrence(lists) for lists in all_lists]
    statistics = pd.DataFrame(
        asdict(hubness_statistics(lists)) | {"pairs_seen": found.pairs_seen} | found.linkage
        for lists, found in zip(all_lists, pairs, strict=True)
    )
    points = pd.concat(pd.DataFrame({"occurrences": p.occurrences, "partners": p.partners}) for p in pairs)
    first, second, together = pairs[0].frequent_pairs.T
    frequent = {
        "first": first,
        "second": second,
        "cooccurrences": together,
        "first_occurrences": pairs[0].occurrences[first],
        "second_occurrences": pairs[0].occurrences[second],
    }
    return {
        "statistics": statistics.dropna(axis="columns").mean().to_frame().T,
        "occurrences": _shares("occurrences", [np.bincount(found.occurrences) for found in pairs]),
        "cooccurrences": _shares("cooccurrences", [found.pair_histogram for found in pairs]),
        "partners": _shares("partners", [found.partner_histogram for found in pairs]),
        "linkage": points.groupby("occurrences", as_index=False).mean(),
        "frequent_pairs": pd.DataFrame(frequent),
    }


def _shares(name: str, histograms: list[np.ndarray]) -> pd.DataFrame:
    totals = pd.DataFrame(histograms).sum().to_numpy()
    return pd.DataFrame({name: np.arange(len(totals)), "share": totals / totals.sum()})
