"""Numbers, lists, citations and the tables' short names, as a reader would write them."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from aortaknn.evaluation.readings import SOFTWARE
from aortaknn.evaluation.rows import UNNAMED_READER
from aortaknn.results.report.readers import Pair
from aortaknn.scoring.grades import CATEGORIES, MOST_AAC24

_MOST_PAIRS_QUOTED = 6  # as four readers make


class Measure(NamedTuple):
    title: str
    digits: int
    meaning: str


_MEASURES = {
    "pixel_auc": Measure(
        "Pixel AUC", 3, "The chance that a calcium pixel outranks a background pixel. Guessing gives 0.5."
    ),
    "pixel_average_precision": Measure(
        "Average precision", 2, "The share of called pixels that are calcium, averaged over sensitivities."
    ),
    "dice": Measure(
        "Dice", 2, "Overlap divided by the mean of both areas, averaged over films with calcium."
    ),
    "pooled_dice": Measure("Pooled Dice", 2, "Dice, with the pixels of all films taken together."),
    "clear_film_specificity": Measure(
        "Clear films left clear", 2, "The share of films without calcium where none was detected."
    ),
    "brier": Measure("Brier score", 4, "The probabilities' mean squared error; 0 is perfect."),
    "brier_skill": Measure(
        "Brier skill", 2, "The share by which that error is lower than from always answering the prevalence."
    ),
    "deposit_sensitivity": Measure(
        "Share of deposits found", 2, "Annotated deposits that a true detection overlaps."
    ),
    "false_detections_per_film": Measure(
        "False detections per film", 2, "Detections of which less than a fifth is annotated."
    ),
    "aac24_icc": Measure(
        "AAC-24, intraclass correlation", 2, "ICC(2,1), for absolute agreement of the scores; 1 is perfect."
    ),
    "aac24_mean_absolute_error": Measure(
        "AAC-24, mean absolute error", 1, "In points, whether the score was too high or too low."
    ),
    "aac24_bias": Measure("AAC-24, bias", 1, "The mean difference. Below 0, the detector scores too low."),
    "aac24_lower_limit": Measure(
        "AAC-24, lower limit of agreement", 1, "The bias minus 1.96 standard deviations of the differences."
    ),
    "aac24_upper_limit": Measure(
        "AAC-24, upper limit of agreement", 1, "The bias plus 1.96 standard deviations of the differences."
    ),
    "category_agreement": Measure(
        "Same category", 2, "The share of films on which both say low, both moderate or both high."
    ),
}
METRIC_MEANINGS = {
    "euclidean": "The features as they are",
    "normalized": "Each feature divided by its standard deviation",
    "empirical": "Whitened by the training pixels' covariance",
    "theoretical": "Whitened by the covariance of a random (Brownian) image",
    "optimized": "Learnt, so that fewer neighbours have the wrong label",
}
_FEATURE_SETS = {"derivatives": "Gaussian derivatives", "all": "all features"}


_WORKS = {
    "chen": "Chen C, Chernoff K, Karemore G, Lo P, Nielsen M, Lauze F. Novel classification using adaptive "
    "metric k-NN. 1st IEEE Workshop on Kernels and Distances for Computer Vision (ICCV), Barcelona, 2011.",
    "tomasev": "Tomašev N, Mladenić D. Hub co-occurrence modeling for robust high-dimensional kNN "
    "classification. ECML PKDD, Prague, 2013.",
    "kauppila": "Kauppila LI, et al. New indices to classify location, severity and progression of calcific "
    "lesions in the abdominal aorta: a 25-year follow-up study. Atherosclerosis 1997;132(2):245-250.",
    "newcombe": "Newcombe RG. Confidence Intervals for Proportions and Related Measures of Effect Size. CRC "
    "Press, 2013.",
    "shrout": "Shrout PE, Fleiss JL. Intraclass correlations: uses in assessing rater reliability. "
    "Psychological Bulletin 1979;86(2):420-428.",
    "bland": "Bland JM, Altman DG. Statistical methods for assessing agreement between two methods of "
    "clinical measurement. Lancet 1986;327(8476):307-310.",
    "cohen": "Cohen J. Weighted kappa: nominal scale agreement with provision for scaled disagreement or "
    "partial credit. Psychological Bulletin 1968;70(4):213-220.",
}


def measure(name: str) -> Measure:
    return _MEASURES.get(name, Measure(name.replace("_", " ").capitalize(), 3, ""))


def features(feature_set: str) -> str:
    return _FEATURE_SETS.get(feature_set, f"{feature_set} features")


def number(value: float | None, digits: int = 0) -> str:
    return "–" if value is None else f"{value:z.{digits}f}".replace("-", "−")


def signed(value: float, digits: int = 0) -> str:
    return "+" * (round(value, digits) > 0) + number(value, digits)


def mean_change(row: Mapping[str, Any]) -> str:
    between = f" (95% CI {interval(row['low'], row['high'], 1)})"
    return f"{signed(row['mean'], 1)} points{between * (row['low'] is not None)}"


def difference(value: float) -> str:
    """With as many digits as it takes to show on which side of 0 it lies."""
    return number(value, next((digits for digits in range(3, 7) if round(value, digits)), 3))


def interval(low: float | None, high: float | None, digits: int) -> str:
    return (
        "no interval" if low is None or high is None else f"{number(low, digits)} to {number(high, digits)}"
    )


def estimate(row: Mapping[str, Any], *remarks: str) -> str:
    """A measure's value with its interval."""
    digits = measure(row["measure"]).digits
    between = "no interval" if row["low"] is None else f"95% CI {interval(row['low'], row['high'], digits)}"
    return f"{number(row['value'], digits)} ({'; '.join([between, *remarks])})"


def rater(name: str) -> str:
    """A reader who goes by a number would be taken for one of the figures around it."""
    return f"reader {name}" if name[:1].isdigit() else name


def each_pair(pairs: Sequence[Pair], name: str, counts: bool = False) -> str:
    """Each pair's measure with its own interval. Of many, the lowest and the highest; of none, ""."""
    pairs = [pair for pair in pairs if pair.measures[name]["value"] is not None]

    def said(pair: Pair) -> str:
        row = pair.measures[name]
        against = "the reference grades" if pair.against == UNNAMED_READER else rater(pair.against)
        whose = f"against {against}" if pair.rater == SOFTWARE else f"for {rater(pair.rater)} and {against}"
        return f"{estimate(row, *[counted(row['films'], 'image')] * counts)} {whose}"

    if len(pairs) <= _MOST_PAIRS_QUOTED:
        return listed(list(map(said, pairs))) if pairs else ""
    lowest, *_, highest = sorted(pairs, key=lambda pair: pair.measures[name]["value"])
    return f"{said(lowest)} at the lowest, and {said(highest)} at the highest, of {len(pairs)} pairs"


def contest(row: Mapping[str, Any]) -> str:
    """Whether training from the readings helped."""
    if row["winner"] is None:
        return "The trained model and the bundled one agreed equally well with the readers."
    loser = "bundled" if row["winner"] == "trained" else "trained"
    title = "an ICC" if row["measure"] == "aac24_icc" else "a mean absolute error"
    text = (
        f"The {row['winner']} model agreed better with the readers than the {loser} one"
        f"{'' if row['clear'] else ', but its lead is not clear'}: {title} of "
        f"{number(row[row['winner']], 3)} against {number(row[loser], 3)}, each with the readers' mean"
    )
    if row["low"] is None:
        return f"{text} (the lead has no interval)."
    ends = sorted(row[end] * (1 if row["difference"] > 0 else -1) for end in ("low", "high"))
    return f"{text} (paired 95% CI of the lead, {difference(ends[0])} to {difference(ends[1])})."


def categories(cutoffs: Sequence[int]) -> dict[str, str]:
    """Each category → its scores."""
    spans = zip((0, *cutoffs), (*(cutoff - 1 for cutoff in cutoffs), MOST_AAC24), strict=True)
    return {
        name: " to ".join(map(str, dict.fromkeys(span))) for name, span in zip(CATEGORIES, spans, strict=True)
    }


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def listed(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


class Citations:
    """The works that the methods text cites, numbered in the order of citation."""

    def __init__(self) -> None:
        self._marks: dict[str, str] = {}

    def __call__(self, key: str) -> str:
        return self._marks.setdefault(key, f"[{len(self._marks) + 1}]")

    def references(self) -> list[str]:
        """Each number is part of its text, so that it survives being pasted."""
        return [f"{mark} {_WORKS[key]}" for key, mark in self._marks.items()]
