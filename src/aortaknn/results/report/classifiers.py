"""The paragraphs of the methods text that say how pixels were classified."""

from collections import Counter
from collections.abc import Sequence

from aortaknn.detector.adapting import BUNDLED_AS_PATIENTS
from aortaknn.detector.calibration import CALLED_SHARE
from aortaknn.detector.features import FEATURE_SETS
from aortaknn.detector.model import TRAINED_ON
from aortaknn.results.report.facts import Facts, Row
from aortaknn.results.report.wording import Citations, counted, listed

_FEATURES = {
    "derivatives": "scale-normalised Gaussian derivatives up to the third order",
    "all": "Gaussian derivatives with the intensity, gradient magnitude and Hessian measures",
    "anatomical": "contrast-normalised filters along and across the spine, on the film straightened by its "
    "vertebral landmarks",
    "learnt": "filters that a small network had learnt from semi-synthetic images of other films",
}


def experiment(facts: Facts, cite: Citations) -> str:
    settings = facts.settings
    if "metrics" not in settings:
        return ""
    ahead = settings.get("experiment_ahead_mm")
    described = ", and separately by ".join(_described(name, facts) for name in settings["feature_sets"])
    return (
        f"Following Chen et al. {cite('chen')}, pixels were classified by exact k-nearest-neighbour search "
        f"(k = {settings['neighbors']}) with {_voting(settings['votes'], cite)}, under the "
        f"{listed(settings['metrics'])} metric{'s' * (len(settings['metrics']) > 1)}. They were described "
        f"by {described}. The image was smoothed for these with Gaussians of "
        f"σ = {listed([f'{scale:g}' for scale in settings['scales']])} {settings['scale_unit']}. "
        "Sampled pixels were weighted by their inverse sampling probability "
        "and by their area, so that the curves describe the whole region at any resolution."
    ) + (
        f" For this experiment, the band ended {ahead:g} mm in front of the vertebrae."
        if ahead not in (None, settings.get("region_ahead_mm"))
        else ""
    )


def trained_detector(facts: Facts, cite: Citations) -> str:
    """The detector that a study fitted to its own masks."""
    cohort, detector = facts.cohort, facts.settings.get("detector")
    if facts.training or not (cohort and detector):
        return ""
    text = f"Probability maps came from a k-nearest-neighbour detector ({_recipe(detector, cite)})."
    readings = _readings(facts)
    for name, reading in readings.items():
        text += f" {reading}"
        if name == "learnt":
            text += ", and was the bundled detector adapted to the training patients"
            if detector["second_pass"]:
                text += (
                    ": their pixels formed a second pass, which also read hand-made filters and the aortic "
                    "walls traced in the first's map, and had the stated k, metric and vote"
                )
        elif detector["second_pass"] and FEATURE_SETS[name].planes:
            text += ", in two passes: the second also read the first's map and the aortic walls traced in it"
        if FEATURE_SETS[name].needs_landmarks and cohort.with_landmarks not in (None, cohort.films):
            text += f", and learnt only from the {cohort.with_landmarks} annotated images with landmarks"
        text += "."
    text += (
        f"{_smoothing(facts)} Logistic calibration to the region's prevalence, and a threshold at which the "
        f"detected area was {CALLED_SHARE:.0%} of the annotated area, were fitted on the training patients "
        "alone."
    )
    if "learnt" in readings:
        text += (
            " Log-odds and threshold were then averaged with the bundled detector's, which counted as "
            f"{BUNDLED_AS_PATIENTS} patients."
        )
    return text


def detector_from_readings(facts: Facts, cite: Citations) -> str:
    training, detector = facts.training, facts.settings.get("detector")
    if not (training and detector):
        return ""
    text = "Probability maps came from aortaknn's bundled k-nearest-neighbour detector."
    text += "".join(f" {reading}." for reading in _readings(facts).values())
    text += (
        f" It was adapted to {counted(training['films'], 'graded image')} of "
        f"{counted(training['patients'], 'patient')}. Walls graded 0 gave background pixels, and simulated "
        "calcium was inserted into them."
    )
    if training["masks"]:
        text += f" The masks of {counted(training['masks'], 'image')} were used as well."
    if detector["second_pass"]:
        text += (
            f" Where they held enough calcium, these pixels formed a second pass "
            f"({_recipe(detector, cite)}), whose log-odds were averaged with the bundled detector's."
        )
    return (
        f"{text}{_smoothing(facts)} The threshold was set for the best concordance of AAC-24 with the "
        "readers' mean. All this was fitted on the training patients alone."
    )


def applied_detector(facts: Facts, cite: Citations) -> str:
    """A detector of whose training the folder says nothing."""
    if facts.held_out and "detector" in facts.settings:
        return ""
    models = list(filter(None, dict.fromkeys(row["model_automatic"] or row["model"] for row in facts.scored)))
    named = f" (model{'s' * (len(models) > 1)} {listed(models)})" if models else ""
    text = f"Probability maps came from a k-nearest-neighbour detector{named}."
    if origin := facts.note.partition(TRAINED_ON)[2]:
        text += f" It had been trained on {origin[0].lower()}{origin[1:]}."
    text += "".join(f" {reading}." for reading in _readings(facts).values()) + _smoothing(facts)
    if len(thresholds := {row["threshold"] for row in facts.mapped} - {None}) == 1:
        text += f" Pixels with a probability of at least {thresholds.pop():g} were called calcium."
    return text


def _recipe(detector: Row, cite: Citations) -> str:
    return f"k = {detector['neighbors']}, {detector['metric']} metric, {_voting([detector['vote']], cite)}"


def _voting(votes: Sequence[str], cite: Citations) -> str:
    kinds = ["a majority vote"] * ("knn" in votes)
    if aware := [vote for vote in votes if vote != "knn"]:
        kinds.append(f"hubness-aware voting ({listed(aware)}) {cite('tomasev')}")
    return listed(kinds)


def _described(name: str, facts: Facts) -> str:
    scales = facts.settings.get("scales")
    count = f" ({len(FEATURE_SETS[name].names(scales))} features)" if scales else ""
    return _FEATURES.get(name, name) + count


def _readings(facts: Facts) -> dict[str, str]:
    """Feature set → the start of a sentence on what the detector read; the most used comes first."""
    used = Counter(row["feature_set"] for row in facts.mapped if row["feature_set"])
    return {
        name: ("It" if len(used) == 1 else f"For {count} of the {used.total()} images it")
        + f" read {_described(name, facts)}"
        for name, count in used.most_common()
    }


def _smoothing(facts: Facts) -> str:
    """Only a detector on the straightened film smooths its map."""
    smoothed = [name in FEATURE_SETS and bool(FEATURE_SETS[name].planes) for name in _readings(facts)]
    if not any(smoothed):
        return " The maps were not smoothed."
    text = "The" if all(smoothed) else "On images with landmarks, the"
    text += " map of log-odds was smoothed with a Gaussian"
    if sigmas := facts.settings.get("smoothing_mm"):
        text += f" of σ = {sigmas[0]:g} mm along the spine and {sigmas[1]:g} mm across it"
    return f" {text}."
