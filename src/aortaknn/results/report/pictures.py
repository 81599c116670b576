"""Figures and films' pictures as data URIs, within a size that can still be mailed."""

import base64
import io
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from aortaknn.results.outputs import Outputs
from aortaknn.results.report.films import ListedFilm

EMBEDDED_BYTES = 17_000_000  # figures and pictures together; the text of 500 films takes about 1 MB more
_FEWEST_PICTURED = 10  # however large the figures are
_LARGEST_DRAWING = 400_000  # bytes; a figure is left out in any format in which it is larger
_MEDIA = {
    "pdf": "application/pdf",
    "svg": "image/svg+xml",
    "png": "image/png",
    "jpg": "image/jpeg",
    "csv": "text/csv;charset=utf-8",
}


class Figure(NamedTuple):
    shown: str
    downloads: dict[str, str]  # by suffix

    @property
    def size(self) -> int:
        return len(self.shown) + sum(map(len, self.downloads.values()))


class FilmPictures(NamedTuple):
    overlay: str
    explanation: str  # empty where nothing was detected


def embedded_figures(stems: Iterable[Path]) -> dict[Path, Figure]:
    """Of those that the folder has."""
    return {stem: _figure(stem) for stem in stems if stem.with_suffix(".csv").exists()}


def film_pictures(
    outputs: Outputs, films: Iterable[ListedFilm], figures: Mapping[Path, Figure], taken: int = 0
) -> dict[str, FilmPictures]:
    """By id, of as many of the first films as fit beside the figures, and the bytes that are `taken`."""
    room = EMBEDDED_BYTES - taken - sum(figure.size for figure in figures.values())
    pictures: dict[str, FilmPictures] = {}
    for film in films:
        overlay, explanation = outputs.overlay(film.token), outputs.explanation(film.token)
        if not overlay.exists():
            continue
        explained = explanation.exists() and (film.score["deposits"] or film.reviewed == "corrected")
        own = FilmPictures(_jpeg(overlay), _jpeg(explanation) if explained else "")
        room -= sum(map(len, own))
        if room < 0 and len(pictures) >= _FEWEST_PICTURED:
            break
        pictures[film.id] = own
    return pictures


def _figure(stem: Path) -> Figure:
    files = {suffix: stem.with_suffix(f".{suffix}") for suffix in ("pdf", "svg", "png")}
    downloads = {
        suffix: _data_uri(suffix, path.read_bytes())
        for suffix, path in files.items()
        if path.exists() and path.stat().st_size <= _LARGEST_DRAWING
    }
    if not downloads.keys() & {"svg", "png"}:
        downloads["jpg"] = _jpeg(files["png"])
    shown = downloads.get("svg") or downloads.get("png") or downloads["jpg"]
    return Figure(shown, downloads | {"csv": _data_uri("csv", stem.with_suffix(".csv").read_bytes())})


def _jpeg(path: Path) -> str:
    with Image.open(path) as picture:
        return jpeg(picture)


def jpeg(picture: Image.Image) -> str:
    """Pictures of films shrink to less than half. Colour keeps its resolution, for the thin outlines."""
    encoded = io.BytesIO()
    picture.convert("RGB").save(encoded, format="JPEG", quality=75, subsampling=0, optimize=True)
    return _data_uri("jpg", encoded.getvalue())


def _data_uri(suffix: str, content: bytes) -> str:
    return f"data:{_MEDIA[suffix]};base64,{base64.b64encode(content).decode()}"
