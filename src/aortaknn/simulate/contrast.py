"""How bright calcium should be on a given film, judged by the film's own vertebrae."""

import numpy as np
from scipy import ndimage

from aortaknn.film import Film

_STEP_AS_PATH_MM = 4000 / 600  # a vertebra's front edge is a step of about 4,000 HU·mm
STEP_IN_TEXTURES = 5.0, 18.0  # gas over the edge, or a steep gradient, can spoil the measure of the step
_BONE_MM, _TISSUE_MM = (-9.0, -4.0), (2.0, 7.0)  # from the front edge
_MIDDLE_OF_BODY_MM = 8.0  # either way from the middle of a level
_DETAIL_MM = 0.75, 2.5
_SAMPLE_MM = 0.4


def grey_per_path_mm(film: Film) -> float:
    """What a millimetre of calcium adds to the pixels of a film that has a frame."""
    frame = film.frame
    assert frame is not None
    along, ahead = np.arange(0, frame.level_edges_mm[-1], _SAMPLE_MM), np.arange(-25, 35, _SAMPLE_MM)
    places = frame.to_image(along[:, None], ahead)
    grey = ndimage.map_coordinates(film.pixels, places, output=np.float32, order=1, mode="reflect")
    from_edge = ahead - frame.front_edge_mm(along)[:, None]
    bounds = np.multiply(STEP_IN_TEXTURES, texture(grey, _SAMPLE_MM, from_edge > 0))
    step = vertebral_step(grey, along, from_edge, frame.level_edges_mm)
    return float(np.clip(step, *bounds) if bounds.any() else step) / _STEP_AS_PATH_MM


def vertebral_step(
    grey: np.ndarray, along_mm: np.ndarray, from_edge_mm: np.ndarray, level_edges_mm: np.ndarray
) -> float:
    """How much brighter the bodies are than what lies just in front of them, on a straightened film."""
    middles = (level_edges_mm[:-1] + level_edges_mm[1:]) / 2
    rows = np.abs(along_mm[:, None] - middles).min(axis=1) < _MIDDLE_OF_BODY_MM
    bone, tissue = (
        [
            np.interp(np.linspace(*span), *row).mean()
            for row in zip(from_edge_mm[rows], grey[rows], strict=True)
        ]
        for span in (_BONE_MM, _TISSUE_MM)
    )
    return float(np.median(np.subtract(bone, tissue)))


def detail(grey: np.ndarray, pixel_mm: float) -> np.ndarray:
    """The part of a picture that is as large as a deposit."""
    fine, coarse = (ndimage.gaussian_filter(grey, sigma / pixel_mm) for sigma in _DETAIL_MM)
    return fine - coarse


def texture(grey: np.ndarray, pixel_mm: float, where: np.ndarray) -> float:
    """The typical size of that detail."""
    return float(np.median(np.abs(detail(grey, pixel_mm)[where])))
