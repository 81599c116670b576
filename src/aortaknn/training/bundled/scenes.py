"""A new labelled strip from the materials: a spine, what lies over it, calcium, and the imaging."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from aortaknn._base.runtime import generator
from aortaknn.detector.features.learnt import bone_contrast
from aortaknn.detector.features.strip import AHEAD_MM, ALONG_MM, Strip, smooth
from aortaknn.simulate.aorta import FURTHEST_REACH_MM, VISIBLE_PATH_MM, aortic_course
from aortaknn.simulate.plaque import OFFSETS, ROW_MM
from aortaknn.training.bundled import backgrounds
from aortaknn.training.bundled.backgrounds import Spine
from aortaknn.training.bundled.layers import PIXEL_MM, Layer, read_lines
from aortaknn.training.bundled.materials import (
    SHADOW_BEYOND_MM,
    SHADOW_LENGTH_MM,
    Materials,
    Sources,
    load_materials,
)
from aortaknn.training.bundled.processing import processed

REGION_MM = -3.0, FURTHEST_REACH_MM

# The share of strips that have each.
_SIMULATED_SPINE = 0.12
_OWN_TISSUE = 0.75
_BOWEL, _RIBS, _RULER, _IMPLANTS = 0.6, 0.3, 0.15, 0.06
_BLEMISHES = 0.25
_CALCIUM = 0.7

_TEXTURE_BAND_MM = 2.0, 34.0
_MARGIN_MM = 14.0  # beyond L1-L4
_TISSUE_TURNS = 0.3, 1.2  # radians: one layer lies along the strip and fills it, and one lies anyhow
_CORNER_ERROR_MM = 1.5
_NEARER_MM = 6.0  # at most: many aortas lie beside the vertebrae, and overlap them on the film
# What the faintest calcium of the mask adds, in a unit between the bone's texture and the tissue's.
_STRENGTH, _BONE_SHARE = 3.6, 0.75
_STRENGTH_SD = 0.22  # of its logarithm

Grid = tuple[np.ndarray, np.ndarray]  # along and ahead, in mm
_WHOLE_STRIP = 192, 144  # cells: L1-L4 and the region, with margins
_MOST_AORTAS = 2000


@dataclass(frozen=True, eq=False)
class Scene:
    strip: Strip
    path_mm: np.ndarray  # the calcium that each cell's ray crosses
    axis_mm: np.ndarray  # of each row: how far ahead the aorta's axis lies
    source: str  # the id of the film whose spine it shows, or "simulated"

    @property
    def mask(self) -> np.ndarray:
        return self.path_mm >= VISIBLE_PATH_MM

    def imaged(self, rng: np.random.Generator) -> "Scene":
        """As one machine would show it."""
        grey, inside = processed(self.strip.grey, rng), self.strip.inside
        return replace(
            self, strip=replace(self.strip, grey=(grey - grey[inside].mean()) / grey[inside].std())
        )


def compose_scene(
    materials: Materials, shape: tuple[int, int], rng: np.random.Generator, *, hardened: bool = True
) -> Scene:
    """A strip of `shape` cells, somewhere over L1-L4. Its grey is yet to be processed.

    A `hardened` one has more over it than any one real film has, so that there is more to learn from it.
    """
    is_simulated = hardened and rng.random() < _SIMULATED_SPINE
    spines = materials.simulated_spines if is_simulated else materials.real_spines
    spine = spines[rng.integers(len(spines))]
    length = rng.uniform(130, 175)
    top = -_MARGIN_MM + rng.random() * (length + 2 * _MARGIN_MM - shape[0] * ALONG_MM)
    along = top + ALONG_MM * np.arange(shape[0])
    ahead = rng.uniform(-15, -12) + AHEAD_MM * np.arange(shape[1])
    grid = along, ahead
    lumbar = ((along >= 0) & (along <= length))[:, None]
    inside = lumbar & (ahead >= REGION_MM[0]) & (ahead <= REGION_MM[1])

    grey, seen, edge = _place_spine(spine, grid, length, rng)
    grey += _overlying(materials, grid, seen, rng) * (1 if hardened else 1 - seen)
    edges = spine.level_edges_mm * length / spine.level_edges_mm[-1]
    strip = Strip(grey, inside, along, ahead, edges, edge)
    if hardened:
        grey += _textures(strip)[0] * _foreign(materials, grid, rng)
    # Measured with a ruler in place, or a ruler would tell the network that the calcium is faint.
    tissue, bone = _textures(strip)
    unit = tissue ** (1 - _BONE_SHARE) * bone**_BONE_SHARE
    path, axis = _calcium(materials, grid, length, edge, rng)
    grey = grey / unit + _STRENGTH * rng.lognormal(0, _STRENGTH_SD) * path / VISIBLE_PATH_MM
    return Scene(replace(strip, grey=grey), path, axis, spine.source)


def _place_spine(
    spine: Spine, grid: Grid, length_mm: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The spine as erring corners would frame it, how much of its film shows, and its supposed front edge."""
    along, ahead = grid
    down = along / length_mm
    if rng.random() < 0.35:
        down = 1 - down
    source_along = down * spine.level_edges_mm[-1] + rng.normal(0, 2)
    drift = np.polyval(rng.normal(0, (1.2, 1.0, 0.9)), 2 * down - 1)
    scale, shear = rng.lognormal(0, 0.12), rng.normal(0, 0.12)
    starts = np.array([source_along + backgrounds.ABOVE_MM, backgrounds.BEHIND_MM + drift]) / PIXEL_MM
    steps = np.outer((shear, scale), np.ones_like(along)) / PIXEL_MM
    grey, seen = (read_lines(plane, starts, steps, ahead) for plane in (spine.plane, spine.seen))

    corners = spine.corners_mm + rng.normal(0, _CORNER_ERROR_MM * rng.random(), spine.corners_mm.shape)
    edge = (np.interp(source_along, np.sort(corners[0]), corners[1]) - drift * rng.random()) / scale
    if rng.random() > _OWN_TISSUE:
        near = (0.5 - 0.5 * np.tanh((ahead - edge[:, None] - rng.uniform(6, 14)) / 4)).astype(np.float32)
        grey, seen = grey * near, seen * near
    return grey, seen, edge


def _overlying(materials: Materials, grid: Grid, seen: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Other films' tissue, mostly where the spine's own film does not reach, and simulated organs."""
    total = np.zeros_like(seen)
    for turn_sd in _TISSUE_TURNS if materials.tissues else ():
        # Uneven, as a real film is quiet here and busy there.
        knots = np.linspace(grid[0][0], grid[0][-1], 5)
        gain = np.exp(np.interp(grid[0], knots, rng.normal(rng.normal(-0.5, 0.4), 0.4, len(knots))))
        total += np.minimum(gain, 2)[:, None] * _any(materials.tissues, rng).cut(grid, turn_sd, rng)
    total *= 1 - rng.uniform(0.2, 1) * seen
    if rng.random() < _BOWEL:
        total += rng.uniform(0.3, 1.4) * _any(materials.bowels, rng).cut(grid, 0.5, rng)
    for _ in range(rng.binomial(2, _RIBS)):  # of both sides, which cross
        total += rng.uniform(0.6, 2.2) * _any(materials.ribs, rng).cut(grid, 0.3, rng)
    return total + rng.uniform(0.2, 1.2) * smooth(rng.standard_normal(seen.shape, dtype=np.float32), 1, 1)


def _calcium(
    materials: Materials, grid: Grid, length_mm: float, edge_mm: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """A stored shadow or none, on a tube of its own, and that tube's axis."""
    along, ahead = grid
    axis, radius = aortic_course(along / length_mm, FURTHEST_REACH_MM, rng)
    axis += edge_mm.mean() - _NEARER_MM * rng.random() ** 2
    if rng.random() > _CALCIUM:
        return np.zeros((len(along), len(ahead)), dtype=np.float32), axis
    rows = (along / length_mm * SHADOW_LENGTH_MM + SHADOW_BEYOND_MM + rng.uniform(-12, 12)) / ROW_MM
    columns_per_mm = rng.choice([-1, 1]) / (radius * (OFFSETS[1] - OFFSETS[0]))
    rows_per_mm = rng.normal(0, 0.25) / ROW_MM * np.ones_like(along)
    starts = np.array([rows - axis * rows_per_mm, (len(OFFSETS) - 1) / 2 - axis * columns_per_mm])
    shadow = materials.shadows[rng.integers(len(materials.shadows))]
    return read_lines(shadow, starts, np.array([rows_per_mm, columns_per_mm]), ahead), axis


def _foreign(materials: Materials, grid: Grid, rng: np.random.Generator) -> np.ndarray:
    total = np.zeros([len(places) for places in grid], dtype=np.float32)
    if rng.random() < _BLEMISHES:
        total += rng.uniform(2, 8) * _any(materials.blemishes, rng).cut(grid, 0.5, rng)
    if rng.random() < _RULER:
        total += rng.lognormal(np.log(30), 0.6) * _any(materials.rulers, rng).cut(grid, 0.25, rng)
    if rng.random() < _IMPLANTS:
        total += rng.uniform(30, 90) * _any(materials.implants, rng).cut(grid, 0.3, rng)
    return total


def _textures(strip: Strip) -> tuple[float, float]:
    """The median detail of the tissue in front of the spine, and of the vertebrae."""
    energy = np.abs(smooth(strip.grey, 0.75, 0.75) - smooth(strip.grey, 2.5, 2.5))
    band = (strip.ahead_mm > _TEXTURE_BAND_MM[0]) & (strip.ahead_mm < _TEXTURE_BAND_MM[1])
    tissue = float(np.median(energy[:, band][:, ::3]))
    return tissue, bone_contrast(energy, strip) or tissue


def _any(layers: list[Layer], rng: np.random.Generator) -> Layer:
    return layers[rng.integers(len(layers))]


def labelled_strips(sources: Sources, *, count: int, seed: int = 0, hardened: bool = True) -> Iterator[Scene]:
    """Each has `.strip`, `.mask` and `.source`. With another seed than training had, its aortas are new."""
    materials = load_materials(sources, min(count, _MOST_AORTAS), seed)
    for number in range(count):
        rng = generator(seed, "strips", number)
        yield compose_scene(materials, _WHOLE_STRIP, rng, hardened=hardened).imaged(rng)
