"""The model file's formats. An earlier one is brought up to date, a step at a time, as it is read."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from aortaknn._base.digests import digest
from aortaknn.io.names import folded

Header = dict[str, Any]
Arrays = dict[str, np.ndarray]

# Raise it whenever the layout changes, and add the step from the one before to _UPGRADES.
FORMAT_VERSION = 3


class UnusableModel(Exception):
    """The words that follow the file's name in a message."""


def upgraded(header: Header, arrays: Arrays) -> Header:
    """The arrays are changed in place."""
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
