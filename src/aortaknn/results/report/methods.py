"""The methods text for a manuscript. Each paragraph is a function, which gives "" without its facts."""

from aortaknn.detector.features.examples import CALCIUM_SHARE
from aortaknn.results.report import classifiers, comparisons, images
from aortaknn.results.report.change_methods import change_over_time
from aortaknn.results.report.facts import Facts
from aortaknn.results.report.review_methods import review
from aortaknn.results.report.wording import Citations, categories, counted, listed


def methods_text(facts: Facts) -> tuple[list[str], list[str]]:
    """(paragraphs, references in the order of citation). There are none if no film was scored."""
    cite = Citations()
    writers = (
        images.images,
        images.region,
        _training,
        classifiers.experiment,
        classifiers.trained_detector,
        classifiers.detector_from_readings,
        classifiers.applied_detector,
        _scoring,
        _doubts,
        review,
        change_over_time,
        comparisons.with_readers,
        comparisons.with_masks,
        comparisons.intervals,
        comparisons.results,
    )
    paragraphs = [write(facts, cite) for write in writers if facts.scored]
    return list(filter(None, paragraphs)), cite.references()


def _training(facts: Facts, cite: Citations) -> str:
    settings = facts.settings
    if not facts.cohort:
        return _validation(facts, facts.training["folds"]) if facts.training else ""
    most = settings.get("max_reference_points")
    return (
        f"{_validation(facts, settings['folds'])} From each annotated image, up to "
        f"{settings['points_per_image']:,} pixels of the region were sampled, {CALCIUM_SHARE:.0%} of them "
        f"calcium where there was enough{f'; a fit used at most {most:,} of these' if most else ''}."
    )


def _scoring(facts: Facts, cite: Citations) -> str:
    columns = "min_deposit_mm2", "min_deposit_mm2_automatic"  # grading by hand empties the first
    smallest = sorted({row[name] for row in facts.scores for name in columns} - {None})
    text = "Deposits were 8-connected groups of calcium pixels"
    if smallest:
        text += f", of at least {' or '.join(f'{mm2:g}' for mm2 in smallest)} mm²"
        text += " where there was a pixel size" * any(
            not row["spacing_mm"] for row in facts.scored_by_software
        )
    if all(row["aac24"] is None for row in facts.scored):
        return f"{text}."
    text += (
        f". From them, the software computed AAC-24, Kauppila's score of abdominal aortic "
        f"calcification {cite('kauppila')}. The aorta's anterior and posterior walls are each graded beside "
        "each of the four vertebrae: 0 without calcium, 1 with up to a third of the length calcified, 2 with "
        "up to two thirds, and 3 with more. The eight grades add up to between 0 and 24."
    )
    if any(row["aac24_continuous"] is not None for row in facts.scored):
        text += (
            " The continuous AAC-24 adds three times each wall's calcified share instead, without rounding."
        )
    spans = [f"{name} ({scores})" for name, scores in categories(facts.cutoffs).items()]
    text += f" The categories of AAC-24 were {listed(spans)}."
    if lacking := sum(row["aac24"] is None for row in facts.scored):
        text += (
            f" There was no AAC-24 for {counted(lacking, 'scored image')}, because a wall could not be "
            "read, or the corners or the pixel size were lacking."
        )
    return text


def _doubts(facts: Facts, cite: Citations) -> str:
    said = []
    if facts.interval_films and any(row["aac24_automatic"] is not None for row in facts.scores):
        text = (
            "Each automatic score has a 90% prediction interval. Its width was fitted for the bundled "
            "detector, on semi-synthetic images"
        )
        if scaled := sorted(filter(None, facts.interval_films)):
            text += ", and" + " for some models" * (0 in facts.interval_films)
            counts = " or ".join(f"{count:,}" for count in scaled)
            text += f" scaled by split conformal prediction on {counts} images that were held out in training"
        else:
            text += ", so it may hold the true score less often in other images"
        said.append(f"{text}.")
    # Also those that a reader has since called unreadable.
    flags = [row["flags_automatic"] for row in facts.scores if row["status_automatic"] != "failed"]
    if flagged := sum(map(bool, flags)):
        said.append(
            f"The software flagged {flagged:,} of the {counted(len(flags), 'image')} "
            "that it scored, for a person to check. No image was excluded for having a flag."
        )
    return " ".join(said)


def _validation(facts: Facts, folds: int | str) -> str:
    cohort, unit = facts.cohort, facts.unit_of_folds("image")
    if folds == "split":
        text = f"A fixed split kept some {unit}s for testing."
    elif cohort and cohort.test_films is not None:
        text = f"A fixed split kept {cohort.test_films} of the {cohort.films} annotated images for testing."
    elif folds == "leave-one-out":
        text = f"Each {unit} was held out in turn, and scored by a detector that was fitted to the others."
    else:
        text = f"We used {folds}-fold cross-validation{', grouped by patient' * (unit == 'patient')}."
    if unknown := facts.held_out_without_patient:
        text += (
            f" The patients of {counted(unknown, 'image')} were not identified, so one person's images may "
            "have served both training and testing."
        )
    return text
