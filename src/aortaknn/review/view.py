"""All that the page draws of a film, in types that JSON holds. Points are (x, y) in the image's pixels."""

import io
import secrets
from base64 import b64encode
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from PIL import Image
from scipy import ndimage

from aortaknn._base.digests import digest
from aortaknn._base.errors import InputError
from aortaknn.detector.features.patches import patches
from aortaknn.film import Film, SpineFrame, bounding_window
from aortaknn.film.turning import turned_points, upright_side
from aortaknn.results.bitmaps import Window, outline, unpack
from aortaknn.review.draft import Draft
from aortaknn.review.edits import LINE_HANDLES
from aortaknn.review.scan import Scan
from aortaknn.scoring import FilmScore, WallLine, label_deposits

_THIS_RUN = secrets.token_hex()  # a file's own checksum would tell a blind reader which file it is
_GREYS = 2**16 - 1
_OUTLINE_SAMPLES = 400  # along the region's longer side


def grey_levels(scan: Scan) -> bytes:
    """Every pixel in 16 bits, little-endian, so that the page can turn, invert and window it."""
    return _as_greys(scan, scan.raw.radiograph.pixels).astype("<u2").tobytes()


def plain_view(scan: Scan) -> dict[str, Any]:
    """The film alone, standing upright, with nothing of what the software found drawn on it."""
    film = scan.film(scan.automatic)
    return _upright(scan, scan.automatic) | {"greys": _band(scan, film)["greys"]}


def film_view(scan: Scan, draft: Draft) -> dict[str, Any]:
    film, score = scan.film(draft), scan.score(draft)
    return _upright(scan, draft) | {
        "corners": draft.corners,
        "unreadable": draft.unreadable_levels,
        "deposits": [] if score is None else _deposits(scan, draft, score),
        "guides": film.frame and _guides(film.frame, score.line if score else None),
        "is_mapped": score is not None,
        "causes": scan.causes(draft),
        **_band(scan, film),
    }


def _upright(scan: Scan, draft: Draft) -> dict[str, Any]:
    film, (height, width) = scan.film(draft), scan.shape
    side = film.anterior if draft.corners else scan.raw.stated_side
    return {
        "width": width,
        "height": height,
        "image": digest([scan.source.checksums["image"], _THIS_RUN]),  # tells the page that it has changed
        "spacing": film.spacing_mm,
        "turns": film.turns,
        "inverted": film.inverted,
        "anterior": side and upright_side(side, film.turns),  # on the screen
        "middle": np.mean(draft.corners or [[(width / 2, height / 2)]], axis=(0, 1)).round().tolist(),
        "unreadable": [],
        "deposits": [],
    }


def _as_greys(scan: Scan, values: np.ndarray) -> np.ndarray:
    darkest, brightest = scan.grey_range
    return (values - darkest) * np.float32(_GREYS / ((brightest - darkest) or 1))


def _band(scan: Scan, film: Film) -> dict[str, Any]:
    """The region's outline and box, and the grey levels that show it best."""
    if not film.region.any():
        return {"band": "", "box": [0, 0, *scan.shape[::-1]], "greys": [0, _GREYS]}
    rows, columns = box = bounding_window(film.region)
    step = max(film.region[box].shape) // _OUTLINE_SAMPLES + 1
    inside = film.region[box][::step, ::step]
    sample = film.pixels[box][::step, ::step][inside] if inside.any() else film.pixels[film.region]
    return {
        "band": outline(film.region[box], rows.start, columns.start, step),
        "box": [columns.start, rows.start, columns.stop, rows.stop],
        "greys": _as_greys(scan, np.percentile(sample, [0.5, 99.5])).tolist(),
    }


def _guides(frame: SpineFrame, line: WallLine | None) -> dict[str, Any]:
    def at(along_mm: Any, ahead_mm: Any) -> list[Any]:
        return np.stack(frame.to_image(along_mm, ahead_mm)[::-1], axis=-1).round(1).tolist()

    edges = frame.level_edges_mm
    line = line or WallLine(edges[-1])
    along, middles = np.linspace(0, edges[-1], 24), (edges[:-1, None] + edges[1:, None]) / 2
    ends = np.linspace(0, edges[-1], len(LINE_HANDLES))
    return {
        "borders": at(edges[:, None], np.array([-4, line.middle_mm + 27])),
        "between_walls": at(along, line.ahead_mm(along)),
        "handles": dict(zip(LINE_HANDLES, at(ends, line.ahead_mm(ends)), strict=True)),
        "labels": at(middles, np.array([-24, line.middle_mm + 23, -9])),  # the level, and each wall's grade
    }


def _deposits(scan: Scan, draft: Draft, score: FilmScore) -> list[dict[str, Any]]:
    """Head to foot. A rejected deposit keeps its place among the others, so that the list does not jump."""
    film = scan.film(draft)
    box, unpainted = bounding_window(film.region), scan.unpainted_peaks(draft)
    shown = [
        {name: getattr(deposit, name) for name in ("number", "level", "wall", "length_mm")}
        | _described(film, draft, inside, origin, deposit.peak)
        | ({} if deposit.peak in unpainted else {"probability": None, "votes": None})
        for deposit, (inside, origin) in zip(score.deposits, _groups(score.labels[box], box), strict=True)
    ]
    if draft.rejected:
        rejected = draft.marked(scan.shape)[box] & unpack(draft.rejected, scan.shape)[box] & film.region[box]
        labels = label_deposits(rejected, film.pixel_mm2, scan.source.min_deposit_mm2)[0]
        peaks = scan.peaks(draft)
        for inside, origin in _groups(labels, box):
            pixels = np.argwhere(inside) + origin
            row, column = pixels[peaks[tuple(pixels.T)].argmax()].tolist()
            shown.append({"number": None} | _described(film, draft, inside, origin, (row, column)))
    return sorted(shown, key=lambda one: one.pop("along"))


def _groups(labels: np.ndarray, box: Window) -> Iterator[tuple[np.ndarray, tuple[int, int]]]:
    """Each label's pixels in a window of their own, and where in the film that begins."""
    for number, (rows, columns) in enumerate(ndimage.find_objects(labels), start=1):
        yield labels[rows, columns] == number, (box[0].start + rows.start, box[1].start + columns.start)


def _described(
    film: Film, draft: Draft, inside: np.ndarray, origin: tuple[int, int], peak: tuple[int, int]
) -> dict[str, Any]:
    found, votes = (
        [one for one in rows if (one["row"], one["column"]) == peak]
        for rows in (draft.deposits, draft.explanations)
    )
    row, column = np.argwhere(inside).mean(axis=0) + origin
    return {
        "along": film.frame.to_frame(row, column)[0]
        if film.frame
        else turned_points((column, row), film.turns)[1],
        "peak": peak[::-1],
        "outline": outline(inside, *origin),
        "probability": found[0]["probability"] if found else None,
        "votes": [votes[0]["calcium_neighbors"], votes[0]["neighbors"]] if votes else None,
    }


def deposit_pictures(scan: Scan, draft: Draft, peak: tuple[int, int]) -> list[list[str]]:
    """(caption, picture) of a deposit's peak, and of each voter that the film's present model still has."""
    film = scan.film(draft)
    upright_peak = turned_points(peak[::-1], film.turns, scan.shape)[::-1]
    shown = [("This film", patches(film.upright(), upright_peak[None])[0])]
    if draft.painted and draft.calcium(scan.shape)[peak] and peak not in scan.unpainted_peaks(draft):
        draft = replace(draft, explanations=[])
    with suppress(InputError, KeyError):  # the model is gone, or lacks that detector
        detector = scan.model.detectors[draft.row["feature_set"]]
        for vote in (row for row in draft.explanations if (row["row"], row["column"]) == peak):
            same = (detector.patch_pixels == (vote["training_row"], vote["training_column"])).all(axis=1)
            same &= detector.patch_films == vote["training_id"]
            shown += [(vote["training_id"], patch) for patch in detector.patches[same][:1]]
    return [[caption, _address(patch)] for caption, patch in shown]


def _address(patch: np.ndarray) -> str:
    stream = io.BytesIO()
    Image.fromarray(patch).save(stream, format="PNG", compress_level=0)
    return f"data:image/png;base64,{b64encode(stream.getvalue()).decode()}"
