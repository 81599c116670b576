"""Which code and libraries decide a result, so that it is made again when they change and not otherwise."""

import hashlib
import re
from collections.abc import Iterable
from functools import cache
from importlib.metadata import requires, version
from pathlib import Path
from typing import NamedTuple

_PACKAGE = Path(__file__).resolve().parents[1]
_SOURCE_SUFFIXES = (".py", ".html", ".css", ".js", ".npz", ".onnx")


class Code(NamedTuple):
    sources: tuple[str, ...]  # packages and files of ours
    libraries: tuple[str, ...]

    def plus(self, sources: Iterable[str], libraries: Iterable[str] = ()) -> "Code":
        return Code((*self.sources, *sources), (*self.libraries, *libraries))

    def versions(self) -> dict[str, str]:
        """By the names that a message gives them."""
        ours = " ".join(source_digest(_PACKAGE / name) for name in self.sources)
        theirs = {name: _installed(name) for name in self.libraries}
        return {"aortaknn's code": hashlib.sha256(ours.encode()).hexdigest()[:12], **theirs}


_KNN = ("neighbors", "hubness", "metrics", "votes", "classifier")
_READERS = ("imagecodecs", "nibabel", "pillow", "pydicom", "pynrrd", "roifile", "tifffile")
_NUMERICS = ("numba", "numpy", "onnxruntime", "scikit-image", "scipy")

SCORING = Code(
    ("_base", "film", *_KNN, "io", "scoring", "detector", "results/scorer.py"), _READERS + _NUMERICS
)
FITTING = SCORING.plus(["simulate", "evaluation", "training", "studies"], ["scikit-learn"])
REPORTING = FITTING.plus(["results", "pipeline"], ["matplotlib", "pandas"])


@cache
def source_digest(place: Path) -> str:
    """Of a file, or of a package with its templates and trained files."""
    files = sorted(place.rglob("*")) if place.is_dir() else [place]
    digest = hashlib.sha256()
    for path in (path for path in files if path.suffix in _SOURCE_SUFFIXES):
        digest.update(path.read_bytes())
    return digest.hexdigest()


def library_versions() -> list[str]:
    """Of all the libraries that aortaknn needs, as pip's constraints."""
    names = {re.split(r"[^\w-]", line)[0] for line in requires("aortaknn") or () if "extra ==" not in line}
    return [f"{name}=={_installed(name)}" for name in sorted(names)]


_installed = cache(version)
