"""The report's pictures of change over time: its figure, and each patient's films at one scale."""

from pathlib import Path
from typing import NamedTuple

from PIL import Image

from aortaknn._base.storage import scratch_folder
from aortaknn.detector.pictures.overlay import panels_of
from aortaknn.io import file_token
from aortaknn.results.outputs import Outputs
from aortaknn.results.report.follow_up import ALL, FollowUp
from aortaknn.results.report.pictures import Figure, embedded_figures, jpeg

_MOST_BYTES = 6_000_000  # of the report's whole allowance
_SHOWN_PIXEL_MM = 0.4


class Panels(NamedTuple):
    uri: str
    width_mm: float


def change_figure(follow_up: FollowUp | None, stem: Path, note: str) -> dict[Path, Figure]:
    """It is drawn for the report alone, which offers its files. Too many groups are drawn as one."""
    if not (follow_up and follow_up.measured):
        return {}
    from aortaknn.results.figures.visits import MOST_GROUPS_DRAWN, draw_visits

    groups = {name: [course.patient for course in own] for name, own in follow_up.groups.items()}
    means = follow_up.means[1:]
    if not follow_up.by or len(groups) > MOST_GROUPS_DRAWN:
        groups, means = {ALL: [patient for own in groups.values() for patient in own]}, follow_up.means[:1]
    with scratch_folder() as scratch:
        draw_visits(drawn := Path(scratch, stem.name), groups, means, note)
        return {stem: embedded_figures([drawn])[drawn]}


def visit_pictures(follow_up: FollowUp | None, outputs: Outputs) -> dict[str, Panels]:
    """By id, for all the films of as many of the first patients as fit."""
    room, pictures = _MOST_BYTES, dict[str, Panels]()
    for course in follow_up.courses if follow_up else ():
        ids = (one.film.id for visit in course.patient.visits for one in visit.films)
        own = {id: panels for id in ids if (panels := _panels(outputs.overlay(file_token(id))))}
        if (room := room - sum(len(panels.uri) for panels in own.values())) < 0:
            break
        pictures |= own
    return pictures


def _panels(overlay: Path) -> Panels | None:
    if not overlay.exists():
        return None
    with Image.open(overlay) as whole:
        if not (found := panels_of(whole)):
            return None
        panels, pixel_mm = found
    zoom = min(pixel_mm / _SHOWN_PIXEL_MM, 1)
    size = max(round(panels.width * zoom), 1), max(round(panels.height * zoom), 1)
    return Panels(jpeg(panels.convert("RGB").resize(size, Image.Resampling.LANCZOS)), panels.width * pixel_mm)
