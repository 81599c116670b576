"""Other patients from one film: its vertebrae are restacked, and the image is bent to follow them."""

import numpy as np
from PIL import Image
from scipy import ndimage
from scipy.interpolate import RBFInterpolator

from aortaknn.detector.spine import layout, shapes
from aortaknn.training.bundled.spine.examples import Example

CROP = 192, 128  # rows and columns

_LEAN = 0.2  # of the lumbar spine from upright; in radians, as are the other angles
_LORDOSIS, _KINK = 0.05, 0.035  # at each disc: shared by all of them, and its own
_STRAIGHTENED = 0.6  # the share of crops in which slipped vertebrae are put back
_DISC_GAIN_MM = (-2.5, 1.5)
_LOWEST_BODIES = layout.L4, layout.L5
_RESTORED_HEIGHT = 0.9  # of a body's depth
_BRITTLE_SPINES, _FRACTURED_BODIES, _FRACTURE_LOSS = 0.2, 0.35, (0.15, 0.5)
_SHIFT_MM = 35.0, 55.0  # of the crop, across and along the spine
_HANDLE_HEIGHT = 0.55  # of a body: the warp holds this part still, and bends the rest
_INVERSION_STEPS = 4


def warped_crop(
    example: Example, zoom: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The crop's grey values, where it lies on the film, and the corners in its pixels."""
    linear = rotation(rng.normal(0, _LEAN)) @ np.diag(np.exp(rng.normal([0, 0.03], 0.06)))
    linear *= zoom / layout.PIXEL_MM
    middle = np.array(CROP[::-1]) / 2
    nodes = layout.cell_centres(CROP[0] // layout.CELL, CROP[1] // layout.CELL)
    if not len(example.corners):
        centre = rng.uniform((0.35, 0.25), (0.65, 0.75)) * example.grey.shape[::-1]
        return *_sample(example.grey, (nodes - middle) @ np.linalg.inv(linear).T + centre), example.corners

    restacked = _restacked(_reshaped(example.corners, example.levels, rng), rng)
    back_x, back_y = shapes.backward(
        restacked[(example.levels >= layout.L1) & (example.levels <= layout.L5)]
    ).mean(axis=0)
    restacked = restacked @ rotation(-np.arctan2(back_y, back_x)).T
    corners = (restacked - _focus(restacked, example.levels, rng)) @ linear.T + middle
    to_film = RBFInterpolator(_handles(corners), _handles(example.corners), smoothing=30.0)
    for _ in range(_INVERSION_STEPS):
        missed = example.corners - to_film(corners.reshape(-1, 2)).reshape(corners.shape)
        corners = corners + 0.8 * missed @ linear.T
    return *_sample(example.grey, to_film(nodes.reshape(-1, 2)).reshape(nodes.shape)), corners


def _reshaped(corners: np.ndarray, levels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The lowest bodies, which a slip leaves wedged, are raised towards a square. Any may collapse."""
    corners, restored = corners.copy(), rng.uniform(0, 1.1)
    fracture_chance = _FRACTURED_BODIES * (rng.random() < _BRITTLE_SPINES)
    for body in np.flatnonzero(levels < layout.S1).tolist():
        roof, floor = corners[body, ::2], corners[body, 1::2]
        if rng.random() < fracture_chance:
            front_loss = rng.uniform(*_FRACTURE_LOSS)
            _move_roof(corners, body, roof + front_loss * np.array([[1], [rng.random()]]) * (floor - roof))
        elif levels[body] in _LOWEST_BODIES:
            back_x, back_y = floor[1] - floor[0]
            square_roof = floor + _RESTORED_HEIGHT * np.array([back_y, -back_x])
            _move_roof(corners, body, roof + restored * (square_roof - roof))
    return corners


def _move_roof(corners: np.ndarray, body: int, new_roof: np.ndarray) -> None:
    """In place, with all that stands on it."""
    roof = corners[body, ::2]
    turn = rotation(slope(new_roof) - slope(roof))
    corners[:body] = (corners[:body] - roof.mean(axis=0)) @ turn.T + new_roof.mean(axis=0)
    corners[body, ::2] = new_roof


def _restacked(corners: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each disc is bent and raised, and its slip undone, carrying all that lies above it."""
    corners = corners.copy()
    lordosis, gain = rng.normal(0, _LORDOSIS), rng.uniform(*_DISC_GAIN_MM)
    undone = rng.uniform(0.6, 1.0) * (rng.random() < _STRAIGHTENED)
    for lower in range(len(corners) - 1, 0, -1):
        plate, plate_above = corners[lower, ::2], corners[lower - 1, 1::2]
        back = plate[1] - plate[0] + plate_above[1] - plate_above[0]
        back /= np.linalg.norm(back)
        up, pivot = np.array([back[1], -back[0]]), plate_above.mean(axis=0)
        slip = (pivot - plate.mean(axis=0)) @ back
        shift = (rng.normal(0, 0.7) - undone * slip) * back + (gain + rng.normal(0, 0.7)) * up
        corners[:lower] = (corners[:lower] - pivot) @ rotation(rng.normal(lordosis, _KINK)).T + pivot + shift
    return corners


def _focus(corners: np.ndarray, levels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Mostly the lower lumbar spine, where the count starts; at times any vertebra."""
    centres = corners.mean(axis=1)
    anywhere = rng.random() < 0.2
    point = rng.choice(centres) if anywhere else centres[levels >= layout.L1].mean(axis=0)
    return point + rng.uniform(-1, 1, 2) * _SHIFT_MM


def _handles(corners: np.ndarray) -> np.ndarray:
    towards_middle = shapes.downward(corners)[:, None] * np.array([1, -1, 1, -1])[:, None]
    return (corners + (1 - _HANDLE_HEIGHT) / 2 * towards_middle).reshape(-1, 2)


def _sample(grey: np.ndarray, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`nodes` says where on the film each cell's centre lies."""
    padded = np.pad(nodes, ((1, 1), (1, 1), (0, 0)), mode="reflect", reflect_type="odd").astype(np.float32)
    box = 1, 1, nodes.shape[1] + 1, nodes.shape[0] + 1
    x, y = (
        np.asarray(Image.fromarray(padded[..., axis]).resize(CROP[::-1], Image.Resampling.BILINEAR, box))
        for axis in range(2)
    )
    inside = (x >= 0) & (x <= grey.shape[1] - 1) & (y >= 0) & (y <= grey.shape[0] - 1)
    return ndimage.map_coordinates(grey, [y, x], order=1, mode="nearest"), inside


def rotation(angle: float) -> np.ndarray:
    cos, sin = np.cos(angle), np.sin(angle)
    return np.array([[cos, -sin], [sin, cos]])


def slope(plate: np.ndarray) -> float:
    """The angle of an end plate, given its front and back corners."""
    x, y = plate[1] - plate[0]
    return float(np.arctan2(y, x))
