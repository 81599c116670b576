"""A shared copy's overlays. Each is drawn anew, since the folder's own show the film's id and margins."""

from dataclasses import replace

import numpy as np
from PIL import Image

from aortaknn._base.digests import checksums
from aortaknn._base.errors import FILM_FAILURES
from aortaknn.detector.locating import located
from aortaknn.detector.pictures.overlay import draw_overlay
from aortaknn.film import Film, bounding_window
from aortaknn.io import ReadOptions, file_token
from aortaknn.io.burnt_in import header_tells_of_text, shows_text
from aortaknn.io.maps import read_map
from aortaknn.io.raw import read_row
from aortaknn.results.folder import ResultsFolder
from aortaknn.results.records import FilmRecord, FilmSummary
from aortaknn.scoring import score_film

NO_SPINE = "it has no spine to crop to"
NOT_THERE = "its image or map has moved or changed since it was scored"
BY_HEADER = "its header suggests burnt-in text"
BY_IMAGE = "its image seems to hold burnt-in text"
BY_FLAG = "it is flagged for metal or burnt-in text"

_MARGIN_MM = 18.0  # a little more than an overlay shows


def cropped_overlay(folder: ResultsFolder, record: FilmRecord, coded: FilmSummary) -> Image.Image | str:
    """The picture, or why it is withheld."""
    try:
        return _drawn(folder, record, coded)
    except (*FILM_FAILURES, OSError):
        return NOT_THERE


def _drawn(folder: ResultsFolder, record: FilmRecord, coded: FilmSummary) -> Image.Image | str:
    if record.failure or not (record.corners and (source := record.source)):
        return NO_SPINE
    row = replace(source.row_in(folder.real_root), id=coded.id, landmarks=None, mask=None)
    if checksums([row.image]).get(row.image, "") != record.image_checksum:
        return NOT_THERE
    if header_tells_of_text(row.image):
        return BY_HEADER
    raw = read_row(row, source.options, spacing_mm=source.spacing_mm, find_landmarks=source.find_landmarks)
    film = located(replace(raw, landmarks=np.array(record.corners)), source.options).film
    if (cropped := _cropped(film)) is None:
        return NO_SPINE
    shown, window = cropped
    flags = list(filter(None, record.score["flags"].split(";")))
    if shows_text(raw.radiograph.pixels, window):
        return BY_IMAGE
    if "metal" in flags:
        return BY_FLAG
    probability = read_map(folder.outputs.map(file_token(record.id)), film.pixels.shape, row.image)
    score = score_film(
        film,
        probability >= record.score["threshold"],
        min_deposit_mm2=source.min_deposit_mm2,
        category_cutoffs=source.category_cutoffs,
        probability=probability,
    )
    shown = replace(shown, origins=replace(film.origins, landmarks=record.score.get("landmarks_source")))
    ends = record.score.get("aac24_low"), record.score.get("aac24_high")
    return draw_overlay(shown, probability, score, coded.note, flags, ends, whole_film=False)


def _cropped(film: Film) -> tuple[Film, tuple[slice, slice]] | None:
    """(the film, blank but for its spine and aorta; where those are). A given region may be all of it."""
    if film.frame is None or film.landmarks is None or film.spacing_mm is None:
        return None
    usual = ReadOptions()
    band = film.frame.region(film.pixels.shape, usual.region_behind_mm, usual.region_ahead_mm) & film.region
    if not band.any():
        return None
    edges = np.array([(edge.start, edge.stop) for edge in bounding_window(band)]).T
    points, margin = (
        np.vstack([edges, film.landmarks.reshape(-1, 2)[:, ::-1]]),
        _MARGIN_MM / np.array(film.spacing_mm),
    )
    (top, left), (bottom, right) = np.maximum([points.min(0) - margin, points.max(0) + margin], 0).astype(int)
    window = slice(top, bottom), slice(left, right)
    pixels = np.full_like(film.pixels, film.pixels[window].min())
    pixels[window] = film.pixels[window]
    return replace(film, pixels=pixels, region=band), window
