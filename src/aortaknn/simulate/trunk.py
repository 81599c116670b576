"""A coarse whole-spine lateral film, from the neck to the hips. It teaches levels, and has no aorta."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import ndimage

from aortaknn._base.runtime import generator
from aortaknn.simulate.canvas import Canvas, chord, ramp
from aortaknn.simulate.column import MOBILE_LEVELS, Body, column_shadow, stack_column
from aortaknn.simulate.girdles import pelvis_shadow, rib_shadow

_SACRAL_PLATE_MM = np.array([200.0, 600.0])
_TEXTURE_WATER_MM = {25.0: 3.5, 8.0: 1.5, 3.0: 0.9}  # by the size of its blobs in mm


@dataclass(frozen=True, eq=False)
class SimulatedTrunk:
    pixels: np.ndarray  # from 0 to 1, with the belly on the left
    spacing_mm: tuple[float, float]
    corners: dict[str, np.ndarray]  # of T1 to S1: (corner, (x, y)) in pixels, as geometry.CORNERS


class _TallCanvas(Canvas):
    height_mm, width_mm = 780.0, 340.0
    centres_noise = False  # as the bundled spine finder was trained


def simulate_trunk(number: int, seed: int, spacing_mm: float = 1.0) -> SimulatedTrunk:
    """Patient `number` of `seed`. The same one is drawn at any `spacing_mm`."""
    stream = partial(generator, seed, "trunk", number)
    canvas, column = _TallCanvas(spacing_mm), stack_column(_SACRAL_PLATE_MM, stream("column"))
    rng = stream("bone")
    bone = sum(shadow(canvas, column, rng) for shadow in (column_shadow, rib_shadow, pelvis_shadow))
    canvas.water += rng.uniform(0.7, 1.4) * (1 + 0.1 * canvas.noise(rng, 2.5)) * bone
    _add_soft_tissue(canvas, column, stream("soft tissue"))
    corners = {name: column[name].corners() / spacing_mm for name in (*MOBILE_LEVELS, "S1")}
    return SimulatedTrunk(_expose(canvas, stream("exposure")), (spacing_mm, spacing_mm), corners)


def _add_soft_tissue(canvas: Canvas, column: dict[str, Body], rng: np.random.Generator) -> None:
    """A trunk whose back follows the spine, with lungs over the diaphragm and gas under it."""
    x, y = canvas.x, canvas.y
    centres = np.array([body.centre for body in column.values()])
    spine = np.interp(y, centres[:, 1], centres[:, 0]).astype(np.float32)
    spine = ndimage.gaussian_filter1d(spine, 25 / canvas.spacing_mm, axis=0)
    back, front = spine + rng.uniform(68, 100), np.median(spine) - rng.uniform(110, 190)
    across = (2 * x - front - back) / (back - front)
    thickness = chord(across**2) * (1 + 0.15 * ramp(y - column["L5"].centre[1], 40))
    texture = sum(water_mm * canvas.noise(rng, size_mm) for size_mm, water_mm in _TEXTURE_WATER_MM.items())
    canvas.water += 230 * thickness + rng.uniform(0.6, 1.3) * texture * (thickness > 0)

    chest = ramp(spine + 42 - x, 5) * ramp(x - front - 20, 8) * ramp(y - column["T2"].centre[1], 20)
    vessels = 1 + 0.025 * canvas.noise(rng, 2.5)
    apex = column["T11"].centre + rng.normal((-60, -15), (12, 20))
    for _side in range(2):
        dome_x, dome_y = rng.normal(apex, 9).tolist()
        above = dome_y + (x - dome_x) ** 2 / rng.uniform(150, 320) - y
        canvas.water -= rng.uniform(20, 45) * chest * vessels * ramp(above, 1.2) * ramp(above + 10, 25)

    belly = ramp(y - apex[1] - 25, 10) * ramp(spine + 5 - x, 15) * ramp(x - front - 20, 10)
    for size_mm in (rng.uniform(9, 16), rng.uniform(3, 6)):
        pockets = canvas.noise(rng, size_mm) + canvas.noise(rng, 35) - rng.uniform(1, 2.2)
        canvas.water -= rng.uniform(0.6, 1.4) * size_mm * belly * np.sqrt(np.clip(pockets, 0, 2))


def _expose(canvas: Canvas, rng: np.random.Generator) -> np.ndarray:
    """As a digital system shows it: the broad differences are flattened, so that all levels can be read."""
    water = ndimage.gaussian_filter(canvas.water, rng.uniform(0.3, 0.6) / canvas.spacing_mm)
    broad = ndimage.gaussian_filter1d(ndimage.uniform_filter1d(water, round(50 / canvas.spacing_mm), 0), 8, 1)
    grain = rng.uniform(0.3, 1.2) / canvas.spacing_mm * rng.standard_normal(canvas.shape, dtype=np.float32)
    shown = water - rng.uniform(0.2, 0.6) * broad + grain
    return ((shown - shown.min()) / np.ptp(shown)).astype(np.float32)
