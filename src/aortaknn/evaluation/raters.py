"""Agreement between every pair of raters: the software, each reader, and the scores of masks."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from aortaknn.evaluation.agreement import icc, quadratic_kappa, score_measures
from aortaknn.evaluation.jackknife import MINUS_ONE_TO_ONE, UNBOUNDED
from aortaknn.evaluation.measures import Jackknife
from aortaknn.evaluation.readings import BUNDLED, MASKS, SOFTWARE, Reading
from aortaknn.evaluation.repeats import by_person
from aortaknn.scoring import CATEGORIES, CELLS

OK_SUFFIX = "_ok"  # of a measure that is over the films with status `ok` alone
AGREEMENT_COLUMNS = ("rater", "against", "measure", "value", "low", "high", "films")
CATEGORY_COLUMNS = ("rater", "against", "rater_category", "against_category", "films")
COMPARISON_COLUMNS = ("measure", "trained", "bundled", "difference", "low", "high", "films")

_MODELS = SOFTWARE, BUNDLED


class RaterTables(NamedTuple):
    agreement: pd.DataFrame
    scores: pd.DataFrame  # a row for each film and rater, the largest disagreement first
    categories: pd.DataFrame


def rater_tables(
    ratings: Sequence[Reading],
    patients: Mapping[str, str],
    status: Mapping[str, str],
    cutoffs: Sequence[int],
    seed: int,
) -> RaterTables:
    """`patients` and `status` are by id. A pair is compared on the films that both have rated."""
    scores = _rating_table(ratings, patients, status)
    # The order makes the software `rater`, and a reader `against`, whose word is the truth for sensitivity.
    raters = sorted(
        set(scores["rater"]), key=lambda name: (name != SOFTWARE, name != BUNDLED, name == MASKS, name)
    )
    by_rater = {name: rows.set_index("id").sort_index() for name, rows in scores.groupby("rater")}
    measures, categories = [], []
    for rater, against in combinations(raters, 2):
        if (rater, against) == _MODELS:
            continue
        first, second = by_rater[rater].align(by_rater[against], join="inner", axis=0)
        if first.empty:
            continue
        pair, ok = {"rater": rater, "against": against}, first["status"] == "ok"
        of_ok = _pair_measures(first[ok], second[ok], cutoffs, seed)
        measures += [
            _pair_measures(first, second, cutoffs, seed).assign(**pair),
            of_ok.assign(**pair, measure=of_ok["measure"] + OK_SUFFIX),
        ]
        categories.append(_categories(first, second, cutoffs).assign(**pair))
    return RaterTables(_joined(measures, AGREEMENT_COLUMNS), scores, _joined(categories, CATEGORY_COLUMNS))


def model_comparison(scores: pd.DataFrame, seed: int) -> pd.DataFrame:
    """The trained model less the bundled one, against the readers' mean, with paired intervals."""
    totals = {name: scores[scores["rater"] == name].set_index("id")["aac24"] for name in _MODELS}
    films = pd.DataFrame(totals | {"truth": _reference(scores)}).dropna().sort_index()
    cohort = Jackknife(scores.groupby("id")["patient"].first()[films.index].tolist(), seed)
    truth = films["truth"].to_numpy(float)
    trained, bundled = (
        {
            "aac24_icc": icc(cohort, truth, found),
            "aac24_mean_absolute_error": cohort.mean(np.abs(found - truth)),
            "aac24_bias": cohort.mean(found - truth),
        }
        for found in (films[name].to_numpy(float) for name in _MODELS)
    )
    rows = [
        (
            name,
            trained[name][0],
            bundled[name][0],
            *cohort.estimate(trained[name] - bundled[name], UNBOUNDED),
            len(films),
        )
        for name in trained
    ]
    return pd.DataFrame(rows, columns=COMPARISON_COLUMNS)


def _rating_table(
    ratings: Sequence[Reading], patients: Mapping[str, str], status: Mapping[str, str]
) -> pd.DataFrame:
    grades = ["aac24", *CELLS]
    rows = [(one.id, patients[one.id], status[one.id], one.reader, one.aac24, *one.cells) for one in ratings]
    table = pd.DataFrame(rows, columns=["id", "patient", "status", "rater", *grades])
    table[grades] = table[grades].astype(float)
    automatic = table[table["rater"] == SOFTWARE].set_index("id")["aac24"]
    table.insert(3, "disagreement", table["id"].map(automatic - _reference(table)).astype(float))
    order = table.assign(size=-table["disagreement"].abs(), later=table["rater"] != SOFTWARE)
    return table.loc[order.sort_values(["size", "id", "later", "rater"]).index].reset_index(drop=True)


def _reference(scores: pd.DataFrame) -> pd.Series:
    """Each film's mean over its readers or, if none gave it a total, its mask's score."""
    read = scores[~scores["rater"].isin([*_MODELS, MASKS])]
    person = {name: own[0] for own in by_person(read["rater"]) for name in own}
    readers = read.groupby(["id", read["rater"].map(person)])["aac24"].mean().groupby("id").mean()
    return readers.combine_first(scores[scores["rater"] == MASKS].set_index("id")["aac24"])


def _pair_measures(
    first: pd.DataFrame, second: pd.DataFrame, cutoffs: Sequence[int], seed: int
) -> pd.DataFrame:
    totalled = first["aac24"].notna() & second["aac24"].notna()
    cohort = Jackknife(first.loc[totalled, "patient"].tolist(), seed)
    found, truth = (one.loc[totalled, "aac24"].to_numpy() for one in (first, second))
    called, was = (np.digitize(totals, cutoffs).astype(float) for totals in (found, truth))
    measures = score_measures(cohort, truth, found) | {
        "category_agreement": cohort.proportion(called == was),
        "category_kappa": cohort.estimate(
            quadratic_kappa(cohort, called[:, None], was[:, None]), MINUS_ONE_TO_ONE
        ),
    }
    tables = [cohort.table(measures)]
    for cutoff in cutoffs:
        agreeing, positive = (found >= cutoff) == (truth >= cutoff), truth >= cutoff
        for name, counted in (("sensitivity", positive), ("specificity", ~positive)):
            share = cohort.proportion(agreeing & counted, counted)
            tables.append(cohort.table({f"{name}_at_{cutoff}": share}).assign(films=counted.sum()))
    for name, cells in {"cell": list(CELLS), **{cell: [cell] for cell in CELLS}}.items():
        graded = (first[cells].notna() & second[cells].notna()).any(axis=1)
        if graded.any():
            cohort = Jackknife(first.loc[graded, "patient"].tolist(), seed)
            grades = [one.loc[graded, cells].to_numpy() for one in (first, second)]
            calcified = np.nansum(np.hstack(grades), axis=1) > 0  # films of zeros tell little of a kappa
            kappa = cohort.estimate(quadratic_kappa(cohort, *grades), MINUS_ONE_TO_ONE, calcified)
            tables.append(cohort.table({f"{name}_kappa": kappa}))
    return pd.concat(tables, ignore_index=True)


def _categories(first: pd.DataFrame, second: pd.DataFrame, cutoffs: Sequence[int]) -> pd.DataFrame:
    totals = np.column_stack([first["aac24"], second["aac24"]])
    counts = np.zeros((len(CATEGORIES),) * 2, dtype=int)
    np.add.at(counts, tuple(np.digitize(totals[~np.isnan(totals).any(axis=1)], cutoffs).T), 1)
    rows = [(CATEGORIES[called], CATEGORIES[was], films) for (called, was), films in np.ndenumerate(counts)]
    return pd.DataFrame(rows, columns=CATEGORY_COLUMNS[2:])


def _joined(tables: Sequence[pd.DataFrame], columns: Sequence[str]) -> pd.DataFrame:
    return pd.concat(tables, ignore_index=True)[list(columns)] if tables else pd.DataFrame(columns=columns)
