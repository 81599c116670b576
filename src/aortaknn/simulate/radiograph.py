"""One simulated patient: build the body, expose it, and keep the truth."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import ndimage

from aortaknn.geometry import Film, SpineFrame
from aortaknn.runtime import generator
from aortaknn.simulate.abdomen import add_abdomen
from aortaknn.simulate.aorta import VISIBLE_PATH_MM, Aorta, grow_aorta
from aortaknn.simulate.canvas import Canvas
from aortaknn.simulate.cohort import sheet_row
from aortaknn.simulate.skeleton import add_skeleton, stack_vertebrae

BITS = 12

# The share of the aortic wall under plaque, by film number. A cycle, so that a small cohort is varied too.
_BURDENS = (0.36, 0.16, 0.52, 0.25, 0.0, 0.42, 0.06, 0.3, 0.62, 0.1, 0.2, 0.0, 0.46, 0.03)
_USUAL_BURDEN = 0.3
_REGION_MM = (3.0, 34.0)  # behind and ahead of the anterior vertebral line
_LANDMARK_ERROR_MM = 0.5
_WATER_PER_MM = 0.02  # linear attenuation at about 60 keV
_PLAQUE_AS_WATER = (1.15, 1.85)  # what 1 mm of plaque adds, in mm of water; it sets the cohort's difficulty


@dataclass(frozen=True, eq=False)
class SimulatedFilm:
    film: Film
    aorta: Aorta  # its true axis is `axis_mm` at `along_mm`, in `film.frame`
    cells: np.ndarray  # the true AAC-24 grades, (level, (anterior, posterior))


def simulate_film(
    number: int, seed: int, *, calcified: bool | None = None, aorta_shift_mm: float = 0.0
) -> SimulatedFilm:
    """Film `number` (from 1) of the cohort of `seed`.

    `calcified` overrides whether the patient has calcium. `aorta_shift_mm` moves the aorta forward, and
    widens the region by as much. Neither changes anything else in the film.
    """
    stream = partial(generator, seed, "simulate", number)
    spacing = round(stream("spacing").uniform(0.26, 0.33), 3)
    canvas = Canvas(spacing)
    spine = stack_vertebrae(stream("spine"))
    add_skeleton(canvas, spine, stream("skeleton"))
    add_abdomen(canvas, stream("abdomen"))
    canvas.water -= np.median(canvas.water[::8, ::8])  # automatic exposure control

    corners = np.array([spine[level].corners() for level in range(4)])
    landmarks = np.round(stream("landmarks").normal(corners, _LANDMARK_ERROR_MM) / spacing, 1)
    frame = SpineFrame(landmarks, (spacing, spacing))
    region = frame.region(canvas.shape, _REGION_MM[0], _REGION_MM[1] + max(aorta_shift_mm, 0))

    burden = _burden(number, calcified) * stream("burden").uniform(0.85, 1.15)
    aorta = grow_aorta(frame, burden, aorta_shift_mm, stream("aorta"))
    path = aorta.path_at(*_frame_coordinates(frame, canvas.shape))
    canvas.water += stream("plaque").uniform(*_PLAQUE_AS_WATER) * path
    pixels, mask = _expose(canvas, stream("exposure")), region & (path >= VISIBLE_PATH_MM)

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


def _frame_coordinates(frame: SpineFrame, shape: tuple[int, int]) -> list[np.ndarray]:
    """(along, ahead) of every pixel. Both are smooth, so they are interpolated from a coarse grid."""
    rows, columns = (np.linspace(0, size - 1, size // 8) for size in shape)
    zoom = shape[0] / len(rows), shape[1] / len(columns)
    coarse = frame.to_frame(rows[:, None], columns)
    return [ndimage.zoom(values, zoom, order=1, mode="nearest") for values in coarse]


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
