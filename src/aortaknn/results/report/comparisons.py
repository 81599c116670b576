"""The paragraphs of the methods text that say how the results were held against readers and masks."""

from collections.abc import Iterable

from aortaknn.evaluation.jackknife import FEWEST_PATIENTS
from aortaknn.results.report.facts import Facts
from aortaknn.results.report.readers import Readers
from aortaknn.results.report.wording import Citations, contest, counted, each_pair, estimate, listed, rater
from aortaknn.scoring import MIN_DEPOSIT_MM2

_QUOTED = ("aac24_icc", "ICC"), ("aac24_mean_absolute_error", "mean absolute error"), ("aac24_bias", "bias")


def with_readers(facts: Facts, cite: Citations) -> str:
    if not (readers := facts.readers):
        return ""
    images = counted(len(readers.by_film), "image")
    images += f" of {counted(readers.patients, 'patient')}" * (not facts.compared_without_patient)
    kappas = "of the categories" + " and of the walls' grades" * readers.has_cells
    unscored = sum(row["aac24_automatic"] is None for row in facts.scores if row["id"] in readers.by_film)
    return (
        f"{_who_graded(readers, images)}{_blinding(readers)} Each pair of raters, the software among them, "
        "was compared on the images that both had scored, by the intraclass correlation ICC(2,1) for "
        f"absolute agreement {cite('shrout')}, the mean absolute error, the bias and 95% limits of "
        f"agreement {cite('bland')}, kappa with quadratic weights {cite('cohen')} {kappas}, and sensitivity "
        f"and specificity for an AAC-24 of at least {' and at least '.join(map(str, facts.cutoffs))}. "
        "Missing grades were left out, and not taken as 0."
    ) + f" The software gave no AAC-24 for {unscored:,} of the graded images." * bool(unscored)


def _who_graded(readers: Readers, images: str) -> str:
    if readers.are_unnamed:
        return f"Reference grades were available for {images}."
    people = readers.people
    counts = {name: readers.films_of(name) for name in people}
    text = (
        f"The comparison used the grades of {counted(len(people), 'reader')} ({listed(people)}) for {images}"
    )
    if set(counts.values()) != {len(readers.by_film)}:
        text += f": {listed([f'{rater(name)} graded {count:,}' for name, count in counts.items()])}"
    text += "."
    for repeat, first in readers.repeats.items():
        text += f" A repeat reading of {counted(readers.films_of(repeat), 'image')} by {rater(first)} "
        text += "gave the agreement within that reader."
    return text


def _blinding(readers: Readers) -> str:
    """Only what the readings state."""
    blind = [name for name in readers.names if readers.blind.get(name) == readers.films_of(name)]
    text = ""
    if blind:
        whose = "All readings" if blind == readers.names else f"The readings of {_raters(blind)}"
        text += f" {whose} were blind to the software's result."
    if readers.sighted:
        counts = [f"{counted(count, 'reading')} of {rater(name)}" for name, count in readers.sighted.items()]
        text += (
            f" The software's result was in sight during {listed(counts)}, so no comparison with "
            f"{'that reader' if len(counts) == 1 else 'those readers'} is independent of it."
        )
    if readers.adjudicated:
        text += (
            f" The adjudicated grades of {counted(readers.adjudicated, 'image')} were not compared, as "
            "they rest on the readers' own."
        )
    return text


def _raters(names: Iterable[str]) -> str:
    return listed(list(map(rater, names)))


def with_masks(facts: Facts, cite: Citations) -> str:
    if not facts.measures:
        return ""
    text = (
        f"The maps of {counted(facts.measures['pixel_auc']['films'], 'image')} were compared with annotated "
        "masks, by the area under the ROC curve (AUC) of all their regions' pixels, and by the mean Dice "
        "overlap of the images with annotated calcium."
    )
    if facts.measures["aac24_icc"]["films"]:
        text += (
            f" AAC-24 was also computed from each mask's deposits of at least {MIN_DEPOSIT_MM2:g} mm², and "
            "compared with the automatic score by the mean absolute error and the intraclass correlation "
            f"ICC(2,1) {cite('shrout')}."
        )
    if not facts.independent:
        text += " Some or all masks began as the software's own prediction, so these are not independent."
    return text


def intervals(facts: Facts, cite: Citations) -> str:
    rows = [*facts.measures.values(), *(facts.readers.agreement if facts.readers else ())]
    if not rows:
        return ""
    unit, text = facts.unit_of_intervals("image"), ""
    if all(row["low"] is None for row in rows):
        return (
            f"No measure of agreement has a confidence interval, as one needs at least {FEWEST_PATIENTS} "
            f"{unit}s with a result."
        )
    if unknown := facts.compared_without_patient:
        text = (
            f" The patients of {counted(unknown, 'image')} were not identified, so the intervals may be too "
            "narrow if one person has several of them."
        )
    return (
        f"For agreement, the variance of each measure came from the jackknife over {unit}s. Confidence "
        "intervals (95% CI) of proportions are Wilson's, for the number of independent trials that this "
        "variance implies. The others are t intervals, on a transformed scale where the measure is bounded. "
        f"None is given for a measure that rests on fewer than {FEWEST_PATIENTS} {unit}s, and no t interval "
        f"for one in which they do not differ.{text}"
    )


def results(facts: Facts, cite: Citations) -> str:
    said = [*(_reader_results(facts.readers) if facts.readers else ()), *_mask_results(facts)]
    return " ".join(["Results.", *said]) if said else ""


def _reader_results(readers: Readers) -> list[str]:
    groups = {
        "For the automatic AAC-24": (readers.of_software, _QUOTED),
        "Between readers": (readers.among_readers, _QUOTED[:2]),
        "Within a reader": (readers.within, _QUOTED[:2]),
    }
    said = []
    for opening, (pairs, measures) in groups.items():
        measured = [(name, title) for name, title in measures if each_pair(pairs, name)]
        for place, (name, title) in enumerate(measured):
            start = "The" if place else f"{opening}, the"
            said.append(f"{start} {title} was {each_pair(pairs, name, counts=not place)}.")
    if said and readers.sighted:
        said.append(f"The figures with {_raters(readers.sighted)} are not independent of the software.")
    return said + ([contest(readers.contest)] if readers.contest else [])


def _mask_results(facts: Facts) -> list[str]:
    titles = {
        "pixel_auc": "the AUC",
        "dice": "the Dice overlap",
        "aac24_icc": "the ICC of AAC-24",
        "aac24_mean_absolute_error": "the mean absolute error of AAC-24",
    }
    rows = {title: facts.measures[name] for name, title in titles.items() if facts.measures}
    parts = [f"{title} was {estimate(row)}" for title, row in rows.items() if row["value"] is not None]
    return [f"Against the masks, {listed(parts)}."] if parts else []
