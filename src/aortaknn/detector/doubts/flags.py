"""The flags: short fixed words, each a reason for a person to look at a film."""

from aortaknn.detector.doubts.image import image_flags
from aortaknn.detector.locating import Located
from aortaknn.detector.model import Prediction
from aortaknn.detector.spine import CONFIDENT, LEVELS_CONFIDENT, corner_support
from aortaknn.film.frame import body_depth_mm
from aortaknn.io import Radiograph

# In the order in which a film's flags are listed.
FLAGS = {
    "unreadable": "the film or its row could not be read",
    "no_spine": "no corners were given or found, so there is no AAC-24",
    "blank": "the region is blank",
    "noise": "the image looks like noise",
    "negative": "bone looks dark, as in a negative",
    "corners": "the corners may not be on the vertebrae",
    "levels": "the levels may be one off",
    "side": "the belly was found on the other side than was stated",
    "size": "the vertebrae would be implausibly small or large, so the pixel size may be wrong",
    "cut_off": "a wall of the aorta, or part of the band, is covered or is outside the image or the region",
    "metal": "metal or burnt-in text lies in the band",
    "noisy": "the band is too noisy to read",
    "unfamiliar": "the band is unlike any that the model was trained on",
    "range": "the score's interval leaves its category in doubt",
    "image_changed": "the image has changed since it was reviewed, so that review was not applied",
    "settings_changed": "the pixel size or the smallest deposit has changed since the film was reviewed",
    "readers_differ": "its readers differ, and no adjudicator has settled their readings",
}

_DEPTH_MM = 25.0, 58.0  # adults' vertebrae are 28-45 mm deep, and magnification can add a quarter
_STRANGEST = 1.4  # clear real films measured 0.85 to 1.05, and heavily calcified ones up to 1.3


def film_flags(located: Located, prediction: Prediction, category_in_doubt: bool = False) -> list[str]:
    film = located.film
    flags = image_flags(film) | corner_flags(located)
    if film.frame is not None and prediction.score.aac24 is None:
        flags.add("cut_off")
    if prediction.strangeness > _STRANGEST:
        flags.add("unfamiliar")
    if category_in_doubt:
        flags.add("range")
    return [flag for flag in FLAGS if flag in flags]


def corner_flags(located: Located) -> set[str]:
    film, spine, stated_side = located
    if film.landmarks is None:
        return {"no_spine"}
    if spine is not None:
        placed, counted = spine.confidence >= CONFIDENT, spine.level_confidence >= LEVELS_CONFIDENT
    else:
        support = corner_support(Radiograph(film.pixels, film.spacing_mm), film.landmarks)
        placed, counted = support.on_vertebrae, support.levels_agree
    depth_mm = film.spacing_mm and body_depth_mm(film.landmarks, film.spacing_mm)
    raised = {
        "corners": not placed,
        "levels": placed and not counted,
        "side": stated_side not in (None, film.anterior),
        "size": not (depth_mm and _DEPTH_MM[0] <= depth_mm <= _DEPTH_MM[1]),
    }
    return {flag for flag, is_raised in raised.items() if is_raised}
