"""Laying a NIfTI or NRRD mask on its image, by where both lie in the world. Nothing is resampled."""

from dataclasses import dataclass, replace

import numpy as np

from aortaknn._base.errors import InputError
from aortaknn.io.belonging import Target
from aortaknn.io.sheet import format_spacing
from aortaknn.io.world import BESIDE_MM, Grid, same_size

_OFF_CENTRE = 0.1  # pixels, by which centres that coincide may differ; NIfTI has single precision
_PARALLEL = 1e-3  # of the cosines between two grids' axes
_LOOK = "See that it fits with `aortaknn check --draw`."
_MAY_BE_FLIPPED = (
    "nothing in it shows whether it was drawn on the DICOM file or on a conversion by dcm2niix, which "
    f"stores the rows upward. It was taken as stored, and may be upside down. {_LOOK}"
)


@dataclass(frozen=True)
class Placing:
    """How a mask's array is turned, and the image's (row, column) at which it then starts."""

    transposed: bool = False
    flipped: tuple[int, ...] = ()  # axes, once transposed
    start: tuple[int, ...] = (0, 0)
    warnings: tuple[str, ...] = ()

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
        beside = f"it lies {away:.0f} mm off the image's plane, as if drawn on another image. {_LOOK}"
        return replace(placing, warnings=(*placing.warnings, beside))
    if not placing.warnings and not placing.flipped and _may_be_converted(grid, target, kind):
        return replace(placing, warnings=(_MAY_BE_FLIPPED,))
    return placing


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
        if target.is_dicom:
            return Placing(warnings=(_MAY_BE_FLIPPED,))
        unplaced = f"it does not state the image's place in the world, and was taken as stored. {_LOOK}"
        return Placing(warnings=() if image.is_default else (unplaced,))
    if not image.is_default or target.states_position:
        raise InputError(
            f"it lies elsewhere in the world than the image: its first pixel is at {_point(grid)}, and the "
            f"image's at {_point(image)}{'' if turn else ', and their axes differ'}. Was it "
            "drawn on another image, or on a moved copy? If it does fit pixel for pixel, save it as PNG."
        )
    if turn is None and grid.axes[1][2] > np.sqrt(0.5):  # its rows run to the head, and a film's to the feet
        placing = Placing(flipped=(0,))
    taken = "as stored" if placing == Placing() else "turned as its axes say"
    return replace(
        placing,
        warnings=(f"it states a place in the world, and the image none. It was taken {taken}. {_LOOK}",),
    )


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
