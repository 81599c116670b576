"""Corners from 3D Slicer's millimetres to pixels. Its files do not say what pixel size it used."""

import numpy as np

from aortaknn._base.errors import InputError
from aortaknn.io.belonging import Target
from aortaknn.io.radiograph import Radiograph
from aortaknn.io.sheet import format_spacing
from aortaknn.io.world import BESIDE_MM, UNSTATED_MM, Size, same_size

ADULT_SPINE_MM = 140.0  # from the top of L1 to the bottom of L4

_POSSIBLE_SPINE_MM = (60.0, 300.0)
_SLICE_MM = 2.0  # how far points on one slice may be from each other, across it
# How many times nearer to an adult's length another pixel size must bring the spine, to be preferred.
_OVER_UNSTATED, _OVER_STATED = 1.6, 2.0
_EDGE_REACH = np.array([0.02, 0.04, 0.06])  # of a vertebra's size, to either side of its edge
# In `_edge_evidence`. On 81 real films, the right size led one 7-25% off by this in 94%; never the reverse.
_CLEAR_LEAD = 1.5
_NOISE_STEP = 0.15  # of their standard deviation: what the steps across edges may average by chance
_LOOK = "See that they fit with `aortaknn check --draw`."


def project(
    points: np.ndarray, radiograph: Radiograph, spacing_mm: Size | None
) -> tuple[np.ndarray, list[str]]:
    """The pixels of (vertebra, corner, 3) points, and warnings. `spacing_mm` is the pixel size in use."""
    target = Target.of(radiograph, spacing_mm)
    warnings = _check_plane(points, target)
    sizes: list[Size] = []  # ITK's, and those that the user may have typed over it
    for size in target.pixel_sizes:
        sizes += [] if any(same_size(size, other) for other in sizes) else [size]
    readings = {size: target.grid.with_pixel(size).to_pixels(points) for size in sizes}
    possible = [size for size in sizes if _is_possible(readings[size], target.shape, spacing_mm)]
    used = _likeliest({size: readings[size] for size in possible or sizes}, radiograph, spacing_mm)

    is_typed = spacing_mm not in (None, radiograph.spacing_mm)
    rivals = [size for size in possible if size != used and (size == sizes[0] or is_typed)]
    if rivals or radiograph.spacing_mm is None:
        others = "".join(f", not {format_spacing(size)} mm" for size in rivals)
        warnings.append(
            f"they do not say what pixel size Slicer used, and {format_spacing(used)} mm was taken{others}. "
            f"{_LOOK}"
        )
    return readings[used], warnings


def spine_length(landmarks: np.ndarray, spacing_mm: Size) -> float:
    top, bottom = landmarks[0, ::2].mean(axis=0), landmarks[-1, 1::2].mean(axis=0)
    return float(np.linalg.norm((bottom - top) * spacing_mm[::-1]))


def in_image(landmarks: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return np.all((landmarks >= 0) & (landmarks < shape[::-1]), axis=-1)


def fit_better_transposed(landmarks: np.ndarray, pixels: np.ndarray) -> bool:
    """Whether a spine across the image has x and y swapped, by the edges of bone, bright or dark."""
    both = landmarks, landmarks[..., ::-1]
    given, swapped = (max(_edge_evidence(greys, one) for greys in (pixels, -pixels)) for one in both)
    is_tall = pixels.shape[0] > pixels.shape[1]  # as a film on its side seldom is
    return swapped >= (given if is_tall else max(given, 0) + _CLEAR_LEAD)


def _check_plane(points: np.ndarray, target: Target) -> list[str]:
    depths = (points - target.grid.origin) @ target.grid.normal
    fix = "Place them in Slicer on this very file, without a transform, in a view rotated to its plane."
    if np.ptp(depths) > _SLICE_MM:
        raise InputError(f"its points do not lie in the image's plane, so their pixels are unknown. {fix}")
    if (away := abs(depths.mean())) <= BESIDE_MM:
        return []
    beside = f"they lie {away:.0f} mm off the image's plane, as if placed on another image or a moved copy."
    if target.states_position or not target.grid.is_default:
        raise InputError(f"{beside} {fix}")
    return [f"{beside} {_LOOK}"]


def _is_possible(landmarks: np.ndarray, shape: tuple[int, ...], spacing_mm: Size | None) -> bool:
    shortest, longest = _POSSIBLE_SPINE_MM
    fits = spacing_mm is None or shortest <= spine_length(landmarks, spacing_mm) <= longest
    return fits and bool(in_image(landmarks, shape).mean() > 0.5)


def _likeliest(readings: dict[Size, np.ndarray], radiograph: Radiograph, spacing_mm: Size | None) -> Size:
    """The size under which the corners clearly lie on edges of bone; else ITK's, if the spine fits."""
    if len(readings) == 1 or spacing_mm is None:
        return next(iter(readings))
    itk = radiograph.grid.pixel_mm
    favour = _OVER_STATED if itk != UNSTATED_MM else _OVER_UNSTATED if radiograph.spacing_mm else 1

    def misfit(size: Size) -> float:
        off = abs(np.log(max(spine_length(readings[size], spacing_mm), 1) / ADULT_SPINE_MM))
        return off - np.log(favour) * (size == itk)

    expected = min(readings, key=misfit)
    evidence = {size: _edge_evidence(radiograph.pixels, corners) for size, corners in readings.items()}
    shown = max(evidence, key=evidence.__getitem__)
    return shown if evidence[shown] > max(evidence[expected], 0) + _CLEAR_LEAD else expected


def _edge_evidence(pixels: np.ndarray, landmarks: np.ndarray) -> float:
    """How steadily the film is brighter just inside the vertebrae's edges than outside, as a t statistic."""
    from scipy.ndimage import map_coordinates

    ends = landmarks[:, [[0, 1], [0, 2], [1, 3]]]  # the front and the endplates; the arch hides the back
    along = np.linspace(0.1, 0.9, 32)[:, None, None]
    edges = ends[..., 0, None, None, :] * (1 - along) + ends[..., 1, None, None, :] * along
    inward = (landmarks.mean(axis=1, keepdims=True) - ends.mean(axis=2))[:, :, None, None]
    inside, outside = (
        map_coordinates(pixels, np.moveaxis(places[..., ::-1], -1, 0), order=1, mode="nearest")
        for places in (edges + sign * 2 * _EDGE_REACH[:, None] * inward for sign in (1, -1))
    )
    steps = (inside - outside).mean(axis=(2, 3)).ravel()
    excess = steps.mean() - _NOISE_STEP * (inside - outside).std()
    return float(excess / (steps.std() or np.inf) * np.sqrt(len(steps)))
