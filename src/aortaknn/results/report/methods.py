"""The methods text for a manuscript. Each paragraph is a function, which gives "" without its facts."""

import aortaknn
from aortaknn.detector.features.examples import CALCIUM_SHARE
from aortaknn.detector.model import TRAINED_ON
from aortaknn.evaluation.jackknife import FEWEST_PATIENTS
from aortaknn.results.report.change_methods import change_over_time
from aortaknn.results.report.classifiers import (
    applied_detector,
    detector_from_readings,
    experiment,
    trained_detector,
)
from aortaknn.results.report.facts import Cohort, Facts, Row, is_checked
from aortaknn.results.report.wording import Citations, contest, counted, listed, spread


def methods_text(facts: Facts) -> tuple[list[str], list[str]]:
    """(paragraphs, references in the order of citation). There are none if no film was scored."""
    cite = Citations()
    writers = (
        *(
            _images,
            _region,
            _training,
            experiment,
            trained_detector,
            detector_from_readings,
            applied_detector,
        ),
        *(_scoring, _review, change_over_time, _readers, _statistics, _reader_results),
    )
    paragraphs = [write(facts, cite) for write in writers if facts.scored]
    return list(filter(None, paragraphs)), cite.references()


def _images(facts: Facts, cite: Citations) -> str:
    cohort, scored = facts.cohort, facts.scored
    images = counted(len(scored), "image")
    if cohort:
        images = f"{counted(cohort.films, 'annotated image')} of {counted(cohort.patients, 'patient')}"
        images += f" and {cohort.unannotated:,} without annotation" * bool(cohort.unannotated)
    note = facts.note.partition(TRAINED_ON)[0].removesuffix("In part: ").rstrip("; ")
    text = f"We analysed {images}{f' ({note})' * bool(note)} with aortaknn {aortaknn.__version__}."
    if any(map(_has_band, scored)):  # the experiment also runs on other kinds of image
        text += (
            " They were read as lateral radiographs of the lumbar spine, in which the abdominal aorta lies "
            "in front of the vertebrae L1-L4."
        )
    if facts.dxa:
        text += (
            f" Of the scored images, {len(facts.dxa):,} came from dual-energy X-ray absorptiometry (DXA), "
            "for which the software has not been validated."
        )
    spacings = (str(row["spacing_mm"]) for row in scored if row["spacing_mm"])
    if sizes := [float(mm) for spacing in spacings for mm in spacing.split("x")]:
        ends = dict.fromkeys(f"{mm:.3g}" for mm in (min(sizes), max(sizes)))
        text += f" Pixels measured {' to '.join(ends)} mm."
    if found := sum(row["landmarks_source"] == "found" for row in scored):
        text += f" The vertebral corners of {counted(found, 'scored image')} were found automatically."
    if estimated := sum(row["spacing_source"] == "estimated" for row in scored):
        text += f" The pixel size of {estimated:,} was estimated from the depth of the vertebrae."
    if failed := len(facts.scores) - len(scored):
        text += f" {counted(failed, 'further image')} could not be scored."
    return text


def _region(facts: Facts, cite: Citations) -> str:
    settings, reach = facts.settings, "in front of the vertebrae"
    if "region_ahead_mm" in settings:
        reach = (
            f"from {settings['region_behind_mm']:g} mm behind the vertebrae's front edge to "
            f"{settings['region_ahead_mm']:g} mm in front of it"
        )
    located = list(map(_has_band, facts.scored))
    kinds = [f"a band along the lumbar spine, {reach}"] * any(located)
    kinds += ["the whole of an image that lacked landmarks or a pixel size"] * (not all(located))
    return (
        "Calcium was sought only in each image's region. Unless one was supplied with the image, the region "
        f"was {', or '.join(kinds)}."
    )


def _training(facts: Facts, cite: Citations) -> str:
    settings = facts.settings
    if not facts.cohort:
        return _validation(facts.training["folds"], None) if facts.training else ""
    most = settings.get("max_reference_points")
    return (
        f"{_validation(settings['folds'], facts.cohort)} From each annotated image, up to "
        f"{settings['points_per_image']:,} pixels of the region were sampled, {CALCIUM_SHARE:.0%} of them "
        f"calcium where there was enough{f'; a fit used at most {most:,} of these' if most else ''}."
    )


def _scoring(facts: Facts, cite: Citations) -> str:
    smallest = sorted({row["min_deposit_mm2"] for row in facts.scored} - {None})
    text = "Deposits were 8-connected groups of calcium pixels"
    if smallest:
        text += (
            f", of at least {' or '.join(f'{mm2:g}' for mm2 in smallest)} mm² where the pixel size was known"
        )
    if all(row["aac24"] is None for row in facts.scored):
        return f"{text}."
    text += (
        f". Where L1-L4 were marked and visible, we computed AAC-24, Kauppila's score of abdominal aortic "
        f"calcification {cite('kauppila')}. The aorta's anterior and posterior walls are each graded beside "
        "each of the four vertebrae: 0 without calcium, 1 with up to a third of the length calcified, 2 with "
        "up to two thirds, and 3 with more. The eight grades add up to between 0 and 24."
    )
    if cutoffs := facts.settings.get("category_cutoffs"):
        text += f" Scores counted as moderate from {cutoffs[0]}, and as high from {cutoffs[1]}."
    return text + _interval(facts.settings.get("interval_patients"))


def _interval(held_out_patients: int | None) -> str:
    """A folder from before there was an interval does not know the number."""
    if held_out_patients is None:
        return ""
    text = " Each automatic score has a 90% prediction interval, which was fitted on semi-synthetic images"
    if held_out_patients:
        text += f" and scaled by split conformal prediction on {held_out_patients:,} held-out patients"
    return f"{text}."


def _review(facts: Facts, cite: Citations) -> str:
    if not (reviewed := [row for row in facts.scores if row["reviewed"]]):
        return ""
    checked = [row["reviewed"] for row in reviewed if is_checked(row)]
    text = f"A reader checked the result of {counted(len(checked), 'image')}"
    text += f", and corrected {checked.count('corrected'):,}."
    if waiting := len(reviewed) - len(checked):
        text += f" The review of {counted(waiting, 'further image')} was not finished."
    earlier = [row["model"] for row in reviewed if row["model"] not in (None, row["model_automatic"])]
    if earlier:
        text += (
            f" For {counted(len(earlier), 'image')}, the reader began from the result of an earlier model "
            f"({listed(list(dict.fromkeys(earlier)))})."
        )
    text += " Scores are given as reviewed."
    return text + " Accuracy is that of the automatic results." * bool(facts.measures or facts.readers)


def _statistics(facts: Facts, cite: Citations) -> str:
    if not (facts.measures or facts.readers):
        return ""
    text = ""
    if facts.measures:
        text = "Maps were compared with annotated masks by the area under the ROC curve and by Dice overlap."
    if facts.measures and facts.measures["aac24_icc"]["films"]:
        text += " AAC-24 was computed from both alike, and compared by the intraclass correlation ICC(2,1)."
    if not facts.independent:
        text += " Some or all masks began as the software's own prediction, so these are not independent."
    return (
        f"{text} 95% intervals are jackknife t intervals over patients, on a transformed scale, or "
        f"Wilson's for proportions. None is given for a measure that rests on fewer than "
        f"{FEWEST_PATIENTS} patients."
    ).lstrip()


def _readers(facts: Facts, cite: Citations) -> str:
    if not (readers := facts.readers):
        return ""
    return (
        f"Grades by {counted(len(readers.names), 'reader')} were available for "
        f"{counted(len(readers.by_film), 'image')} of {counted(readers.patients, 'patient')}. "
        "Each pair of raters, the software among them, was compared "
        "on the images that both had scored, by the intraclass correlation ICC(2,1) for absolute agreement "
        f"{cite('shrout')}, the mean absolute error, the bias and 95% limits of agreement {cite('bland')}, "
        f"kappa with quadratic weights {cite('cohen')}, and sensitivity and specificity. These used cut-offs "
        f"at an AAC-24 of {listed(list(map(str, readers.cutoffs)))}. Missing grades were left out, not taken "
        "as 0."
    )


def _reader_results(facts: Facts, cite: Citations) -> str:
    if not (readers := facts.readers) or not (ours := readers.of_software):
        return ""
    counts = sorted({pair.measures["aac24_icc"]["films"] for pair in ours})
    images = f"{counts[0]:,} to " * (len(counts) > 1) + counted(counts[-1], "image")
    text = (
        f"Results. Against the reader{'s' * (len(ours) > 1)}, on {images}, the automatic AAC-24 had an ICC "
        f"of {spread(ours, 'aac24_icc')}, a mean absolute error of "
        f"{spread(ours, 'aac24_mean_absolute_error')} and a bias of {spread(ours, 'aac24_bias')}."
    )
    if theirs := readers.among_readers:
        text += (
            f" Between the readers, the ICC was {spread(theirs, 'aac24_icc')} and the mean absolute error "
            f"{spread(theirs, 'aac24_mean_absolute_error')}."
        )
    return f"{text} {contest(readers.contest)}" if readers.contest else text


def _has_band(score: Row) -> bool:
    """The first release's rows state no sources, but an AAC-24 needs both landmarks and a pixel size."""
    return bool(score["landmarks_source"] and score["spacing_mm"]) or score["aac24"] is not None


def _validation(folds: int | str, cohort: Cohort | None) -> str:
    if folds == "split":
        return "A fixed split kept some patients for testing."
    if cohort and cohort.test_films is not None:
        return f"A fixed split kept {cohort.test_films} of the {cohort.films} images for testing."
    if folds == "leave-one-out":
        return "Each patient was held out in turn."
    return f"We used {folds}-fold cross-validation, grouped by patient."
