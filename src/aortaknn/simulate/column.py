"""A whole vertebral column from the side, T1 to S5: where its bodies stand, and their shadows."""

from dataclasses import dataclass

import numpy as np

from aortaknn.simulate.canvas import Canvas, chord, ramp, turned

MOBILE_LEVELS = (*(f"T{number}" for number in range(1, 13)), *(f"L{number}" for number in range(1, 6)))

# Usual adult measures at T1, T6, T12 and L1-L5. The disc is the one below; a positive wedge opens forward.
_MEASURED_AT = (0, 5, 11, 12, 13, 14, 15, 16)
_DEPTH_MM = (18, 26, 33, 34.5, 35.5, 36.5, 36.5, 36)
_HEIGHT_MM = (16, 19.5, 26, 27.5, 28.5, 29, 28.5, 27)
_DISC_MM = (4, 4.5, 7.5, 9, 10.5, 11.5, 12, 10.5)
_BODY_WEDGE_DEGREES = (-2, -4, -4, -4, -1.5, 0.5, 3, 8)
_DISC_WEDGE_DEGREES = (0, -1, 3, 4.5, 7, 9, 12, 13)
_SACRAL_DEPTH_MM = (35, 23, 17, 13, 10, 7)  # at the top of each segment, and at the tip
_SACRAL_HEIGHT_MM = (29, 26, 22, 19, 17)
_SACRAL_BEND_DEGREES = (-8, 0, 14, 18, 16)
# Posterior elements as ellipsoids, in half-depths: (behind, below, half-length, half-height, tilt, density)
_ARCH = (
    (0.3, -0.3, 0.6, 0.38, 0.0, 9),
    (0.85, -0.8, 0.6, 0.3, -1.2, 9),
    (1.15, 0.6, 1.0, 0.35, 1.2, 9),
    (2.1, 0.5, 1.1, 0.5, 0.3, 4),
)


@dataclass(frozen=True)
class Body:
    """Its lengths are in mm, and its angles as in `Canvas.local`."""

    centre: np.ndarray
    angle: float
    half_depth: float
    half_height: float
    wedge: float = 0.0  # between the end plates
    taper: float = 0.0  # the share of the mean depth that the top has more, and the bottom less

    def at(self, back: float, down: float) -> np.ndarray:
        """(x, y) of a point given in half-sides."""
        back_mm = back * self.half_depth * (1 - self.taper * down)
        return self.at_mm(back_mm, down * (self.half_height - back_mm * self.wedge / 2))

    def at_mm(self, back: float, down: float) -> np.ndarray:
        return self.centre + turned(back, down, self.angle)

    def corners(self) -> np.ndarray:
        """In the order of geometry.CORNERS."""
        return np.array([self.at(back, down) for back in (-1, 1) for down in (-1, 1)])


def stack_column(sacral_plate: np.ndarray, rng: np.random.Generator) -> dict[str, Body]:
    """The bodies by name, from the head down, about the middle of S1's end plate."""
    slope = rng.uniform(16, 54)
    lordosis = (slope + rng.normal(12, 6)) / 52
    tallness, disc_fullness = rng.uniform(0.85, 1.3), rng.uniform(0.7, 1.1)
    tables = _DEPTH_MM, _HEIGHT_MM, _DISC_MM, _BODY_WEDGE_DEGREES, _DISC_WEDGE_DEGREES
    position, angle, bodies = sacral_plate, -np.radians(slope), {}
    for index, name in reversed(list(enumerate(MOBILE_LEVELS))):
        depth, height, disc, wedge, opening = (np.interp(index, _MEASURED_AT, table) for table in tables)
        health = rng.uniform(0.35, 0.7) if rng.random() < 0.12 else 1.0
        opening = np.radians(rng.normal(opening * lordosis * health**0.5, 1.5))
        slip = rng.normal(0, 0.7) - rng.uniform(2, 7) * (name in ("L4", "L5") and rng.random() < 0.08)
        position = position + turned(slip, -disc * disc_fullness * health, angle + opening / 2)
        wedge, height = np.radians(rng.normal(wedge, 1.5)), height * tallness * rng.normal(1, 0.03)
        angle += opening + wedge / 2
        step = turned(0, -height / 2, angle)
        bodies[name] = Body(position + step, float(angle), depth * rng.normal(0.5, 0.01), height / 2, wedge)
        position, angle = position + 2 * step, angle + wedge / 2
    return dict(reversed(bodies.items())) | _stack_sacrum(sacral_plate, -np.radians(slope), tallness, rng)


def _stack_sacrum(
    plate: np.ndarray, angle: float, tallness: float, rng: np.random.Generator
) -> dict[str, Body]:
    depths = np.array(_SACRAL_DEPTH_MM) * np.r_[1, np.full(5, rng.uniform(0.9, 1.25))]
    position, curvature, bodies = plate, rng.uniform(0.5, 1.4), {}
    for index, (height, bend) in enumerate(zip(_SACRAL_HEIGHT_MM, _SACRAL_BEND_DEGREES, strict=True)):
        top, bottom = depths[index : index + 2]
        wedge = -np.radians(rng.normal(curvature * bend, 3))
        step = turned(0, tallness * height / 2, angle - wedge / 2)
        shape = (top + bottom) / 4, tallness * height / 2, wedge, (top - bottom) / (top + bottom)
        bodies[f"S{index + 1}"] = Body(position + step, float(angle - wedge / 2), *shape)
        angle -= wedge
        remnant_disc_mm = rng.uniform(0.5, 5 if index == 0 else 1.5)  # a large one passes for L5-S1
        position = position + 2 * step + turned(0, remnant_disc_mm, angle)
    return bodies


def column_shadow(canvas: Canvas, column: dict[str, Body], rng: np.random.Generator) -> np.ndarray:
    """The bodies and their arches, in mm of water."""
    bone, warp = np.zeros_like(canvas.water), canvas.noise(rng, 6)
    obliquity, trend, cortex = rng.normal(0, 0.08), rng.normal(0, 0.03), rng.uniform(0.6, 1.3)
    for index, (name, body) in enumerate(column.items()):
        tilt = abs(obliquity + trend * np.clip(index - MOBILE_LEVELS.index("L3"), -5, 2))
        is_fused = name not in MOBILE_LEVELS
        plates = cortex * np.array([0.4 if is_fused and name != "S1" else 1, 0.4 if is_fused else 1])
        _add_body(canvas, bone, body, tilt, plates * rng.uniform(0.7, 1.3, 2), rng)
        for part in () if is_fused else _ARCH:
            behind, below, length, height, turn, density = np.multiply(part, rng.uniform(0.85, 1.15, 6))
            centre = body.centre + body.half_depth * turned(1 + behind, below, body.angle)
            window, u, v = canvas.local(centre, body.angle + turn, 1.4 * length * body.half_depth)
            squared = ((u / length) ** 2 + (v / height) ** 2) / body.half_depth**2 + 0.2 * warp[window]
            bone[window] += density * (1.7 * chord(squared) - 0.8 * chord(squared / 0.7))
    return bone


def _add_body(
    canvas: Canvas, bone: np.ndarray, body: Body, tilt: float, plates: np.ndarray, rng: np.random.Generator
) -> None:
    """A waisted cylinder. When the beam meets it at a `tilt`, each end plate's rim opens into an ellipse."""
    window, back, down = canvas.local(body.centre, body.angle, 2.2 * max(body.half_depth, body.half_height))
    half_height = body.half_height - back * body.wedge / 2
    height = np.clip(down / np.maximum(half_height, 1), -1, 1)
    half_depth = body.half_depth * (1 - body.taper * height)
    across = chord((back / half_depth) ** 2)
    waist = (1 - height**2) * half_depth * np.where(back < 0, rng.uniform(0.04, 0.16), rng.uniform(0.02, 0.1))
    from_wall = half_depth - np.abs(back) - waist
    from_plate = half_height - np.abs(down) - rng.uniform(0.3, 1.8) * across**2
    opening = tilt * body.half_depth * across
    rims = sum(np.exp(-(((from_plate - 0.6 + side * opening) / 0.9) ** 2)) for side in (-1, 1))
    crossed = 0.45 + 0.55 * across
    spongy = ramp(from_plate, 0.5 + tilt * 10) * (11 * crossed + 6 * np.exp(-np.maximum(from_wall, 0) / 1.2))
    bone[window] += ramp(from_wall, 0.5) * (spongy + 5.5 * crossed * np.where(down < 0, *plates) * rims)
