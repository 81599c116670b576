"""The paragraphs of the methods text that say which images were scored, and how they were read."""

from collections import Counter

import aortaknn
from aortaknn.detector.model import TRAINED_ON
from aortaknn.detector.spine.layout import BODY_DEPTH_MM
from aortaknn.io.sorting import NO_IMAGE
from aortaknn.results.report.facts import Facts, Row, has_failed
from aortaknn.results.report.wording import Citations, counted, listed


def images(facts: Facts, cite: Citations) -> str:
    cohort, scored = facts.cohort, facts.scored
    analysed = counted(len(scored), "image")
    if cohort:
        analysed = counted(cohort.films, "annotated image")
        analysed += f" of {counted(cohort.patients, 'patient')}" * (not facts.held_out_without_patient)
        analysed += f" and {counted(cohort.unannotated, 'image')} without a mask" * bool(cohort.unannotated)
    note = facts.note.partition(TRAINED_ON)[0].removesuffix("In part: ").rstrip("; ")
    note = f"in part: {note}" if note and facts.note.startswith("In part: ") else note
    text = f"We analysed {analysed}{f' ({note})' * bool(note)} with aortaknn {aortaknn.__version__}."
    text += _failed(facts) + _left_out(facts)
    # The experiment also runs on other kinds of image.
    if any(_has_band(row) or row["aac24"] is not None for row in scored):
        text += (
            f" The scored images were read as lateral {'views' if facts.dxa else 'radiographs'} of the "
            "lumbar spine, in which the abdominal aorta lies in front of the vertebrae L1-L4."
        )
    if facts.dxa:
        text += (
            " Dual-energy X-ray absorptiometry (DXA), for which the software has not been validated, was "
            f"the source of {counted(len(facts.dxa), 'image')}."
        )
    return text + _corners(scored) + _ways_up(facts) + _pixel_sizes(scored)


def _failed(facts: Facts) -> str:
    def cause(row: Row) -> str:
        if row["reviewed"] and row["status_automatic"] != "failed":
            return "a reader could not grade every wall"
        is_spineless = "no_spine" in (row["flags_automatic"] or "").split(";")
        return "no lumbar spine was found" if is_spineless else "the input could not be read or used"

    if not (causes := Counter(map(cause, filter(has_failed, facts.scores)))):
        return ""
    images = counted(causes.total(), "image") if causes.total() > 1 else "image"
    each = [cause + f" ({counted(count, 'image')})" * (len(causes) > 1) for cause, count in causes.items()]
    return f" Another {images} could not be scored, because {', or '.join(each)}."


def _left_out(facts: Facts) -> str:
    """Files that are no images at all would not interest a journal."""
    kinds = Counter(
        "as unreadable"
        if row["is_unread"]
        else "for repeating an exposure"
        if row["same_as"]
        else "as no usable lateral film of the lumbar spine"
        for row in facts.left_out
        if row["reason"] != NO_IMAGE
    )
    if not kinds:
        return ""
    reasons = listed([f"{counted(count, 'file')} {kind}" for kind, count in kinds.most_common()])
    return f" Before scoring, the software left out {reasons}."


def _corners(scored: list[Row]) -> str:
    ways = {"found": "found automatically in", "given": "supplied with", "corrected": "set by a reader in"}
    sources = Counter(row["landmarks_source"] for row in scored)
    parts = [f"{way} {counted(sources[name], 'image')}" for name, way in ways.items() if sources[name]]
    return f" The vertebral corners were {listed(parts)}." if parts else ""


def _ways_up(facts: Facts) -> str:
    text = ""
    if facts.turned:
        text += f" The software turned {counted(len(facts.turned), 'image')} upright."
    if facts.inverted:
        text += " It inverted" if facts.turned else " The software inverted"
        text += f" {counted(len(facts.inverted), 'image')} in which bone was dark."
    return text


def _pixel_sizes(scored: list[Row]) -> str:
    estimated = sum(row["spacing_source"] == "estimated" for row in scored)
    stated = [row for row in scored if row["spacing_mm"] and row["spacing_source"] != "estimated"]
    text = ""
    if sizes := [float(mm) for row in stated for mm in str(row["spacing_mm"]).split("x")]:
        ends = " to ".join(dict.fromkeys(f"{mm:.3g}" for mm in (min(sizes), max(sizes))))
        whose = f" of {counted(len(stated), 'image')}" * (len(stated) < len(scored))
        text += f" The stated pixel size{whose} was {ends} mm."
    if estimated:
        text += (
            f" For {counted(estimated, 'image')}, no pixel size was stated. It was estimated by taking the "
            f"vertebrae to be {BODY_DEPTH_MM:g} mm deep, so lengths and areas there are approximate."
        )
    return text


def region(facts: Facts, cite: Citations) -> str:
    settings, reach = facts.settings, "in front of the vertebrae"
    if "region_ahead_mm" in settings:
        reach = (
            f"from {settings['region_behind_mm']:g} mm behind the vertebrae's front edge to "
            f"{settings['region_ahead_mm']:g} mm in front of it"
        )
    kinds = Counter(
        "the area that was supplied with the image"
        if row["id"] in facts.with_own_region
        else f"a band along the lumbar spine, {reach}"
        if _has_band(row)
        else "the whole image, for want of corners or a pixel size"
        for row in facts.scored_by_software
    )
    counts = {kind: f" ({counted(count, 'image')})" * (len(kinds) > 1) for kind, count in kinds.most_common()}
    each = ", or ".join(kind + count for kind, count in counts.items())
    return f"Calcium was sought only in each image's region, which was {each}." if kinds else ""


def _has_band(score: Row) -> bool:
    """The first release's rows state no sources, but an automatic AAC-24 needs corners and a pixel size."""
    return bool(score["landmarks_source"] and score["spacing_mm"]) or score["aac24_automatic"] is not None
