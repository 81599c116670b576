"""The methods text's paragraph on change over time."""

from aortaknn.results.report.facts import Facts
from aortaknn.results.report.wording import Citations, counted, mean_change
from aortaknn.scoring.change import READERS_MARGIN

_MOST_GROUPS_QUOTED = 6


def change_over_time(facts: Facts, cite: Citations) -> str:
    if not (follow_up := facts.follow_up) or not follow_up.measured:
        return ""
    visits = [visit for course in follow_up.courses for visit in course.patient.visits]
    text = (
        f"Change in AAC-24 was measured in {counted(len(follow_up.measured), 'patient')}, from the first "
        "visit to each later one."
    )
    if follow_up.unmeasured:
        text += (
            f" It was not known for {counted(follow_up.unmeasured, 'further patient')}, for lack of a second "
            "visit, a score or the visits' order."
        )
    if any(not visit.chosen.film.cell("visit") for visit in visits):
        text += " Where no visit was named, a patient's images of one day were one visit."
    if several := sum(len(visit.films) > 1 for visit in visits):
        text += (
            f" At {counted(several, 'visit')} with several images, one was chosen without regard to its "
            "score: a reviewed image, then one without a flag, and then the first by its id."
        )
    if any(row["beyond_error"] is not None for row in follow_up.measured):
        text += (
            " The 90% intervals of two scores were combined by the square-and-add method "
            f"{cite('newcombe')}, which takes their errors as independent, and rounded outward. A change "
            "counted as beyond measurement error if its interval excluded 0."
        )
    if any(visit.chosen.has_readers_margin for visit in visits):
        text += f" A reader's own score was taken to lie within {READERS_MARGIN} points of the truth."
    if mixed := follow_up.flagged("reviewed_and_automatic"):
        text += f" In {counted(mixed, 'patient')}, a reviewed score was compared with an automatic one."
    split = f", for all and by {follow_up.by}" if follow_up.by else ""
    whole, *groups = follow_up.means
    method = ", with Student's t intervals and" if whole["low"] is not None else ","
    text += (
        f" Changes to each patient's last scored visit were averaged{split}{method} without allowing for "
        f"the time between visits. The mean change of all was {mean_change(whole)}."
    )
    if 1 < len(groups) <= _MOST_GROUPS_QUOTED:
        each = [
            f"{mean_change(row)} for “{row['group']}”, with {counted(len(row['changes']), 'patient')}"
            for row in groups
        ]
        text += f" By {follow_up.by}, it was {'; '.join(each)}."
    return text
