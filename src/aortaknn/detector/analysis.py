"""The one place where a film is scored. `predict`, the workflow and the review page all come here."""

from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from aortaknn._base.storage import StrPath
from aortaknn.detector.doubts import category_in_doubt, film_flags, score_interval
from aortaknn.detector.locating import check_scale, located
from aortaknn.detector.model import Model, Prediction
from aortaknn.detector.model_file import load_model
from aortaknn.detector.pictures.overlay import draw_overlay
from aortaknn.detector.upright import predict_upright
from aortaknn.film import Film
from aortaknn.io.raw import RawFilm, given_film
from aortaknn.io.sheet import format_spacing
from aortaknn.scoring import FilmScore, score_film

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_bundled_model = cache(load_model)


@dataclass(frozen=True, eq=False, repr=False)
class Analysis:
    """All that `analyse` found in one film. None is a value that could not be measured, and never zero.

    Attributes
    ----------
    aac24, aac24_low, aac24_high : int or None
        The score, and a 90% interval for the true one.
    aac24_continuous : float or None
        The same eight cells, without rounding up to thirds.
    cells : dict
        The eight grades, from `L1_anterior` to `L4_posterior`.
    status : "ok", "check" or "failed"
        A film with any flag is to be checked. One without a spine has failed, and `reason` says so.
    flags, warnings : list of str
    corners : (4, 4, 2) array or None
        (vertebra, corner, (x, y)), in the image's own pixels.
    probability, mask : arrays of the image's shape
        Each pixel's probability of calcium, and the pixels of the deposits.
    score : FilmScore
        It has AAC-8 and each deposit's measures too.
    """

    film: Film
    score: FilmScore
    flags: list[str]
    prediction: Prediction | None = None  # None if it failed
    aac24_low: int | None = None
    aac24_high: int | None = None
    reason: str | None = None
    warnings: tuple[str, ...] = ()
    note: str = ""  # on the data, such as "Simulated images"

    @property
    def aac24(self) -> int | None:
        return self.score.aac24

    @property
    def aac24_continuous(self) -> float | None:
        return self.score.aac24_continuous

    @property
    def cells(self) -> dict[str, int | None]:
        return self.score.cells

    @property
    def status(self) -> str:
        return "failed" if self.prediction is None else "check" if self.flags else "ok"

    @property
    def corners(self) -> np.ndarray | None:
        return self.film.landmarks

    @property
    def probability(self) -> np.ndarray:
        return self.prediction.probability if self.prediction else np.zeros_like(self.film.pixels)

    @property
    def mask(self) -> np.ndarray:
        return self.score.labels > 0

    def as_row(self) -> dict[str, Any]:
        """The film's row of the scores table."""
        verdict = {"status": self.status, "flags": ";".join(self.flags), "reason": self.reason}
        if self.prediction is None:
            return {"id": self.film.id, **verdict}
        return self.prediction.as_row() | {
            **verdict,
            "aac24_low": self.aac24_low,
            "aac24_high": self.aac24_high,
            "spacing_mm": format_spacing(self.film.spacing_mm) or None,
            "spacing_source": self.film.origins.spacing,
            "landmarks_source": self.film.origins.landmarks,
            "turned_degrees": 90 * self.film.turns,
            "inverted": "yes" if self.film.inverted else "no",
        }

    def overlay(self) -> Image.Image:
        """The plain film beside the film with its map, deposits and grades."""
        ends = self.aac24_low, self.aac24_high
        return draw_overlay(self.film, self.probability, self.score, self.note, self.flags, ends)

    def figure(self) -> "Figure":
        """The overlay as a Matplotlib figure, which a notebook shows and `savefig` writes."""
        from aortaknn.detector.pictures.notebook import PictureFigure

        return PictureFigure.of(self.overlay())

    def __repr__(self) -> str:
        return f"Analysis(aac24={self.aac24}, status={self.status!r}, flags={self.flags})"


def analyse(
    image: Any,
    *,
    model: Model | StrPath | None = None,
    spacing_mm: float | tuple[float, float] | str | None = None,
    corners: ArrayLike | StrPath | None = None,
) -> Analysis:
    """Find the spine and the calcium in one lateral film, and grade it. Nothing is written.

    Parameters
    ----------
    image : path, array, pydicom Dataset or Radiograph
        An array is (rows, columns), or has colours last. It may lie any way up, or be a negative.
    model : Model or path, optional
        By default, the bundled model.
    spacing_mm : float or (row, column), optional
        The pixel size. By default it is the file's own, or else is estimated from the vertebrae.
    corners : (4, 4, 2) array or path, optional
        The corners of L1-L4, as a result has them, or a landmarks file. By default they are found.

    Returns
    -------
    Analysis
        A film in which no spine is found has the status "failed".

    Raises
    ------
    InputError
        If the image or the model cannot be read, or the corners cannot be this image's.
    """
    if not isinstance(model, Model):
        model = _bundled_model() if model is None else load_model(model)
    # A sheet's row comes already read, with its region and mask.
    raw = image if isinstance(image, RawFilm) else given_film(image, model.read_options, spacing_mm, corners)
    place = located(raw, model.read_options)
    film, note = place.film, model.note_on_results
    if film.landmarks is None and model.needs_landmarks:
        nothing = score_film(film, np.zeros_like(film.region))
        return Analysis(film, nothing, ["no_spine"], reason=_why_no_spine(raw), note=note)
    check_scale(film, raw, model.read_options)
    prediction = predict_upright(model, film)
    low, high = score_interval(film, prediction, model.interval_scale)
    score = prediction.score
    flags = film_flags(place, prediction, category_in_doubt(score.aac24, low, high, model.category_cutoffs))
    warnings = (*_assumptions(raw, film), *prediction.warnings)
    return Analysis(film, score, flags, prediction, low, high, score.reason, warnings, note)


def _why_no_spine(raw: RawFilm) -> str:
    if not raw.finds_landmarks:
        return f"Row {raw.row.id!r}: this model needs landmarks. Give them in a sheet, or let them be found."
    return (
        f"Row {raw.row.id!r}: no lateral lumbar spine was found in {raw.row.image}. If it shows one, "
        "give its corners: in a sheet's landmarks column, or as `corners`."
    )


def _assumptions(raw: RawFilm, film: Film) -> list[str]:
    assumed = []
    if film.landmarks is None and not raw.stated_side:
        assumed.append("The belly is assumed to be on the left. If it is not, give `anterior` as right.")
    if film.landmarks is None and raw.region is None:
        assumed.append(
            "With no landmarks or region, the whole image is assumed to be the region: expect false alarms."
        )
    return assumed
