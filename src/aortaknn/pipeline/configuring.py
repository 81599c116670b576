"""A run's settings, from its files and its command line, checked against the package's methods."""

from collections.abc import Iterable, Mapping
from typing import Any

from aortaknn._base.errors import InputError, unknown
from aortaknn._base.storage import StrPath
from aortaknn.detector.features import FEATURE_SETS
from aortaknn.metrics import METRICS, suits
from aortaknn.settings import read_config, resolve, upgraded
from aortaknn.votes import VOTES

_SCALES = {"mm": (0.05, 30.0), "px": (0.3, 200.0)}  # from under a fine pixel to a vertebra's size
_USUAL = {  # least, most, and what happens beyond them
    "min_deposit_mm2": (0, 100, "nearly every deposit would be dropped"),
    "region_ahead_mm": (10, 80, "the band would end before the aorta does"),
}


def configured(
    typed: Mapping[str, Any], files: Iterable[StrPath] = (), merged: Mapping[str, Any] = {}
) -> dict[str, Any]:
    """A later file outranks an earlier one, and what was `typed` outranks both.

    `merged` is Snakemake's own merge of these, which also has what a module was given.
    """
    given = dict(merged)
    for content in (*map(upgraded, map(read_config, files)), typed):
        given |= {key: value for key, value in content.items() if key != "detector" or key not in merged}
    _check_methods(settings := resolve(given))
    return settings


def absurd_settings(settings: Mapping[str, Any]) -> list[str]:
    """Warnings of those that are legal, but can hardly be meant."""
    unit = settings["scale_unit"]
    finest, coarsest = _SCALES[unit]
    warnings = [
        f"A scale of {scale:g} {unit} is implausible: it is far "
        f"{'finer than a pixel' if scale < finest else 'coarser than any deposit'}. "
        f"Useful scales are {finest:g} to {coarsest:g} {unit}."
        for scale in settings["scales"]
        if not finest <= scale <= coarsest
    ]
    return warnings + [
        f"{key} = {settings[key]:g} is implausible: {effect}."
        for key, (least, most, effect) in _USUAL.items()
        if settings[key] is not None and not least <= settings[key] <= most
    ]


def _check_methods(settings: dict[str, Any]) -> None:
    """Check names against the package's tables, and put lists of them in the tables' order."""
    detector = settings["detector"]
    tables: dict[str, Mapping[str, Any]] = {"feature_set": FEATURE_SETS, "metric": METRICS, "vote": VOTES}
    for kind, table in tables.items():
        for key, names in ((f"{kind}s", settings[f"{kind}s"]), (f"detector.{kind}", [detector[kind]])):
            for name in names:
                if name not in table:
                    raise InputError(f"Config key {key!r}: {unknown(kind.replace('_', ' '), name, table)}")
        settings[f"{kind}s"] = [name for name in table if name in settings[f"{kind}s"]]
    asked = [("metrics", settings["metrics"], name) for name in settings["feature_sets"]]
    for key, metrics, feature_set in [*asked, ("detector", [detector["metric"]], detector["feature_set"])]:
        if not any(suits(metric, feature_set) for metric in metrics):
            raise InputError(f"Config key {key!r}: {metrics[0]} has no model of the {feature_set} features.")
    for key, votes, k in (
        ("neighbors", settings["votes"], settings["neighbors"]),
        ("detector.neighbors", [detector["vote"]], detector["neighbors"]),
    ):
        if k < 2 and "anhbnn" in votes:
            raise InputError(f"Config key {key!r}: anhbnn reads pairs of neighbours, and needs at least 2.")
