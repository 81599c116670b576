"""Coordinates in millimetres along, and in front of, the anterior vertebral line."""

import numpy as np
from numpy.polynomial import Polynomial
from numpy.typing import ArrayLike

from aortaknn.film.turning import belly_side, spine_turns

VERTEBRAE = ("L1", "L2", "L3", "L4")
CORNERS = ("anterior_superior", "anterior_inferior", "posterior_superior", "posterior_inferior")

_NEWTON_STEPS = 5
_LINE_REACH_MM = 400.0  # how far beyond the landmarks arc length is tabulated
_BLOCK = 6  # pixels a side


def anterior_side(landmarks: np.ndarray) -> str:
    """'left' or 'right': where the anterior corners lie in the image, as `belly_side` means it."""
    return belly_side((landmarks[:, :2] - landmarks[:, 2:]).mean(axis=(0, 1)), spine_turns(landmarks))


def body_depth_mm(landmarks: np.ndarray, spacing_mm: tuple[float, float]) -> float:
    """The mean distance from the middle of a vertebra's front to the middle of its back."""
    backward = (landmarks[:, 2:] - landmarks[:, :2]).mean(axis=1) * spacing_mm[::-1]
    return float(np.linalg.norm(backward, axis=1).mean())


class SpineFrame:
    """`along` runs down the anterior vertebral line from the top of L1's level; `ahead` runs to the belly.

    The line is a parabola through the eight anterior corners, continued straight beyond them. With three
    coefficients it follows the lordosis and averages out the error of any one landmark. The frame
    turns and mirrors with the landmarks, so nothing measured in it depends on how the film was stored.

    `landmarks` has shape (vertebra, corner, (x, y)), in pixels, ordered as VERTEBRAE and CORNERS.
    """

    def __init__(self, landmarks: np.ndarray, spacing_mm: tuple[float, float]) -> None:
        self._pixel_mm = np.array(spacing_mm[::-1], dtype=float)
        corners = np.asarray(landmarks, dtype=float) * self._pixel_mm
        front, back = corners[:, :2].reshape(8, 2), corners[:, 2:].reshape(8, 2)
        self._origin = front.mean(axis=0)
        down = front[6:].mean(axis=0) - front[:2].mean(axis=0)
        down /= np.linalg.norm(down)
        forward = np.array([down[1], -down[0]])
        forward *= np.sign(forward @ (self._origin - back.mean(axis=0)))
        self._axes = np.stack([down, forward])

        u, v = ((front - self._origin) @ self._axes.T).T
        self._curve = [*Polynomial.fit(u, v, 2).convert().coef.tolist(), 0.0, 0.0][:3]  # rising powers
        self._span = u.min(), u.max()
        self._u = np.arange(-_LINE_REACH_MM, _LINE_REACH_MM, 0.25)
        rises = np.diff(self._line(self._u)[0], prepend=self._line(self._u[:1])[0])
        self._arc = np.cumsum(np.hypot(np.diff(self._u, prepend=self._u[0]), rises))

        along, ahead = self._project(u, v)
        tops, bottoms = along[0::2], along[1::2]
        discs = tops[1:] - bottoms[:-1]
        edges = np.r_[tops[0] - discs[0] / 2, bottoms[:-1] + discs / 2, bottoms[-1] + discs[-1] / 2]
        self._arc -= edges[0]
        self.level_edges_mm: np.ndarray = edges - edges[0]  # five: levels meet at the middle of the discs
        self.vertebral_heights_mm: np.ndarray = bottoms - tops
        order = np.argsort(along, kind="stable")  # the corners of a collapsed disc may cross
        self._front_corners = along[order] - edges[0], ahead[order]

    def front_edge_mm(self, along: ArrayLike) -> np.ndarray:
        """How far the vertebrae's own front edge lies ahead of the line, which cuts through a slipped one.

        The edge runs straight from one anterior corner to the next, and parallel to the line beyond them.
        """
        return np.interp(np.asarray(along, dtype=float), *self._front_corners)

    def to_frame(self, rows: ArrayLike, columns: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """Pixel coordinates → (along, ahead) in mm."""
        points = np.stack(np.broadcast_arrays(columns, rows), axis=-1) * self._pixel_mm - self._origin
        return self._project(points @ self._axes[0], points @ self._axes[1])

    def to_image(self, along: ArrayLike, ahead: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """(along, ahead) in mm → fractional (rows, columns)."""
        foot = np.interp(np.asarray(along, dtype=float), self._arc, self._u)
        height, slope = self._line(foot)
        step = np.asarray(ahead) / np.hypot(1, slope)
        local = np.stack([foot - slope * step, height + step], axis=-1)
        points = (local @ self._axes + self._origin) / self._pixel_mm
        return points[..., 1], points[..., 0]

    def region(self, shape: tuple[int, ...], behind_mm: float, ahead_mm: float) -> np.ndarray:
        """The band from `behind_mm` behind the line to `ahead_mm` in front of it, over L1-L4."""
        length = self.level_edges_mm[-1]
        outline = self.to_image(np.linspace(0, length, 64)[:, None], np.array([-behind_mm, ahead_mm]))
        (top, bottom), (left, right) = (
            np.clip([int(edge.min()) - 2, int(edge.max()) + 3], 0, size)
            for edge, size in zip(outline, shape, strict=True)
        )
        rows, columns = np.arange(top, bottom), np.arange(left, right)

        def depth_mm(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
            along, ahead = self.to_frame(rows, columns)
            return np.min([along, length - along, ahead + behind_mm, ahead_mm - ahead], axis=0)

        def by_pixel(of_blocks: np.ndarray) -> np.ndarray:
            return of_blocks.repeat(_BLOCK, 0).repeat(_BLOCK, 1)[: len(rows), : len(columns)]

        # A block that is far from the band's edge, by twice the way to its corners, is decided by its middle.
        middles = depth_mm(rows[::_BLOCK, None] + _BLOCK / 2, columns[::_BLOCK] + _BLOCK / 2)
        near = np.nonzero(by_pixel(np.abs(middles) <= np.hypot(*(_BLOCK * self._pixel_mm))))
        region = np.zeros(shape, dtype=bool)
        box = region[top:bottom, left:right]
        box[:] = by_pixel(middles > 0)
        box[near] = depth_mm(rows[near[0]], columns[near[1]]) >= 0
        return region

    def _line(self, u: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Height and slope of the line."""
        (constant, linear, square), within = self._curve, np.clip(u, *self._span)
        slope = linear + 2 * square * within
        return constant + (linear + square * within) * within + slope * (u - within), slope

    def _project(self, u: np.ndarray, v: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Drop a perpendicular on the line, by Newton's method."""
        foot = u
        bend = 2 * self._curve[2]
        for _ in range(_NEWTON_STEPS):
            height, slope = self._line(foot)
            curved = (foot > self._span[0]) & (foot < self._span[1])
            stiffness = np.maximum(1 + slope**2 - (v - height) * bend * curved, 0.3)
            foot = foot + (u - foot + (v - height) * slope) / stiffness
        height, slope = self._line(foot)
        return np.interp(foot, self._u, self._arc), (v - height - (u - foot) * slope) / np.hypot(1, slope)
