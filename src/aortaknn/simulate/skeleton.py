"""The bones: the spine from T11 to the sacrum, the lowest ribs and the iliac wings."""

import numpy as np

from aortaknn.simulate.canvas import HEIGHT_MM, Canvas, chord, ramp, turned
from aortaknn.simulate.column import Body

_LEVELS = range(-2, 6)  # T11 to S1, where L1 is 0
# Posterior elements as ellipsoids, in mm: (behind the body, below its centre, half-length, half-height, tilt)
_PEDICLE = (6, -5, 11, 6.5, 0.0)
_UPPER_FACET = (15, -14, 11, 5, -1.2)
_LOWER_FACET = (20, 11, 17, 6, 1.2)
_SPINOUS_PROCESS = (38, 9, 19, 9, 0.3)
_SLIPPED_SPINES, _SLIP_MM = 0.35, (3.0, 8.0)
_LONGEST_SPUR_MM = 8.0


def stack_vertebrae(rng: np.random.Generator) -> dict[int, Body]:
    """The spine in lordosis, by level, with L1-L4 near the middle of the film."""
    size, lordosis, lean = rng.uniform(0.93, 1.07), rng.uniform(0.04, 0.12), rng.uniform(-0.12, 0.12)
    slipped_on = rng.choice([2, 3, 4], p=[0.15, 0.35, 0.5])  # the level on which those above slid forward
    slip_mm = rng.uniform(*_SLIP_MM) * (rng.random() < _SLIPPED_SPINES)
    shapes, position = {}, np.zeros(2)
    for level in _LEVELS:
        angle = float(lean - lordosis * (level - 2) * (1 + 0.12 * level))
        position = position + turned(slip_mm * (level == slipped_on) + rng.normal(0, 0.6), 0, angle)
        half_height = size * (13.2 + 0.35 * min(level, 2) + rng.normal(0, 0.4))
        step = turned(0, half_height + size * (3.8 + 0.45 * level + rng.normal(0, 0.4)), angle)
        shapes[level] = position + step, angle, size * (17.3 + 0.3 * level), half_height
        position = position + 2 * step
    middle = (shapes[0][0] + shapes[3][0]) / 2
    shift = np.array([rng.uniform(92, 104), HEIGHT_MM / 2 + rng.uniform(-14, 0)]) - middle
    return {level: Body(centre + shift, *rest) for level, (centre, *rest) in shapes.items()}


def add_skeleton(canvas: Canvas, spine: dict[int, Body], rng: np.random.Generator) -> None:
    density, degeneration = rng.uniform(0.7, 1.25), rng.uniform(0.2, 1.0)
    trabeculae = 1 + 0.06 * canvas.noise(rng, 0.6, stretch=2.5) + 0.07 * canvas.noise(rng, 2.5)
    warp = canvas.noise(rng, 6)
    bone = np.zeros_like(canvas.water)
    for vertebra in spine.values():
        spurs_mm = degeneration * np.minimum(rng.exponential(3, 2), _LONGEST_SPUR_MM)
        _add_body(canvas, bone, vertebra, spurs_mm)
        for part in (_PEDICLE, _UPPER_FACET, _LOWER_FACET):
            _add_process(canvas, bone, vertebra, np.multiply(part, rng.uniform(0.88, 1.12, 5)), 9, warp)
        _add_process(canvas, bone, vertebra, np.multiply(_SPINOUS_PROCESS, rng.uniform(0.9, 1.1, 5)), 4, warp)
    for _side in range(2):
        for level in (-2, -1):
            root = spine[level].at_mm(spine[level].half_depth + 25, 0) + rng.normal(0, 5, 2)
            bone += rib(canvas, root, rng.uniform(0.45, 1.3), rng)
        _add_iliac_wing(canvas, bone, spine[4], warp, rng)
    canvas.water += density * trabeculae * bone


def _add_body(canvas: Canvas, bone: np.ndarray, vertebra: Body, spurs_mm: np.ndarray) -> None:
    """A waisted cylinder of spongy bone in a cortical shell, with an osteophyte at each front corner."""
    window, back, down = canvas.local(vertebra.centre, vertebra.angle, 34)
    across, height = back / vertebra.half_depth, down / vertebra.half_height
    waist = np.maximum(1 - height**2, 0)
    spur = np.where(down < 0, *spurs_mm.astype(np.float32)) * np.exp(-(((np.abs(height) - 1) / 0.22) ** 2))
    from_front = back + vertebra.half_depth - 2.4 * waist + spur
    from_wall = np.minimum(from_front, vertebra.half_depth - back - 1.2 * waist)
    from_plate = vertebra.half_height - np.abs(down) - 1.3 * np.maximum(1 - across**2, 0)
    crossed = 0.45 + 0.55 * chord(across**2)
    inside = ramp(from_wall, 0.3) * ramp(from_plate, 0.4)
    shell = 7 * np.exp(-np.maximum(from_wall, 0) / 1.1) + 19 * crossed * np.exp(
        -np.maximum(from_plate, 0) / 1.3
    )
    bone[window] += inside * (10 * crossed + shell)


def _add_process(
    canvas: Canvas, bone: np.ndarray, vertebra: Body, part: np.ndarray, water_mm: float, warp: np.ndarray
) -> None:
    behind, below, length, height, tilt = part.tolist()
    centre = vertebra.at_mm(vertebra.half_depth + behind, below)
    window, u, v = canvas.local(centre, vertebra.angle + tilt, 1.4 * length)
    squared = (u / length) ** 2 + (v / height) ** 2 + 0.2 * warp[window]
    bone[window] += water_mm * (1.7 * chord(squared) - 0.8 * chord(squared / 0.7))


def rib(canvas: Canvas, root: np.ndarray, slope: float, rng: np.random.Generator) -> np.ndarray:
    """A hollow band that slopes down and forward from (x, y) `root`, across the top of the aorta."""
    x, y = root.tolist()
    length = rng.uniform(100, 190) / (1 + slope**2) ** 0.5  # from back to front
    forward = x - canvas.x
    half_height = rng.uniform(4, 7) * (1 + slope**2) ** 0.5
    offset = (canvas.y - y - slope * forward + 0.0012 * forward**2) / half_height
    band = chord(offset**2) - rng.uniform(0.4, 0.75) * chord((offset / 0.78) ** 2)
    return rng.uniform(3, 8) * band * ramp(forward + 8, 5) * ramp(length - forward, 0.1 * length)


def _add_iliac_wing(
    canvas: Canvas, bone: np.ndarray, fifth_lumbar: Body, warp: np.ndarray, rng: np.random.Generator
) -> None:
    x, y = (fifth_lumbar.centre + rng.normal((5, -20), (8, 6))).tolist()
    below_crest = canvas.y - y - (canvas.x - x) ** 2 / rng.uniform(130, 220) + 0.4 * warp
    bone += ramp(below_crest, 0.9) * (6 + 4 * np.exp(-np.abs(below_crest) / 5))
