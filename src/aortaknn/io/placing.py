"""Laying a NIfTI or NRRD mask on its image, by where both lie in the world or else by what the film shows."""

from dataclasses import dataclass, replace

import numpy as np

from aortaknn._base.errors import InputError
from aortaknn.io.belonging import Target
from aortaknn.io.sheet import format_spacing
from aortaknn.io.world import BESIDE_MM, Grid, same_size

_OFF_CENTRE = 0.1  # pixels, by which centres that coincide may differ; NIfTI has single precision
_PARALLEL = 1e-3  # of the cosines between two grids' axes
_BAND_MM = 3.0, 45.0  # behind and ahead of the vertebrae: where any aorta lies
_SYMMETRIC = 0.02  # the share of a mask that a flip may move without mattering
_CLEARLY_OUTSIDE = 0.3  # how much more of it must miss the band, when it lies the wrong way
_CLEARLY_BRIGHTER = 2.5  # in standard deviations of what the mask finds when it is moved about
_RIM, _MOVES = 1 / 200, np.arange(-12, 13, 2)  # of the film's length, and in rims
_SAMPLES = 2000


@dataclass(frozen=True)
class Placing:
    """How a mask's array is turned, and the image's (row, column) at which it then starts."""

    transposed: bool = False
    flipped: tuple[int, ...] = ()  # axes, once transposed
    start: tuple[int, ...] = (0, 0)
    warnings: tuple[str, ...] = ()
    in_doubt: tuple[int, ...] = ()  # axes whose direction the files leave open: see `right_way_up`

    def turned_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        return shape[::-1] if self.transposed else shape

    def of_part(self, start: tuple[int, ...], shape: tuple[int, ...], whole: tuple[int, ...]) -> "Placing":
        """For the part of that `shape` and `start` in the array, of shape `whole`, that this places."""
        start, shape, whole = map(self.turned_shape, (start, shape, whole))
        offsets = [whole[at] - shape[at] - start[at] if at in self.flipped else start[at] for at in (0, 1)]
        return replace(self, start=tuple(np.add(self.start, offsets).tolist()))

    def apply(self, plane: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        """The plane on the image's grid. Only its empty margins may overhang."""
        plane = np.flip(plane.swapaxes(0, 1) if self.transposed else plane, self.flipped)
        if plane.shape[:2] == shape and not any(self.start):
            return plane
        first = np.clip(self.start, 0, shape)
        stop = np.clip(np.add(self.start, plane.shape[:2]), 0, shape)
        shown = plane[tuple(map(slice, first - self.start, stop - self.start))]
        if not shown.size or np.count_nonzero(shown) < np.count_nonzero(plane):
            raise InputError(
                f"a part of {plane.shape[0]} × {plane.shape[1]} pixels at row {self.start[0]}, column "
                f"{self.start[1]} does not fit the image's size of {shape[0]} × {shape[1]}. "
                "Was it drawn on another image?"
            )
        whole = np.zeros((*shape, *plane.shape[2:]), plane.dtype)
        whole[tuple(map(slice, first, stop))] = shown
        return whole


def place(grid: Grid, shape: tuple[int, ...], target: Target, kind: str) -> Placing:
    """`grid` and `shape` are the mask's, and `kind` its format."""
    placing = by_origin(grid, shape, target) or _by_size(grid, shape, target)
    if target.states_position and (away := _off_plane_mm(grid, target.grid)) > BESIDE_MM:
        beside = f"it lies {away:.0f} mm off the image's plane, as if drawn on another image."
        return replace(placing, warnings=(f"{beside} See that it fits with `aortaknn check --draw`.",))
    if not placing.flipped and _may_be_converted(grid, target, kind):
        return replace(placing, in_doubt=(0,))
    return placing


def right_way_up(mask: np.ndarray, in_doubt: tuple[int, ...], target: Target, is_calcium: bool) -> np.ndarray:
    """The mask or its flip: whichever clearly lies in the band, on the other annotation or on calcium."""
    ways = [mask]
    for axis in in_doubt:
        if np.count_nonzero(mask & ~np.flip(mask, axis)) > _SYMMETRIC * np.count_nonzero(mask):
            ways += [np.flip(way, axis) for way in ways]
    if len(ways) == 1:
        return mask
    guides = [target.other_annotation]
    if target.frame:
        guides.append(target.frame.region(mask.shape, *_BAND_MM))
    fits = [  # for each kind of evidence, each way's fit, in units of a clear lead
        [(way & guide).sum() / min(way.sum(), guide.sum()) / _CLEARLY_OUTSIDE for way in ways]
        for guide in guides
        if guide is not None and guide.any()
    ]
    if is_calcium and target.pixels is not None:
        fits.append([max(_brightness(way, target.pixels), 0) / _CLEARLY_BRIGHTER for way in ways])
    winners = {int(np.argmax(fit)) for fit in fits if np.ptp(np.sort(fit)[-2:]) >= 1}
    if len(winners) != 1:
        raise InputError(
            "it may be flipped, for dcm2niix and some scripts store the rows upward. Neither its header nor "
            "where it lies on the film clearly shows which way up it belongs. Save it as PNG, the same way "
            "up as the image, and see that it fits with `aortaknn check --draw`."
        )
    return np.ascontiguousarray(ways[winners.pop()])


def _brightness(mask: np.ndarray, pixels: np.ndarray) -> float:
    """How far the mask outshines its rim, against how that varies when both are moved about."""
    from scipy.ndimage import maximum_filter

    width = max(2, round(_RIM * max(mask.shape)))
    moves = width * np.array(np.meshgrid(_MOVES, _MOVES)).reshape(2, -1, 1)

    def mean_greys(part: np.ndarray) -> np.ndarray:
        places = np.argwhere(part)[:: np.count_nonzero(part) // _SAMPLES + 1].T
        return pixels.take(np.ravel_multi_index(tuple(places[:, None] + moves), mask.shape, "clip")).mean(1)

    contrasts = mean_greys(mask) - mean_greys(maximum_filter(mask, 2 * width + 1) & ~mask)
    return float(contrasts[len(contrasts) // 2] / (contrasts.std() or np.inf))


def by_origin(grid: Grid, shape: tuple[int, ...], target: Target) -> Placing | None:
    """The placing under which the mask's pixels coincide with the image's, if the files show one."""
    if not grid.is_stated or (turn := _turn(grid, target.grid)) is None:
        return None
    # The mask tells the pixel size that its program used, which the user may have typed in.
    used = grid.pixel_mm[::-1] if turn.transposed else grid.pixel_mm
    corners = grid.to_world([[0, 0], [shape[1] - 1, shape[0] - 1]])
    is_whole = turn.turned_shape(shape) == target.shape
    known = target.pixel_sizes if target.states_position else [target.grid.pixel_mm]
    if not is_whole and (grid.is_default or not any(same_size(used, size) for size in known)):
        return None
    start = target.grid.with_pixel(used).to_pixels(corners).min(axis=0)[::-1]
    if np.abs(start - start.round()).max() > _OFF_CENTRE:
        return None
    placing = replace(turn, start=tuple(int(index) for index in start.round()))
    if is_whole:  # moved as a whole, it is more likely another film's from the same detector
        return None if any(placing.start) else placing
    # A mask of any other image would start at the default origin too.
    return placing if any(placing.start) or any(target.grid.origin) else None


def _by_size(grid: Grid, shape: tuple[int, ...], target: Target) -> Placing:
    """For a mask whose origin does not lay it on the image. It must then cover the image exactly."""
    image = target.grid
    turn = None if grid.is_default else _turn(grid, image)
    placing = turn or Placing()
    rows, columns = placing.turned_shape(shape)
    resampled = not grid.is_default and not same_size(grid.pixel_mm, image.pixel_mm)
    target.check_size(rows, columns, f"Its pixels are {format_spacing(grid.pixel_mm)} mm. " * resampled)
    # A script writes a default, and a format of two dimensions cannot hold the axes of another plane.
    if grid.is_default or (grid.has_default_axes and turn is None):
        return Placing(in_doubt=(0,) if target.is_dicom or not image.is_default else ())
    if not image.is_default or target.states_position:
        raise InputError(
            f"it lies elsewhere in the world than the image: its first pixel is at {_point(grid)}, and the "
            f"image's at {_point(image)}{'' if turn else ', and their axes differ'}. Was it "
            "drawn on another image, or on a moved copy? If it does fit pixel for pixel, save it as PNG."
        )
    if turn is None and grid.axes[1][2] > np.sqrt(0.5):  # its rows run to the head, and a film's to the feet
        placing = Placing(flipped=(0,))
    # The image may have been exported from the original, as the mask's axes assume, or from the conversion.
    return replace(placing, in_doubt=tuple({0, *placing.flipped}))


def _off_plane_mm(mask: Grid, image: Grid) -> float:
    if mask.has_default_axes and not mask.origin[2]:  # as in a format of two dimensions, which has no depth
        return 0.0
    return abs(float(np.subtract(mask.origin, image.origin) @ image.normal))


def _turn(mask: Grid, image: Grid) -> Placing | None:
    """None unless each of the mask's axes is parallel to one of the image's."""
    cosines = np.array(image.axes) @ np.transpose(mask.axes)
    signs = cosines.round()
    if np.abs(cosines - signs).max() > _PARALLEL or not signs.any(axis=1).all():
        return None
    rows_and_columns = signs.sum(axis=1)[::-1]
    return Placing(not signs[0, 0], tuple(np.flatnonzero(rows_and_columns < 0).tolist()))


def _may_be_converted(grid: Grid, target: Target, kind: str) -> bool:
    """Of a DICOM file without a position, dcm2niix leaves only its choice of pixel size as a trace."""
    if target.states_position or target.converted_mm is None:
        return False
    itk_would_differ = not same_size(grid.pixel_mm, target.grid.pixel_mm)
    return same_size(grid.pixel_mm, target.converted_mm) and (kind == "NIfTI" or itk_would_differ)


def _point(grid: Grid) -> str:
    return f"({', '.join(f'{value + 0:.6g}' for value in grid.origin)}) mm"
