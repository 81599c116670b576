"""One simulated patient: build the body, expose it, and keep the truth."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import ndimage

from aortaknn._base.runtime import generator
from aortaknn.film import Film, SpineFrame
from aortaknn.simulate import foreign
from aortaknn.simulate.abdomen import add_abdomen
from aortaknn.simulate.aorta import VISIBLE_PATH_MM, Aorta, grow_aorta
from aortaknn.simulate.canvas import Canvas
from aortaknn.simulate.cohort import sheet_row
from aortaknn.simulate.column import Body
from aortaknn.simulate.skeleton import add_skeleton, stack_vertebrae

BITS = 12

# The share of the aortic wall under plaque, by film number. A cycle, so that a small cohort is varied too.
_BURDENS = (0.16, 0.09, 0.22, 0.13, 0.0, 0.22, 0.04, 0.15, 0.36, 0.06, 0.14, 0.0, 0.24, 0.02)
_USUAL_BURDEN = 0.15
_REGION_MM = (3.0, 34.0)  # behind and ahead of the anterior vertebral line
_LANDMARK_ERROR_MM = 1.0
_WATER_PER_MM = 0.02  # linear attenuation at about 60 keV
_PLAQUE_AS_WATER = (1.15, 1.85)  # what 1 mm of plaque adds, in mm of water; it sets the cohort's difficulty
_CLIPS, _RODS, _RULERS, _TEXTS = 0.2, 0.1, 0.15, 0.5  # the share of films that have each
_METAL_AS_WATER_MM, _WIRE_AS_WATER_MM = 60.0, 20.0


@dataclass(frozen=True, eq=False)
class SimulatedFilm:
    film: Film
    aorta: Aorta  # its true axis is `axis_mm` at `along_mm`, in `film.frame`
    cells: np.ndarray  # the true AAC-24 grades, (level, (anterior, posterior))


def simulate_film(
    number: int, seed: int, *, calcified: bool | None = None, aorta_shift_mm: float = 0.0
) -> SimulatedFilm:
    """Simulate one lateral lumbar film, with its mask and corners.

    Parameters
    ----------
    number : int
        Its place in the cohort, from 1.
    seed : int
        The cohort's.
    calcified : bool, optional
        Overrides whether the patient has calcium, and changes nothing else.
    aorta_shift_mm : float
        Moves the aorta forward, widens the region by as much, and changes nothing else.

    Returns
    -------
    SimulatedFilm
        Its `film`, and the true `aorta` and AAC-24 `cells`.
    """
    stream = partial(generator, seed, "simulate", number)
    spacing = round(stream("spacing").uniform(0.26, 0.33), 3)
    canvas = Canvas(spacing)
    spine = stack_vertebrae(stream("spine"))
    add_skeleton(canvas, spine, stream("skeleton"))
    add_abdomen(canvas, stream("abdomen"))
    canvas.water -= np.median(canvas.water[::8, ::8])  # automatic exposure control
    _add_metal(canvas, spine, stream("metal"))

    corners = np.array([spine[level].corners() for level in range(4)])
    landmarks = np.round(stream("landmarks").normal(corners, _LANDMARK_ERROR_MM) / spacing, 1)
    frame = SpineFrame(landmarks, (spacing, spacing))
    region = frame.region(canvas.shape, _REGION_MM[0], _REGION_MM[1] + max(aorta_shift_mm, 0))

    burden = _burden(number, calcified) * stream("burden").uniform(0.85, 1.15)
    true_frame = SpineFrame(corners / spacing, (spacing, spacing))
    aorta = grow_aorta(true_frame, burden, aorta_shift_mm, stream("aorta"))
    path = aorta.path_in_image(true_frame, canvas.shape)
    aorta = aorta.reframed(true_frame, frame)
    canvas.water += stream("plaque").uniform(*_PLAQUE_AS_WATER) * path
    pixels, mask = _expose(canvas, stream("exposure")), region & (path >= VISIBLE_PATH_MM)
    _burn_text(pixels, canvas, stream("text"))

    anterior = "right" if number % 3 == 0 else "left"
    if anterior == "right":
        pixels, region, mask = (np.fliplr(image).copy() for image in (pixels, region, mask))
        landmarks[..., 0] = np.round(canvas.shape[1] - 1 - landmarks[..., 0], 1)
    film = Film(sheet_row(number)["id"], pixels, (spacing, spacing), region, mask, landmarks, anterior)
    return SimulatedFilm(film, aorta, aorta.cells(frame.level_edges_mm))


def _burden(number: int, calcified: bool | None) -> float:
    planned = _BURDENS[(number - 1) % len(_BURDENS)]
    if calcified is None:
        return planned
    return max(planned, _USUAL_BURDEN) if calcified else 0.0


def _add_metal(canvas: Canvas, spine: dict[int, Body], rng: np.random.Generator) -> None:
    has_clips, has_rod, has_ruler = rng.random(3) < (_CLIPS, _RODS, _RULERS)
    if has_clips:
        canvas.water += _METAL_AS_WATER_MM * foreign.clips(
            canvas, spine[0].at_mm(-rng.uniform(35, 70), 10), rng
        )
    if has_rod:
        heads = np.array([spine[level].at_mm(spine[level].half_depth + 20, -5) for level in (2, 3, 4)])
        canvas.water += _METAL_AS_WATER_MM * foreign.rod_and_screws(canvas, heads, rng)
    if has_ruler:
        canvas.water += _WIRE_AS_WATER_MM * foreign.ruler(canvas, rng)


def _burn_text(pixels: np.ndarray, canvas: Canvas, rng: np.random.Generator) -> None:
    if rng.random() < _TEXTS:
        ink = foreign.text(canvas, rng.uniform((2, 2), (40, 220)), rng)
        pixels += np.round(ink * (2**BITS - 1 - pixels))


def _expose(canvas: Canvas, rng: np.random.Generator) -> np.ndarray:
    """Beer-Lambert attenuation, then scatter, blur and quantum noise, then a film's S-shaped response."""
    primary = np.exp(-_WATER_PER_MM * canvas.water)
    primary = ndimage.gaussian_filter(primary, rng.uniform(0.15, 0.35) / canvas.spacing_mm)
    scatter = ndimage.uniform_filter(primary, round(60 / canvas.spacing_mm))
    share = rng.uniform(0.2, 0.4)
    signal = (1 - share) * primary + share * scatter
    grain = ndimage.gaussian_filter(rng.standard_normal(canvas.shape, dtype=np.float32), 0.6)
    signal += rng.uniform(0.008, 0.02) / canvas.spacing_mm * 0.6 * np.sqrt(signal) * grain
    density = rng.uniform(2.6, 4.4) * (rng.normal(-0.04, 0.1) - np.log(signal))
    return np.round((2**BITS - 1) / (1 + np.exp(-density))).astype(np.float32)
