"""Layers from films without calcium: each lateral film's spine, and the soft tissue of any film."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from aortaknn._base.errors import InputError
from aortaknn.film import Film
from aortaknn.simulate.contrast import detail, texture, vertebral_step
from aortaknn.training.bundled.layers import PIXEL_MM, Layer, as_plane

ABOVE_MM, BELOW_MM = 45.0, 30.0  # how far a straightened film reaches beyond L1-L4
BEHIND_MM, AHEAD_MM = 28.0, 110.0

_SHADING_MM = 14.0  # coarser than this is the film's shading, which is taken out
_FADE_MM = 6.0  # towards the edge of what is usable
_BORDER_MM = 3.0  # a photograph's edge may show the light box
_CLEAR_OF_SPINE_MM = 5.0
_FRONTAL_HEIGHT_MM = 380.0  # nominal, since a frontal view comes without a pixel size
_FRONTAL_SPINE_MM = 28.0  # either side of the middle
_BAND_MM = -5.0, 35.0  # from the front edge, where a film's texture is measured
_MOST_STEP_IN_TEXTURES = 25  # a film that is black in front of the spine has no texture
_LEAST_TISSUE_MM2 = 2000
_DECEPTIVE_SHARE = 0.02  # of the tissue: its brightest detail, on which cuts are centred


@dataclass(frozen=True, eq=False)
class Spine:
    """A lateral film, straightened, in units of its own texture. It fades to 0 where the film ends."""

    source: str
    plane: np.ndarray  # at PIXEL_MM, from ABOVE_MM above L1 and BEHIND_MM behind the line
    seen: np.ndarray  # 1 where the plane holds the film, and 0 where it has faded out
    corners_mm: np.ndarray  # ((along, ahead), 8): the anterior corners
    level_edges_mm: np.ndarray
    step: float  # at the vertebrae's front edge


def lateral_layers(film: Film, source: str) -> tuple[Spine, Layer | None]:
    """The film's spine and, unless it is cropped too close, the tissue in front of it."""
    frame, spacing = film.frame, film.spacing_mm
    if frame is None or spacing is None or film.landmarks is None:
        raise InputError(f"Row {film.id!r}: a background film needs landmarks and a pixel size.")
    along = np.arange(-ABOVE_MM, frame.level_edges_mm[-1] + BELOW_MM, PIXEL_MM)
    ahead = np.arange(-BEHIND_MM, AHEAD_MM, PIXEL_MM)
    places = np.array(frame.to_image(along[:, None], ahead))
    blurred = ndimage.gaussian_filter(film.pixels, 0.15 / np.array(spacing), output=np.float32)
    grey = ndimage.map_coordinates(blurred, places, order=1, mode="nearest")
    from_border = np.minimum(places, np.reshape(blurred.shape, (2, 1, 1)) - 1 - places) * min(spacing)
    seen = _fade(from_border.min(axis=0) - _BORDER_MM)

    from_edge = ahead - frame.front_edge_mm(along)[:, None]
    step = vertebral_step(grey, along, from_edge, frame.level_edges_mm)
    band = (seen > 0.5) & (from_edge > _BAND_MM[0]) & (from_edge < _BAND_MM[1])
    unit = max(texture(grey, PIXEL_MM, band) if band.any() else 0, step / _MOST_STEP_IN_TEXTURES)
    if unit <= 0:
        raise InputError(f"Row {film.id!r}: the film is blank round its landmarks.")
    corners = np.array(frame.to_frame(*film.landmarks[:, :2].reshape(8, 2).T[::-1]))
    plane = as_plane(_unshaded(grey, seen) / unit)
    spine = Spine(source, plane, seen, corners, frame.level_edges_mm, step / unit)
    return spine, _tissue(grey, seen * _fade(from_edge - _CLEAR_OF_SPINE_MM), unit / 2)


def frontal_layer(pixels: np.ndarray) -> Layer | None:
    """The flanks of a frontal view: bowel, ribs and pelvis."""
    grey = ndimage.zoom(pixels.astype(np.float32), _FRONTAL_HEIGHT_MM / len(pixels) / PIXEL_MM, order=3)
    y, x = (np.abs(np.arange(size) - size / 2) * PIXEL_MM for size in grey.shape)
    from_border = np.minimum(y.max() - y[:, None], x.max() - x) - _BORDER_MM
    return _tissue(grey, _fade(from_border) * _fade(x - _FRONTAL_SPINE_MM), 1e-3 * float(np.ptp(grey)))


def _tissue(grey: np.ndarray, usable: np.ndarray, least_texture: float) -> Layer | None:
    places = np.argwhere(usable > 0.99)
    if len(places) * PIXEL_MM**2 < _LEAST_TISSUE_MM2 or least_texture <= 0:
        return None
    plane = _unshaded(grey, usable) / max(texture(grey, PIXEL_MM, usable > 0.99), least_texture)
    brightness = detail(plane, PIXEL_MM)[usable > 0.99]
    deceptive = places[brightness >= np.quantile(brightness, 1 - _DECEPTIVE_SHARE)]
    return Layer(as_plane(plane), deceptive * PIXEL_MM)


def _fade(inside_mm: np.ndarray) -> np.ndarray:
    return (np.sin(np.pi / 2 * np.clip(inside_mm / _FADE_MM, 0, 1)) ** 2).astype(np.float32)


def _unshaded(grey: np.ndarray, usable: np.ndarray) -> np.ndarray:
    def spread(plane: np.ndarray) -> np.ndarray:
        for _ in range(3):  # three boxes of twice σ make a Gaussian
            plane = ndimage.uniform_filter(plane, 2 * round(_SHADING_MM / PIXEL_MM) + 1)
        return plane

    return (grey - spread(grey * usable) / np.maximum(spread(usable), 1e-3)) * usable
