"""scikit-image's features at one film's sampled points."""

from pathlib import Path
from typing import Any

from aortaknn.detector.baselines import segmentation_features
from aortaknn.steps.films import read_film
from aortaknn.storage import read_arrays, write_arrays


def run(examples: Path, out: Path, source: dict[str, Any], scales: list[float]) -> None:
    pixels = read_arrays(examples)["pixels"]
    features = segmentation_features(read_film(source), pixels, scales, source["options"]["scale_unit"])
    write_arrays(out, {"pixels": pixels, "features": features})
