"""What each edit that the page sends makes of a draft. An InputError says why one is not taken."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import ndimage
from skimage.morphology import flood

from aortaknn._base.errors import InputError, unknown
from aortaknn.film import CORNERS, VERTEBRAE, bounding_window
from aortaknn.results.bitmaps import pack, stroke, unpack
from aortaknn.review import corners
from aortaknn.review.draft import Draft, History
from aortaknn.review.scan import Scan

Edit = Mapping[str, Any]

_MOST_POINTS, _WIDEST_BRUSH = 5_000, 500


def edited(scan: Scan, history: History, edit: Edit) -> Draft:
    action = action_of(scan, history.now, edit)
    if action not in _EDITS:
        raise unknown("action", action, _EDITS)
    return replace(_EDITS[action](scan, history, edit), accepted=action == "accept")


def action_of(scan: Scan, draft: Draft, edit: Edit) -> str:
    """The name under which the edit is made and recorded."""
    if (action := str(edit.get("action"))) != "reject_or_restore":
        return action
    return "restore" if _has(unpack(draft.rejected, scan.shape), _pixel(scan, edit)) else "reject"


def _move_corner(scan: Scan, history: History, edit: Edit) -> Draft:
    moved = _corners(history.now)
    place = _chosen(edit, "level", VERTEBRAE), _chosen(edit, "corner", CORNERS)
    moved[place] = _points(scan, edit, 1)[0]
    return _with_corners(scan, history.now, moved)


def _shift_levels(scan: Scan, history: History, edit: Edit) -> Draft:
    now, toward_head = history.now, _chosen(edit, "toward", ("foot", "head"))
    known = [*map(np.array, history.start.corners or ()), *scan.vertebrae]
    moved = corners.shifted(_corners(now), bool(toward_head), known)
    # What was unreadable is a part of the film, which now has another name.
    levels = [VERTEBRAE.index(level) + (1 if toward_head else -1) for level in now.unreadable]
    unreadable = [name for level, name in enumerate(VERTEBRAE) if level in levels]
    return _with_corners(scan, replace(now, unreadable=unreadable), moved)


def _place_spine(scan: Scan, history: History, edit: Edit) -> Draft:
    return _with_corners(scan, history.now, corners.placed(_points(scan, edit, 4)))


def _reject(scan: Scan, history: History, edit: Edit) -> Draft:
    """The deposit at a point or, without one, every deposit."""
    now, score = history.now, scan.score(history.now)
    if score is None or not score.deposits:
        raise InputError("There is no deposit to reject.")
    labels = score.labels
    chosen = labels == labels[_pixel_in(labels, scan, edit)] if "points" in edit else labels > 0
    return replace(now, rejected=pack(unpack(now.rejected, scan.shape) | chosen))


def _restore(scan: Scan, history: History, edit: Edit) -> Draft:
    rejected = unpack(history.now.rejected, scan.shape)
    pixel = _pixel_in(rejected, scan, edit)
    return replace(history.now, rejected=pack(rejected & ~flood(rejected, pixel)))


def _paint(scan: Scan, history: History, edit: Edit) -> Draft:
    now, brushed = history.now, _brushed(scan, history.now, edit)
    if not brushed.any():
        raise InputError("Calcium counts only inside the outlined band, at a readable level.")
    painted, erased, rejected = (unpack(bits, scan.shape) for bits in (now.painted, now.erased, now.rejected))
    return replace(
        now,
        painted=pack(painted | brushed),
        erased=pack(erased & ~brushed),
        rejected=pack(rejected & ~brushed),
    )


def _erase(scan: Scan, history: History, edit: Edit) -> Draft:
    now, brushed = history.now, _brushed(scan, history.now, edit)
    if not (brushed & now.marked(scan.shape)).any():
        raise InputError("There is no calcium there to erase.")
    return replace(now, erased=pack(unpack(now.erased, scan.shape) | brushed))


def _mark_level(scan: Scan, history: History, edit: Edit) -> Draft:
    """As unreadable or, if it was, as readable."""
    if scan.film(history.now).frame is None:
        raise InputError("This film has no levels. Place the spine first.")
    marked = set(history.now.unreadable) ^ {VERTEBRAE[_chosen(edit, "level", VERTEBRAE)]}
    return replace(history.now, unreadable=sorted(marked))


_EDITS: dict[str, Callable[[Scan, History, Edit], Draft]] = {
    "move_corner": _move_corner,
    "shift_levels": _shift_levels,
    "place_spine": _place_spine,
    "reject": _reject,
    "restore": _restore,
    "paint": _paint,
    "erase": _erase,
    "mark_level": _mark_level,
    "accept": lambda _scan, history, _edit: history.now,
}


def _with_corners(scan: Scan, before: Draft, moved: np.ndarray) -> Draft:
    """A deposit's outline changes with the map, so one that the reader took out goes again as a whole."""
    after = scan.mapped_again(before, corners.as_stored(moved, scan.raw))
    found, rejected, erased = (
        unpack(bits, scan.shape) for bits in (after.found, after.rejected, after.erased)
    )
    if not found.any():
        return after
    box = bounding_window(found)
    kept = before.calcium(scan.shape)[box]
    were_calcium = before.marked(scan.shape)[box], unpack(before.found, scan.shape)[box]
    for layer, was_calcium in zip((rejected, erased), were_calcium, strict=True):
        layer[box] |= _grown_from(layer[box] & was_calcium, found[box], kept)
    return replace(after, rejected=pack(rejected), erased=pack(erased))


def _grown_from(removed: np.ndarray, found: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """The new deposits that were `removed`. One that has merged with `kept` calcium is parted halfway."""
    if not removed.any():
        return removed
    grown = _touching(found, removed)
    if (merged := grown & _touching(found, kept)).any():
        nearest = ndimage.distance_transform_edt(
            ~(removed | kept), return_distances=False, return_indices=True
        )
        grown &= ~(merged & kept[tuple(nearest)])
    return grown


def _touching(groups: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    labels = ndimage.label(groups, np.ones((3, 3)))[0]
    return np.isin(labels, labels[seeds & groups])


def _pixel_in(deposits: np.ndarray, scan: Scan, edit: Edit) -> tuple[int, int]:
    if not _has(deposits, pixel := _pixel(scan, edit)):
        raise InputError("There is no such deposit there.")
    return pixel


def _pixel(scan: Scan, edit: Edit) -> tuple[int, int]:
    column, row = np.rint(_points(scan, edit, 1)[0]).astype(int).tolist()
    return row, column


def _has(image: np.ndarray, pixel: tuple[int, int]) -> bool:
    return all(0 <= at < size for at, size in zip(pixel, image.shape, strict=True)) and bool(image[pixel])


def _brushed(scan: Scan, draft: Draft, edit: Edit) -> np.ndarray:
    if scan.score(draft) is None:
        raise InputError("There is nothing to score yet. Place the spine, or mark a level as readable.")
    radius = edit.get("radius")
    if not isinstance(radius, int | float) or not 0 <= radius <= _WIDEST_BRUSH:
        raise InputError(f"The brush's radius is from 0 to {_WIDEST_BRUSH} pixels.")
    return stroke(_points(scan, edit), radius, scan.shape) & scan.film(draft).region


def _corners(draft: Draft) -> np.ndarray:
    if draft.corners is None:
        raise InputError("This film has no corners. Place the spine first.")
    return np.array(draft.corners)


def _chosen(edit: Edit, key: str, choices: tuple[str, ...]) -> int:
    if edit.get(key) not in choices:
        raise unknown(key, edit.get(key), choices)
    return choices.index(edit[key])


def _points(scan: Scan, edit: Edit, count: int | None = None) -> np.ndarray:
    """They may lie outside the image, as a corner of a vertebra that is cut off does, but not far."""
    try:
        points = np.array(edit.get("points"), dtype=float).reshape(count or -1, 2)
    except (TypeError, ValueError, OverflowError):
        points = np.empty((0, 2))
    size = max(scan.shape)
    if not 0 < len(points) <= _MOST_POINTS or not ((-size <= points) & (points <= 2 * size)).all():
        raise InputError(f"This edit needs {count or f'1 to {_MOST_POINTS}'} points on or near the image.")
    return points
