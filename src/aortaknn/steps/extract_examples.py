"""Read one labelled film, and keep its sampled features, a thumbnail and what was noticed."""

from pathlib import Path
from typing import Any

from aortaknn.features import extract_examples
from aortaknn.io import pixel_digest, thumbnail
from aortaknn.steps.films import read_film
from aortaknn.storage import json_array, write_arrays


def run(out: Path, source: dict[str, Any], scales: list[float], points_per_image: int, seed: int) -> None:
    film, unit = read_film(source), source["options"]["scale_unit"]
    examples = extract_examples(
        film, film.id, scales=scales, scale_unit=unit, count=points_per_image, seed=seed
    )
    summary = {
        "id": film.id,
        "digest": pixel_digest(film),
        "points": len(examples.labels),
        "calcium_points": int(examples.labels.sum()),
        "tables": list(examples.tables),
        "warnings": film.warnings,
    }
    small = {f"thumbnail.{name}": array for name, array in thumbnail(film).items()}
    write_arrays(out, {"summary": json_array(summary), **examples.to_arrays(), **small})
