"""What the network's cells say of a film, in one look or several."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_softmax

from aortaknn.detector.bundled import SPINE_FILE, bundled_network, onnx_session
from aortaknn.detector.spine import layout, shapes
from aortaknn.detector.spine.contrast import even_contrast
from aortaknn.detector.spine.miniature import Miniature

# Close looks, as (zoom, the cells' shift in pixels), so that no two see a corner at the same place in a cell.
_CLOSE_LOOKS = ((1.0, 0), (0.9, 5), (1.1, 10), (0.95, 3), (1.05, 12))
_MARGINS_MM = np.array([[45.0, 45.0], [70.0, 70.0]])  # in front and above; behind and below, for the sacrum


class Votes(NamedTuple):
    """Each has a row for every cell. Lengths are in the miniature's pixels."""

    places: np.ndarray  # (x, y)
    body: np.ndarray  # the probability that this is the middle of a vertebral body
    levels: np.ndarray  # the log-probability of each of layout.LEVELS
    corners: np.ndarray  # (corner, (x, y)) of the body that the cell lies in
    errors: np.ndarray  # (corner,) as the network expects them


def pooled(looks: list[Votes]) -> Votes:
    return Votes(*map(np.concatenate, zip(*looks, strict=True)))


def whole_look(miniature: Miniature, pixel_mm: float) -> Votes:
    """`pixel_mm` is the size that the miniature's pixels are taken to have."""
    return _look(miniature, pixel_mm, np.zeros(2), miniature.size.astype(float), shift=0)


def close_looks(miniature: Miniature, corners: np.ndarray, pixel_mm: float, count: int) -> list[Votes]:
    """Looks at the surroundings of these bodies, each at a slightly different scale."""
    points, margins = corners.reshape(-1, 2), _MARGINS_MM / pixel_mm
    start = np.clip(points.min(axis=0) - margins[0], 0, miniature.size - 1)
    stop = np.clip(points.max(axis=0) + margins[1], start + 1, miniature.size)
    return [_look(miniature, pixel_mm * zoom, start, stop, shift) for zoom, shift in _CLOSE_LOOKS[:count]]


def implied_pixel_mm(lumbar: np.ndarray) -> float:
    """The size of a pixel, given the corners of L1-L4."""
    return layout.BODY_DEPTH_MM / float(shapes.depth(lumbar).mean())


def _look(miniature: Miniature, pixel_mm: float, start: np.ndarray, stop: np.ndarray, shift: int) -> Votes:
    size = np.maximum(np.round((stop - start) * pixel_mm / layout.PIXEL_MM), 1).astype(int)
    step = (stop - start) / size
    plane = even_contrast(*miniature.view(start, stop, size))
    output = _run_network(np.pad(plane, [(shift, -(side + shift) % layout.BLOCK) for side in plane.shape]))
    cells = layout.cell_centres(*output.shape[:2]).reshape(-1, 2) - shift
    output = output.reshape(-1, layout.CHANNELS).astype(float)
    places = start + (cells + 0.5) * step - 0.5
    return Votes(
        places,
        expit(output[:, layout.BODY]),
        log_softmax(output[:, layout.LEVEL], axis=1),
        places[:, None] + output[:, layout.OFFSETS].reshape(-1, 4, 2) * layout.CELL * step,
        np.exp(output[:, layout.LOG_ERRORS]) * layout.CELL * step.mean(),
    )


def _run_network(plane: np.ndarray) -> np.ndarray:
    """(rows, columns) of even contrast → (cell row, cell column, channel), as `layout` describes."""
    session = onnx_session(bundled_network(SPINE_FILE))
    (output,) = session.run(None, {"planes": plane[None, None].astype(np.float32)})
    return output[0].transpose(1, 2, 0)
