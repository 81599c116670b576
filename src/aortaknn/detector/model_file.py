"""model.npz: arrays and a JSON header, never a pickle. `load_model` describes the format."""

import hashlib
import json
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

import msgspec
import numpy as np

import aortaknn
from aortaknn._base.errors import InputError
from aortaknn._base.storage import StrPath, json_array, under, write_arrays
from aortaknn.classifier.knn import Knn
from aortaknn.detector.bundled import BUNDLED, FILTERS_FILE, MODEL_FILE
from aortaknn.detector.context import CONTEXT_COLUMNS, CONTEXT_VERSION
from aortaknn.detector.detector import Detector
from aortaknn.detector.features import FEATURE_SETS
from aortaknn.detector.features.patches import PATCH_SIDE
from aortaknn.detector.method import Definitions, Recipe
from aortaknn.detector.model import Model
from aortaknn.detector.model_formats import (
    FORMAT_VERSION,
    Header,
    StoredDetector,
    UnusableModel,
    feature_sets_of,
    stored_model,
)
from aortaknn.film.aorta import AortaPrior
from aortaknn.io import ReadOptions
from aortaknn.metrics import Metric
from aortaknn.votes import VOTES

LARGEST_MODEL_BYTES = 4 * 2**30  # unpacked

_FORMAT = "aortaknn model"
_AS_FIRST_DIGESTED = {"format_version": 2, "finds_landmarks": True}  # a new format must not rename a model
_NUMBERS = ("slope", "intercept", "threshold", "first_weight")
_PATCHES = ("patches", "patch_films", "patch_pixels")
# What NumPy, zipfile and our own checks raise on a file that is not whole.
_DAMAGE = (
    *(ValueError, KeyError, TypeError, IndexError, AttributeError, RuntimeError),
    *(EOFError, OSError, MemoryError, zipfile.BadZipFile, zlib.error),
)


def save_model(path: StrPath, model: Model, *, compress: bool = True, with_network: bool = True) -> None:
    """Write a model that `load_model` reads.

    Parameters
    ----------
    path : path
    model : Model
    compress : bool
        False is quicker, and gives a larger file.
    with_network : bool
        False leaves the learnt filters out. They must then lie beside the model, as `filters.onnx`.
    """
    header, arrays = _contents(model)
    header["written_by"] = f"aortaknn {aortaknn.__version__}"
    kept = {name: array for name, array in arrays.items() if with_network or not name.endswith(".network")}
    write_arrays(path, {"header": json_array(header), **kept}, compress=compress)


def load_model(path: StrPath | None = None) -> Model:
    """Read a model, and check it.

    Parameters
    ----------
    path : path, optional
        A file from the workflow's `model` target, of this or any earlier version. By default, the
        bundled model.

    Returns
    -------
    Model

    Raises
    ------
    InputError
        If the file is missing or damaged, has a later format or features of another version, or unpacks to
        more than 4 GB.

    Notes
    -----
    The file is a NumPy archive. Earlier formats are converted as they are read. In its members' names,
    `<set>` is a feature set.

    header
        JSON: `format_version` (3); each detector's settings, calibration, threshold and feature versions; how
        to read and score films; the interval's scale; and the digests of the training films' pixels.
    <set>.first.components, .references
        The metric, and the training points mapped by it. `<set>.second.*` is the same for the second pass.
    <set>.labels, .groups
        Each point's label and patient. `<set>.first.*` has the first pass's, if they differ.
    <set>.patches, .patch_films, .patch_pixels
        The calcium points' pictures, their films' digests, and their places.
    learnt.network
        The ONNX network, so that a later version's filters change nothing.
    """
    is_bundled = path is None or (str(path) == "bundled" and not Path(path).exists())  # as the setting has it
    path = BUNDLED / MODEL_FILE if is_bundled or path is None else Path(path)
    try:
        with np.load(path, allow_pickle=False) as archive:
            if sum(member.file_size for member in archive.zip.infolist()) > LARGEST_MODEL_BYTES:
                raise UnusableModel(
                    f"unpacks to more than {LARGEST_MODEL_BYTES >> 30} GB, the limit for a model."
                )
            header = json.loads(str(archive["header"]))
            _require(header["format"] == _FORMAT and header["format_version"] >= 1)
            arrays = dict(archive)
        stored = stored_model(header, arrays)
        detectors = {
            name: _detector(one, under(f"{name}.", arrays), path.with_name(FILTERS_FILE))
            for name, one in stored.detectors.items()
        }
        _require(stored.asked_for in FEATURE_SETS)
        _require(all(name == detector.recipe.feature_set for name, detector in detectors.items()))
        options = ReadOptions(**stored.read_options)
        made: Header = {"detectors": detectors, "read_options": options}
        return Model(**msgspec.structs.asdict(stored) | made)
    except UnusableModel as error:
        raise InputError(f"{path} {error}") from None
    except FileNotFoundError:
        raise InputError(f"{path}: no such model. The `model` target makes one.") from None
    except _DAMAGE:
        raise InputError(
            f"{path} is damaged, or is not an aortaknn model. Copy it again, or make the `model` target."
        ) from None


def model_digest(model: Model) -> str:
    """A short name for all that a model holds, whichever file it came from."""
    header, arrays = _contents(model)
    header = {key: value for key, value in header.items() if key != "trained_on"} | _AS_FIRST_DIGESTED
    digest = hashlib.sha256(json.dumps(header, sort_keys=True).encode())
    for array in arrays.values():
        digest.update(np.ascontiguousarray(array).tobytes())
    return digest.hexdigest()[:12]


def _contents(model: Model) -> tuple[Header, dict[str, np.ndarray]]:
    header = {
        "format": _FORMAT,
        "format_version": FORMAT_VERSION,
        "detectors": {name: _described(detector) for name, detector in model.detectors.items()},
        "asked_for": model.asked_for,
        "read_options": asdict(model.read_options),
        "min_deposit_mm2": float(model.min_deposit_mm2),
        "category_cutoffs": list(model.category_cutoffs),
        "note": model.note,
        "trained_on": list(model.trained_on),
    }
    if model.interval_patients:
        header |= {"interval_scale": model.interval_scale, "interval_patients": model.interval_patients}
    return header, {
        f"{name}.{key}": array for name, one in model.detectors.items() for key, array in _arrays(one).items()
    }


def _described(detector: Detector) -> Header:
    recipe, network = detector.recipe, detector.definitions.network
    return {
        "recipe": asdict(recipe),
        "feature_versions": {name: FEATURE_SETS[name].version for name in feature_sets_of(asdict(recipe))},
        "context_version": CONTEXT_VERSION,
        "aorta": asdict(detector.definitions.aorta),
        "smoothing_mm": detector.definitions.smoothing_mm,
        "network_sha256": network and hashlib.sha256(network).hexdigest(),
        "first_vote": detector.first.vote,
        "first_neighbors": detector.first.k,
        "second_neighbors": detector.second and detector.second.k,
        **{key: getattr(detector, key) for key in _NUMBERS},
    }


def _arrays(detector: Detector) -> dict[str, np.ndarray]:
    arrays = {key: getattr(detector, key) for key in _PATCHES}
    arrays |= {"labels": detector.last.labels, "groups": detector.last.groups}
    for stage, knn in (("first", detector.first), ("second", detector.second)):
        if knn is not None:
            assert isinstance(knn.metric, Metric)
            arrays |= {f"{stage}.components": knn.metric.components, f"{stage}.references": knn.references}
    if network := detector.definitions.network:
        arrays["network"] = np.frombuffer(network, np.uint8)
        if detector.second:  # its references are not the first pass's
            arrays |= {"first.labels": detector.first.labels, "first.groups": detector.first.groups}
    return arrays


def _detector(stored: StoredDetector, arrays: Mapping[str, np.ndarray], network_file: Path) -> Detector:
    recipe = Recipe(**stored.recipe)
    widths = [len(FEATURE_SETS[name].names(recipe.scales)) for name in feature_sets_of(stored.recipe)]

    def knn(stage: str, columns: int, k: int, vote: str) -> Knn:
        components, references = arrays[f"{stage}.components"], arrays[f"{stage}.references"]
        labels, groups = (arrays.get(f"{stage}.{key}", arrays[key]) for key in ("labels", "groups"))
        _require(vote in VOTES and components.shape == (columns, references.shape[1]))
        _require(1 <= k < len(references) == len(labels))
        _require(np.isfinite(components).all() and np.isfinite(references).all())
        _require(groups.shape == labels.shape and np.unique(labels).tolist() == [0, 1])
        return Knn(Metric(components), references, labels, groups, k, vote)

    first, second = knn("first", widths[0], stored.first_neighbors, stored.first_vote), None
    if recipe.second_pass:
        second = knn("second", sum(widths) + len(CONTEXT_COLUMNS), stored.second_neighbors or 0, recipe.vote)
    patches, films, pixels = (arrays[key] for key in _PATCHES)
    _require(patches.shape[1:] == (PATCH_SIDE, PATCH_SIDE))
    _require(len(films) == len(pixels) == len(patches) <= (second or first).labels.sum())
    network = _network(stored.network_sha256, arrays, network_file)
    _require((network is not None) == (recipe.feature_set == "learnt"))
    definitions = Definitions(AortaPrior(**stored.aorta), stored.smoothing_mm, network)
    calibration = stored.slope, stored.intercept, stored.threshold
    return Detector(
        recipe, first, second, *calibration, patches, films, pixels, definitions, stored.first_weight
    )


def _network(sha256: str | None, arrays: Mapping[str, np.ndarray], file: Path) -> bytes | None:
    if sha256 is None:
        return None
    if "network" in arrays:
        network = arrays["network"].tobytes()
        _require(hashlib.sha256(network).hexdigest() == sha256)
    elif not file.is_file() or hashlib.sha256(network := file.read_bytes()).hexdigest() != sha256:
        raise UnusableModel(f"needs the filters that it was made with, as {file}.")
    return network


def _require(condition: bool | np.bool_) -> None:
    if not condition:
        raise ValueError("the model's parts do not fit together")
