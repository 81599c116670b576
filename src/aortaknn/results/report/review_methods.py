"""The methods text's paragraph on the readings that were made in `aortaknn review`."""

from collections import Counter

from aortaknn.evaluation.headings import ADJUDICATOR
from aortaknn.evaluation.repeats import by_person
from aortaknn.results.report.facts import Facts
from aortaknn.results.report.reviews import Reviews
from aortaknn.results.report.wording import Citations, counted, listed, rater


def review(facts: Facts, cite: Citations) -> str:
    if not (reviewed := [row for row in facts.scores if row["reviewed"]]):
        return ""
    said = [*_who_read(facts.reviews), *_differences(facts)]
    if waiting := sum(row["status"] == "check" and row["consensus"] != "disputed" for row in reviewed):
        said.append(f"The review of {counted(waiting, 'image')} was not finished.")
    if unmapped := len(facts.scored) - len(facts.scored_by_software):
        said.append(f"The scored images include {unmapped:,} that only a reader could score.")
    earlier = [
        row["model"]
        for row in reviewed
        if row["model"] not in (None, row["model_automatic"]) and row["id"] not in facts.reviews.blind_results
    ]
    if earlier:
        said.append(
            f"For {counted(len(earlier), 'image')}, the reader began from the result of an earlier model "
            f"({listed(list(dict.fromkeys(earlier)))})."
        )
    said.append(f"For {counted(len(reviewed), 'image')}, the score is given as it was reviewed.")
    if facts.measures or facts.readers:
        said.append("The software's accuracy is that of its own scores, before any review.")
    return " ".join(said)


def _who_read(reviews: Reviews) -> list[str]:
    said = []
    if blind := reviews.films_by_reader(blind=True):
        each = [f"{rater(name)} graded {counted(count, 'image')}" for name, count in blind.items()]
        said.append(
            f"Reading blind in the software's review page, {listed(each)}. The page hid the software's "
            "result, the other readings, ids and dates, and ordered the images at random for each reader."
        )
    if sighted := reviews.films_by_reader(blind=False):
        corrected = reviews.films_by_reader(blind=False, verdict="corrected")
        said += [
            f"Reader {name} checked the software's result of {counted(count, 'image')}, and corrected "
            f"{corrected[name]:,}."
            for name, count in sighted.items()
        ]
        said.append("Such a check is not blind, and so is not independent of the software.")
    for first, *later in by_person([*blind, *sighted]):
        said += [f"The readings of {rater(name)} are repeats by {rater(first)}." for name in later]
    return said


def _differences(facts: Facts) -> list[str]:
    reviews, said = facts.reviews, []
    states = Counter(row["consensus"] for row in facts.scores)
    if reviews.read_by_several:
        category = "one category" + ", by the cut-offs with which it was scored," * facts.recategorised
        said.append(
            f"Readings of one image agreed if their AAC-24 were in {category} and differed by at most "
            f"{counted(reviews.tolerance, 'point')}. Then the reading nearest "
            "their mean stood, or of two equally near, the one that was begun first. Of "
            f"{counted(reviews.read_by_several, 'image')} with several readings, {states['agreed']:,} got a "
            "result in that way."
        )
    for blind, seeing in ((True, "but not"), (False, "and")):
        for title, count in reviews.films_by_reader(blind=blind, adjudicates=True).items():
            name = title.removesuffix(f" ({ADJUDICATOR})")
            who = rater(name) + ", who was also one of the readers," * (name != title)
            said.append(
                f"As adjudicator, {who} settled {counted(count, 'image')}, seeing the readers' grades "
                f"{seeing} the software's."
            )
    if states["disputed"]:
        said.append(
            f"The readings of {counted(states['disputed'], 'image')} still differ without being settled, "
            "so the score there is provisional."
        )
    return said
