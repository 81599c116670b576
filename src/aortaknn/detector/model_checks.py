"""Refusing a model whose header no fit could have written, or whose features this version cannot make."""

import numpy as np

from aortaknn.detector.context import CONTEXT_VERSION
from aortaknn.detector.features import FEATURE_SETS
from aortaknn.detector.model_formats import Header, UnusableModel
from aortaknn.settings import schema_problems

_STEEPEST = 1e4  # fitted slopes and intercepts are below 100
_LONGEST_MM = 100


def check_header(header: Header) -> None:
    shared = header["read_options"] | {key: header[key] for key in ("min_deposit_mm2", "category_cutoffs")}
    for name, described in header["detectors"].items():
        _check_definitions(name, described)
        recipe = described["recipe"]
        if problems := schema_problems(shared | {key: recipe[key] for key in ("scales", "scale_unit")}):
            raise _damaged(" ".join(f"its {key!r}: {why}." for key, why in problems))
        if not 0 <= described["first_weight"] < _STEEPEST:
            raise _damaged(f"its first_weight is {described['first_weight']}, which no fit gives.")
        if not 0 < described["threshold"] < 1:
            raise _damaged(f"its threshold is {described['threshold']}, and must lie between 0 and 1.")
        if not (0 < described["slope"] < _STEEPEST and abs(described["intercept"]) < _STEEPEST):
            raise _damaged(
                f"its slope {described['slope']} and intercept {described['intercept']} are no calibration."
            )
        if not all(
            0 < length < _LONGEST_MM for length in (*described["aorta"].values(), *described["smoothing_mm"])
        ):
            raise _damaged("its aorta or smoothing_mm has an impossible length.")
    if not (cutoffs := header["category_cutoffs"])[0] < cutoffs[1]:
        raise _damaged(f"its category_cutoffs, {cutoffs}, do not rise.")
    if not np.isfinite(
        [float(value) for key, value in shared.items() if key.endswith(("_mm", "_mm2"))]
    ).all():
        raise _damaged("one of its settings is not a number.")


def feature_sets_of(recipe: Header) -> list[str]:
    """Its own, and any other whose columns its second pass reads."""
    with_anatomical = recipe["feature_set"] == "learnt" and recipe["second_pass"]
    return [recipe["feature_set"], *["anatomical"] * with_anatomical]


def _check_definitions(name: str, described: Header) -> None:
    if name not in FEATURE_SETS:
        raise UnusableModel(f"needs the feature set {name!r}, which this aortaknn lacks. Upgrade aortaknn.")
    needed = [
        (f"the {used} features", described["feature_versions"][used], FEATURE_SETS[used].version)
        for used in feature_sets_of(described["recipe"])
    ]
    if described["recipe"]["second_pass"]:
        needed.append(("the wall context", described["context_version"], CONTEXT_VERSION))
    for what, theirs, ours in needed:
        if theirs != ours:
            raise UnusableModel(
                f"was made with version {theirs} of {what}, and this aortaknn has version {ours}. "
                "Use the aortaknn that made it, or make the `model` target again."
            )


def _damaged(why: str) -> UnusableModel:
    return UnusableModel(f"is damaged: {why} Copy it again, or make the `model` target.")
