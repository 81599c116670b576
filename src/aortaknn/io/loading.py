"""A row of the sample sheet → a film: it is read, then located, then labelled."""

from aortaknn.film import Film
from aortaknn.io.labelling import label
from aortaknn.io.locating import locate
from aortaknn.io.options import ReadOptions
from aortaknn.io.raw import read_row
from aortaknn.io.sheet import SheetRow

_DEFAULTS = ReadOptions()


def load_film(row: SheetRow, options: ReadOptions = _DEFAULTS) -> Film:
    """Read a row's files onto the image's own grid.

    Parameters
    ----------
    row : SheetRow
        From `read_sheet`.
    options : ReadOptions
        For a model, give its own `read_options`.

    Returns
    -------
    Film
        Its `origins` say where its pixel size, corners, region and truth came from.

    Raises
    ------
    InputError
        With a line for each file at fault.
    """
    raw = read_row(row, options, needs_spacing=options.scale_unit == "mm")
    return label(locate(raw, options), raw)
