"""Gathers what the page shows, and streams it through the template."""

import base64
import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
import yaml
from PIL import Image

import aortaknn
from aortaknn.geometry import VERTEBRAE
from aortaknn.report.methods import Cohort, methods_text
from aortaknn.storage import read_json, replacing
from aortaknn.tables import read_table

MOST_PICTURED = 200  # films, at about 0.15 MB each; the rest keep their scores and a link


def write_report(path: Path, cohort: Cohort, warnings: Sequence[str], note: str) -> None:
    """From the outputs of the run in `path`'s folder."""
    out = path.parent
    settings_text = (out / "provenance/config.yaml").read_text(encoding="utf-8")
    films = worst_first(
        read_table(out / "tables/scores.csv"), read_table(out / "tables/agreement_by_image.csv")
    )
    annotated = {row["id"]: row for row in _records(read_table(out / "tables/scores_annotated.csv"))}
    detected_with = [film["feature_set"] for film in films]
    paragraphs, references = methods_text(
        yaml.safe_load(settings_text), cohort, detected_with, aortaknn.__version__, note
    )
    noticed = [text for name in ("warnings", "map_warnings") for text in read_json(out / f"work/{name}.json")]

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("aortaknn.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["embedded"] = lambda name: _data_uri(out / name)
    page = environment.get_template("report.html").stream(
        note=note,
        cohort=cohort,
        measures={row["measure"]: row for row in _records(read_table(out / "tables/agreement.csv"))},
        experiment=_records(read_table(out / "tables/auc.csv")),
        films=[
            film | {"token": Path(film["map"]).stem, "truth": annotated.get(film["id"])} for film in films
        ],
        most_pictured=MOST_PICTURED,
        levels=VERTEBRAE,
        warnings=list(dict.fromkeys([*warnings, *noticed])),
        methods=paragraphs,
        references=references,
        settings=settings_text,
        versions=(out / "provenance/versions.txt").read_text(encoding="utf-8"),
    )
    with replacing(path) as scratch:
        page.dump(str(scratch), encoding="utf-8")


def worst_first(scores: pd.DataFrame, agreement: pd.DataFrame) -> list[dict[str, Any]]:
    """By the error in AAC-24, and then by Dice. Films without annotation follow, the highest score first."""
    films = scores.merge(agreement[["id", "annotated_aac24", "dice"]], on="id", how="left")
    films["unannotated"] = ~films["id"].isin(agreement["id"])
    films["error"] = (films["aac24"] - films["annotated_aac24"]).abs()
    order = {"unannotated": True, "error": False, "dice": True, "aac24": False, "id": True}
    return _records(films.sort_values(list(order), ascending=list(order.values())))


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """A missing value is None."""
    rows: list[Mapping[Any, Any]] = table.to_dict("records")
    return [{key: None if pd.isna(value) else value for key, value in row.items()} for row in rows]


def _data_uri(path: Path) -> str:
    """Pictures of films become JPEG, at a third of the size."""
    if path.suffix == ".svg":
        return f"data:image/svg+xml;base64,{base64.b64encode(path.read_bytes()).decode()}"
    encoded = io.BytesIO()
    with Image.open(path) as picture:
        picture.convert("RGB").save(encoded, format="JPEG", quality=82, subsampling=0)
    return f"data:image/jpeg;base64,{base64.b64encode(encoded.getvalue()).decode()}"
