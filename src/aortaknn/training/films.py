"""Reading a film as the study's plan describes it."""

from collections.abc import Mapping
from typing import Any

from aortaknn._base.digests import checksums, fingerprint
from aortaknn._base.errors import InputError
from aortaknn.detector.locating import check_scale, located
from aortaknn.film import Film
from aortaknn.io import ReadOptions, SheetRow
from aortaknn.io.raw import RawFilm, read_row

Source = Mapping[str, Any]  # as `Study.source` gives it


def faults_of(source: Source) -> list[str]:
    row = SheetRow(**source["row"])
    if source["fingerprint"] not in (None, fingerprint(row.files)):
        return [f"Row {row.id!r}: its files have changed since the run began. Run again."]
    return source["faults"]


def read_raw(source: Source, options: ReadOptions) -> tuple[RawFilm, dict[str, str]]:
    """With the checksums of the files that were read."""
    row = SheetRow(**source["row"])
    raw, read = read_row(row, options, find_landmarks=source["find_landmarks"]), checksums(row.files)
    if faults := faults_of(source):
        raise InputError("\n".join(faults))
    return raw, read


def film_of(raw: RawFilm, options: ReadOptions) -> Film:
    """Upright, as a model sees every film."""
    check_scale(film := located(raw, options).film, raw, options)
    return film.upright()


def read_film(source: Source, options: ReadOptions) -> Film:
    return film_of(read_raw(source, options)[0], options)
