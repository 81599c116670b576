"""Everything that training strips are put together from, rendered once."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import ndimage

from aortaknn._base.errors import InputError
from aortaknn._base.runtime import generator
from aortaknn._base.storage import StrPath
from aortaknn.io import load_film, read_radiograph, read_sheet
from aortaknn.simulate import foreign
from aortaknn.simulate.abdomen import add_bowel, add_folds
from aortaknn.simulate.canvas import HEIGHT_MM, WIDTH_MM, Canvas
from aortaknn.simulate.plaque import ROW_MM, plaque_shadow
from aortaknn.simulate.radiograph import simulate_film
from aortaknn.simulate.skeleton import rib
from aortaknn.training.bundled.backgrounds import Spine, frontal_layer, lateral_layers
from aortaknn.training.bundled.layers import PIXEL_MM, Layer, as_plane
from aortaknn.training.bundled.real_plaque import ScannedAorta, read_aortas, recombined_shadow

SIMULATED = "simulated"
SHADOW_LENGTH_MM, SHADOW_BEYOND_MM = 150.0, 30.0  # of L1-L4 in a stored shadow, and what it has at each end

_BURDENS = 0.008, 0.45
_SCANNED_SHARE = 0.55  # the simulated rest has the thin, sharp plates that a CT scan blurs
_SHORTENING = 0.5, 1.05  # thick slices lengthen a deposit, and thin ones show many that are round
_FIRST_SIMULATED_FILM = 1001  # far from any cohort on which the filters may be tried
_SHADOWS_PER_LAYER = 30
_PICTURES = (".dcm", ".jpeg", ".jpg", ".png", ".tif", ".tiff")


@dataclass(frozen=True)
class Sources:
    sheet: StrPath  # of lateral films without calcium, with their landmarks
    frontal: StrPath | None = None  # a folder of frontal views
    aortas: StrPath | None = None  # a folder of calcified aortas from CT, as `read_aortas` takes them


@dataclass(frozen=True, eq=False)
class Materials:
    real_spines: list[Spine]
    simulated_spines: list[Spine]
    tissues: list[Layer]  # of real films, in units of their texture
    bowels: list[Layer]  # these and the ribs are simulated, in mm of water
    ribs: list[Layer]
    rulers: list[Layer]  # these and the implants are 1 where solid
    implants: list[Layer]  # and text
    blemishes: list[Layer]
    shadows: list[np.ndarray]  # of calcified aortas, as `plaque_shadow` gives them


def load_materials(sources: Sources, aortas: int, seed: int) -> Materials:
    """The numbers of simulated layers follow from that of the `aortas`."""
    sheet = sources.sheet
    frontal_views = [] if sources.frontal is None else _frontal_views(Path(sources.frontal))
    scanned = [] if sources.aortas is None else read_aortas(Path(sources.aortas))
    films = [load_film(row) for row in read_sheet(sheet)]
    if calcified := [film.id for film in films if film.mask is not None and film.mask.any()]:
        raise InputError(f"{sheet}: backgrounds must be clear, but the masks of {calcified} show calcium.")
    count = aortas // _SHADOWS_PER_LAYER + 1

    def several(make: Callable[[Canvas, np.random.Generator], np.ndarray], number: int) -> list[Layer]:
        rng = generator(seed, "materials", make.__name__)
        centres = rng.uniform((50, 20), (HEIGHT_MM - 50, 80), (50, 2))
        return [Layer(as_plane(make(Canvas(PIXEL_MM), rng)), centres) for _ in range(number)]

    spines, tissues = zip(*(lateral_layers(film, film.id) for film in films), strict=True)
    simulated = (
        simulate_film(_FIRST_SIMULATED_FILM + number, seed, calcified=False).film
        for number in range(count // 4 + 1)
    )
    rng = generator(seed, "materials", "shadows")
    return Materials(
        real_spines=list(spines),
        simulated_spines=[lateral_layers(film, SIMULATED)[0] for film in simulated],
        tissues=[layer for layer in (*tissues, *map(frontal_layer, frontal_views)) if layer is not None],
        bowels=several(_bowel, count),
        ribs=several(_ribs, count // 2 + 1),
        rulers=several(foreign.ruler, count // 2 + 1),
        implants=several(_implants, count // 2 + 1),
        blemishes=several(foreign.blemishes, count // 2 + 1),
        shadows=[_shadow(scanned, rng) for _ in range(aortas)],
    )


def _shadow(scanned: list[ScannedAorta], rng: np.random.Generator) -> np.ndarray:
    shortening = rng.uniform(*_SHORTENING)
    along = np.arange(-SHADOW_BEYOND_MM, SHADOW_LENGTH_MM + SHADOW_BEYOND_MM, ROW_MM * shortening)
    down = along / SHADOW_LENGTH_MM
    if scanned and rng.random() < _SCANNED_SHARE:
        shadow = recombined_shadow(scanned, down, rng.uniform(9, 12), rng)
    else:
        burden = rng.uniform(*np.sqrt(_BURDENS)) ** 2 * rng.uniform(0.4, 1)
        shadow = plaque_shadow(down, rng.uniform(9, 14), burden, rng)
    return as_plane(ndimage.zoom(shadow, (shortening, 1), order=1))


def _bowel(canvas: Canvas, rng: np.random.Generator) -> np.ndarray:
    add_bowel(canvas, rng)
    add_folds(canvas, rng)
    return canvas.water


def _ribs(canvas: Canvas, rng: np.random.Generator) -> np.ndarray:
    """Steep ones too, since the strip turns with the lordosis. Their cortex then looks like a streak."""
    total, slope = np.zeros_like(canvas.water), rng.uniform(0.8, 4)
    for root in rng.uniform((50, -20), (120, 110), (rng.integers(3, 7), 2)):
        unevenness = 1 + 0.2 * canvas.noise(rng, 4, stretch=2)
        total += unevenness * rib(canvas, root, slope * rng.lognormal(0, 0.2), rng)
    return total


def _implants(canvas: Canvas, rng: np.random.Generator) -> np.ndarray:
    def somewhere() -> np.ndarray:
        return rng.uniform((10, 30), (WIDTH_MM / 2, HEIGHT_MM - 30))

    planes = [draw(canvas, somewhere(), rng) for draw in (foreign.clips, foreign.text) for _ in range(2)]
    heads = rng.normal((rng.uniform(60, 130), 60), 3, (4, 2)) + np.outer(range(4), (0, 36))
    return np.max([*planes, foreign.rod_and_screws(canvas, heads, rng)], axis=0)


def _frontal_views(folder: Path) -> list[np.ndarray]:
    paths = sorted(path for path in folder.glob("*") if path.suffix.lower() in _PICTURES)
    if not paths:
        raise InputError(f"{folder} is not a folder with frontal views ({', '.join(_PICTURES)}).")
    return [read_radiograph(str(path)).pixels for path in paths]
