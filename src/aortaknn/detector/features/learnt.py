"""The `learnt` features: 16 filters of a small network, run by ONNX Runtime on the straightened film.

`aortaknn.training.bundled` makes the network. It scales the filters so that Euclidean distance suits them.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from aortaknn._base.runtime import serial_blas
from aortaknn.detector.bundled import FILTERS_FILE, bundled_network, onnx_session
from aortaknn.detector.features.strip import Strip, smooth

FILTERS = 16
INPUT_PLANES = 9
AHEAD_PLANE, DOWN_PLANE = 4, 5
WIDTHS_KEY = "widths"  # in a network's metadata
BLOCK = 8, 16  # the network's coarsest cell, in rows and columns of the strip

_DETAIL_MM = 0.75, 2.5  # contrast is measured between these two blurs, at the size of a deposit
_BACKGROUND_MM = 7.0
_NEIGHBOURHOOD_MM = 6.0
_CONTRAST_BAND_MM = 2.0, 34.0  # fixed, so that a wider region does not change the film's contrast
_BONE_MM = -12.0, -2.0  # from the vertebrae's front edge
_BONE_IN_TYPICAL = 1.2  # as usual, for a strip that does not reach the vertebrae
_LEAST_CONTRAST = 1e-4
# The film is read at the widths that its network states. Those without any learnt only narrow deposits.
_UNSTATED_WIDTHS = "1 0.9 0.8"
# And in two ways at each, as (rows shifted, columns shifted, upside down): pooling makes the network
# sensitive to where its blocks fall.
_VIEWS = (0, 0, False), (3, 7, True)


def names(_scales: Sequence[float] = ()) -> list[str]:
    """The scales are learnt, and no setting."""
    return [f"filter{number}" for number in range(1, FILTERS + 1)]


def feature_planes(strip: Strip, network: bytes | None = None) -> np.ndarray:
    """(filters, rows, columns), in the order of `names`. `network` is an ONNX file's content."""
    return _averaged_output("features", strip, network)


def network_log_odds(strip: Strip, network: bytes | None = None) -> np.ndarray:
    """The network's own verdict on each cell, which the detector does not use."""
    return _averaged_output("log_odds", strip, network)[0]


def input_planes(strip: Strip) -> np.ndarray:
    """What the network sees: the film's detail, free of its exposure, and where each cell lies."""
    grey, ahead = strip.grey, strip.ahead_mm
    down = strip.along_mm[:, None] / strip.level_edges_mm[-1]
    edge = 0.0 if strip.front_edge_mm is None else strip.front_edge_mm[:, None]
    with serial_blas():
        fine, coarse = (smooth(grey, sigma, sigma) for sigma in _DETAIL_MM)
        background = smooth(coarse, _BACKGROUND_MM, _BACKGROUND_MM)
        energy = np.abs(fine - coarse)
        # Averaged as roots, so that one wire or deposit does not hide its neighbours.
        local = smooth(np.sqrt(energy), _NEIGHBOURHOOD_MM, _NEIGHBOURHOOD_MM) ** 2
    typical = _typical_contrast(local, strip)
    bone = bone_contrast(energy, strip) or _BONE_IN_TYPICAL * typical
    local = local + 0.2 * typical
    planes = (
        np.arcsinh((grey - background) / (8 * np.sqrt(typical * local))) * 2,
        np.arcsinh((grey - coarse) / (3 * local)),
        np.log(local / typical),
        np.tanh((ahead - edge) / 5),
        ahead.clip(-15, 55) / 20 - 1,
        2 * down.clip(0, 1) - 1,
        np.arcsinh((grey - background) / (8 * bone)) * 2,
        np.log(local / bone),
        np.arcsinh((grey - coarse) / (4 * bone)),
    )
    return np.array(np.broadcast_arrays(*planes), dtype=np.float32)


def bone_contrast(energy: np.ndarray, strip: Strip) -> float | None:
    """The vertebrae's median detail. Calcium is the same mineral in the same beam, so bone is its scale."""
    from_edge = strip.ahead_mm - (0.0 if strip.front_edge_mm is None else strip.front_edge_mm[:, None])
    bone = np.broadcast_to((from_edge >= _BONE_MM[0]) & (from_edge <= _BONE_MM[1]), energy.shape)
    return float(np.median(energy[bone])) + _LEAST_CONTRAST if bone.mean() > 0.02 else None


def _typical_contrast(local: np.ndarray, strip: Strip) -> np.float32:
    rows = (strip.along_mm >= 0) & (strip.along_mm <= strip.level_edges_mm[-1])
    columns = (strip.ahead_mm >= _CONTRAST_BAND_MM[0]) & (strip.ahead_mm <= _CONTRAST_BAND_MM[1])
    band = local[rows][:, columns] if rows.any() and columns.any() else local
    return np.float32(np.sqrt(band).mean() ** 2 + _LEAST_CONTRAST)


def _averaged_output(name: str, strip: Strip, network: bytes | None) -> np.ndarray:
    from scipy import ndimage

    session, columns = onnx_session(network or bundled_network(FILTERS_FILE)), len(strip.ahead_mm)
    outputs = []
    widths = session.get_modelmeta().custom_metadata_map.get(WIDTHS_KEY, _UNSTATED_WIDTHS)
    for width in map(float, widths.split()):
        grey = ndimage.zoom(strip.grey, (1, width), mode="mirror")
        ahead = np.linspace(strip.ahead_mm[0], strip.ahead_mm[-1], grey.shape[1])
        output = _over_views(session, name, input_planes(replace(strip, grey=grey, ahead_mm=ahead)))
        outputs.append(_widened(output, columns))
    return np.mean(outputs, axis=0)


def _widened(planes: np.ndarray, columns: int) -> np.ndarray:
    places = np.linspace(0, planes.shape[-1] - 1, columns, dtype=np.float32)
    before = np.floor(places).clip(max=planes.shape[-1] - 2)
    left, share = before.astype(int), places - before
    return planes[..., left] * (1 - share) + planes[..., left + 1] * share


def _over_views(session: Any, name: str, planes: np.ndarray) -> np.ndarray:
    planes = planes[: session.get_inputs()[0].shape[1]]  # a stored network may have learnt from fewer
    rows, columns = planes.shape[1:]
    outputs = []
    for top, left, upside_down in _VIEWS:
        padding = (0, 0), (top, -(top + rows) % BLOCK[0]), (left, -(left + columns) % BLOCK[1])
        order = slice(None, None, -1 if upside_down else 1)
        view = np.ascontiguousarray(np.pad(planes, padding, mode="edge")[None, :, order])
        output = session.run([name], {"planes": view})[0][0, :, order]
        outputs.append(output[:, top : top + rows, left : left + columns])
    return np.mean(outputs, axis=0)
