"""The model file's header. An earlier format is brought up to date, a step at a time, and then checked."""

import re
from collections.abc import Callable
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta, Struct

from aortaknn._base.digests import digest
from aortaknn.detector.context import CONTEXT_VERSION
from aortaknn.detector.features import FEATURE_SETS
from aortaknn.io.names import folded
from aortaknn.settings import schema_problems

Header = dict[str, Any]
Arrays = dict[str, np.ndarray]

# Raise it whenever the layout changes, and add the step from the one before to _UPGRADES.
FORMAT_VERSION = 3
_STEEPEST = 1e4  # fitted slopes and intercepts are below 100

_LengthMm = Annotated[float, Meta(gt=0, lt=100)]


class UnusableModel(Exception):
    """The words that follow the file's name in a message."""


class StoredDetector(Struct):
    """The limits refuse values that no fit gives."""

    recipe: dict[str, Any]
    feature_versions: dict[str, int]
    context_version: int
    aorta: dict[str, _LengthMm]
    smoothing_mm: tuple[_LengthMm, _LengthMm]
    network_sha256: str | None
    first_vote: str
    first_neighbors: int
    second_neighbors: int | None
    slope: Annotated[float, Meta(gt=0, lt=_STEEPEST)]
    intercept: Annotated[float, Meta(gt=-_STEEPEST, lt=_STEEPEST)]
    threshold: Annotated[float, Meta(gt=0, lt=1)]
    first_weight: Annotated[float, Meta(ge=0, lt=_STEEPEST)]


class StoredModel(Struct):
    detectors: Annotated[dict[str, StoredDetector], Meta(min_length=1)]
    asked_for: str
    read_options: dict[str, Any]
    min_deposit_mm2: float
    category_cutoffs: tuple[int, int]
    note: str
    trained_on: tuple[str, ...]
    interval_scale: Annotated[float, Meta(gt=0, le=24)] = 1.0
    interval_patients: Annotated[int, Meta(ge=0)] = 0

    def __post_init__(self) -> None:
        """Its settings have the limits of the config's."""
        cutoffs = list(self.category_cutoffs)
        scoring: Header = {"min_deposit_mm2": self.min_deposit_mm2, "category_cutoffs": cutoffs}
        settings = self.read_options | scoring
        for name, detector in self.detectors.items():
            _check_versions(name, detector)
            scales = {key: detector.recipe[key] for key in ("scales", "scale_unit")}
            if problems := schema_problems(settings | scales):
                raise ValueError("; ".join(f"its {key!r}: {why}" for key, why in problems))
        if not cutoffs[0] < cutoffs[1]:
            raise ValueError(f"its category_cutoffs, {cutoffs}, do not rise")
        if not np.isfinite([value for key, value in settings.items() if key.endswith(("_mm", "_mm2"))]).all():
            raise ValueError("one of its settings is not a number")


def stored_model(header: Header, arrays: Arrays) -> StoredModel:
    """The arrays are changed in place."""
    try:
        return msgspec.convert(_upgraded(header, arrays), StoredModel)
    except msgspec.ValidationError as error:
        raise UnusableModel(f"is damaged: {error}. Copy it again, or make the `model` target.") from None


def feature_sets_of(recipe: Header) -> list[str]:
    """Its own, and any other whose columns its second pass reads."""
    with_anatomical = recipe["feature_set"] == "learnt" and recipe["second_pass"]
    return [recipe["feature_set"], *["anatomical"] * with_anatomical]


def _check_versions(name: str, stored: StoredDetector) -> None:
    if name not in FEATURE_SETS:
        raise UnusableModel(f"needs the feature set {name!r}, which this aortaknn lacks. Upgrade aortaknn.")
    needed = [
        (f"the {used} features", stored.feature_versions[used], FEATURE_SETS[used].version)
        for used in feature_sets_of(stored.recipe)
    ]
    if stored.recipe["second_pass"]:
        needed.append(("the wall context", stored.context_version, CONTEXT_VERSION))
    for what, theirs, ours in needed:
        if theirs != ours:
            raise UnusableModel(
                f"was made with version {theirs} of {what}, and this aortaknn has version {ours}. "
                "Use the aortaknn that made it, or make the `model` target again."
            )


def _upgraded(header: Header, arrays: Arrays) -> Header:
    if header["format_version"] > FORMAT_VERSION:
        raise UnusableModel(
            f"has model format version {header['format_version']}, and this aortaknn reads up to version "
            f"{FORMAT_VERSION}. Upgrade aortaknn."
        )
    for version in range(header["format_version"], FORMAT_VERSION):
        if version not in _UPGRADES:
            raise UnusableModel(
                f"has model format version {version}, which this aortaknn cannot convert. "
                "Make the `model` target again."
            )
        header = _UPGRADES[version](header, arrays)
    return header


def _from_format_1(header: Header, _: Arrays) -> Header:
    """Its detectors did not state their definitions. These are the ones that they were all made with."""
    aorta = {"gap_mm": 5.0, "gap_sd_behind_mm": 2.5, "gap_sd_ahead_mm": 7.0}
    aorta |= {"width_mm": 18.5, "width_sd_mm": 2.5, "narrowest_mm": 12.0, "widest_mm": 29.5}
    stated = {"context_version": 1, "aorta": aorta, "smoothing_mm": [1.0, 0.4]}
    stated |= {"network_sha256": None, "first_weight": 0.0}
    detectors = {
        name: one | stated | {"feature_versions": {name: 1}, "first_vote": one["recipe"]["vote"]}
        for name, one in header["detectors"].items()
    }
    return header | {"detectors": detectors}


def _from_format_2(header: Header, arrays: Arrays) -> Header:
    """It named each training film by its id, which would appear in the results of other cohorts."""
    numbers: dict[str, int] = {}

    def unnamed(name: str) -> str:
        id, inserted = re.match(r"(.*?)( \(inserted\)|)$", name, re.DOTALL).groups()  # type: ignore[union-attr]
        is_ours = re.fullmatch(r"simulated \d+", id)
        return name if is_ours else f"film {numbers.setdefault(id, len(numbers) + 1)}{inserted}"

    for key in [key for key in arrays if key.endswith(".patch_films")]:
        names, places = np.unique(arrays[key], return_inverse=True)
        renamed = np.array(list(map(unnamed, names.tolist())))[places]
        arrays[key] = renamed if numbers else arrays[key]
    return header | {"trained_on": list(map(id_digest, numbers))}


def id_digest(id: str) -> str:
    """All that a model of format 1 or 2 can still know a training film by."""
    return digest(folded(id).replace("/", "_"))


_UPGRADES: dict[int, Callable[[Header, Arrays], Header]] = {1: _from_format_1, 2: _from_format_2}
