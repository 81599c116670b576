"""Writing the file that keeps all that training needs of an annotated film, so that no fit opens an image."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from aortaknn._base.storage import json_array, write_arrays
from aortaknn.detector.features import extract_examples
from aortaknn.io import ReadOptions
from aortaknn.io.cohort import annotation_marks
from aortaknn.io.quality import pixel_digest
from aortaknn.io.thumbnails import thumbnail
from aortaknn.training.films import Source, film_of, read_raw


def store_examples(
    out: list[Path],
    source: Source,
    options: Sequence[Mapping[str, Any]],
    scales: Sequence[float],
    points_per_image: int,
    seed: int,
) -> None:
    """`out` and `options` are the detector's and then the experiment's, which differ in their bands."""
    raw, read = read_raw(source, ReadOptions(**options[0]))
    for path, own in zip(out, options, strict=True):
        film, unit = film_of(raw, ReadOptions(**own)), own["scale_unit"]
        examples = extract_examples(
            film, film.id, scales=scales, scale_unit=unit, count=points_per_image, seed=seed
        )
        sampling = {"scales": scales, "scale_unit": unit, "points_per_image": points_per_image, "seed": seed}
        summary = {
            "id": film.id,
            "digest": pixel_digest(film),
            "points": len(examples.labels),
            "calcium_points": int(examples.labels.sum()),
            "has_frame": film.frame is not None,
            "warnings": film.warnings,
            "checksums": read,
            "marks": annotation_marks(raw.row, film),
            "settings": sampling | {"experiment_ahead_mm": own["region_ahead_mm"]},
        }
        arrays = examples.to_arrays()
        if path != out[0]:
            arrays |= {f"thumbnail.{name}": one for name, one in thumbnail(film).items()}
        write_arrays(path, {"summary": json_array(summary), **arrays})
