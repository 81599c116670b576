"""Gathers what a folder of results holds, and streams it through the sections' templates."""

import base64
import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

from aortaknn._base.storage import read_json, replacing
from aortaknn.detector.doubts import FLAGS
from aortaknn.evaluation.jackknife import FEWEST_PATIENTS
from aortaknn.evaluation.means import FEWEST_FOR_MEAN
from aortaknn.film import VERTEBRAE
from aortaknn.io.names import file_token, printable
from aortaknn.results.change import CHANGE_FLAGS
from aortaknn.results.folder import ResultsFolder
from aortaknn.results.gathering import ADVICE_TO_EVALUATE
from aortaknn.results.outputs import Outputs
from aortaknn.results.records import FilmSummary
from aortaknn.results.report import wording
from aortaknn.results.report.contests import contests
from aortaknn.results.report.facts import Facts, read_facts, rows_of
from aortaknn.results.report.films import STATES, in_order_of_picturing, listed_films
from aortaknn.results.report.methods import methods_text
from aortaknn.results.report.pictures import embedded_figures, film_pictures
from aortaknn.results.report.readers import Pair
from aortaknn.results.report.visit_pictures import change_figure, visit_pictures


class Section(NamedTuple):
    name: str  # its anchor; its template is section_<name>.html
    link: str  # in the bar at the top
    needs: str  # the value in `_contents` without which it is left out


SECTIONS = (
    Section("readers", "Readers", "readers"),
    Section("results", "Accuracy", "measures"),
    Section("experiment", "Metrics", "contests"),
    Section("patients", "Change", "follow_up"),
    Section("warnings", "Warnings", "warnings"),
    Section("list", "Films", "films"),
    Section("left_out", "Left out", "left_out"),
    Section("films", "Pictures", "pictures"),
    Section("methods", "Methods", "methods"),
    Section("settings", "Settings", "provenance"),
)


def write_report(
    folder: ResultsFolder, films: Sequence[FilmSummary], warnings: Sequence[str], path: Path
) -> None:
    """Each section appears if the folder has its results. The page's links lead from the folder."""
    noticed = [*folder.index().warnings, *warnings, *(text for film in films for text in film.warnings)]
    if folder.outputs.evaluation_facts.exists():
        noticed = [text for text in noticed if not text.endswith(ADVICE_TO_EVALUATE)]
    contents = _contents(folder.outputs, read_facts(folder, films), noticed)
    _write(contents, path)


def write_shared_report(copy: Outputs, facts: Facts, withheld: Mapping[str, str]) -> None:
    """Of nothing but these facts and the copy's own pictures. `withheld` says why a film has none."""
    _write(
        _contents(copy, facts, ()) | {"left_out": (), "is_shared": True, "withheld": withheld}, copy.report
    )


def _write(contents: Mapping[str, Any], path: Path) -> None:
    sections = [section for section in SECTIONS if contents[section.needs]]
    page = _templates().get_template("report.html").stream(contents, sections=sections)
    with replacing(path) as scratch:
        page.dump(str(scratch), encoding="utf-8")


def _contents(out: Outputs, facts: Facts, warnings: Sequence[str]) -> dict[str, Any]:
    films = listed_films(out, facts)
    figures = embedded_figures(
        [
            *(
                out.reader_figure,
                out.agreement_figure,
                out.detection_figure,
                out.pixel_figure,
                out.inputs_figure,
            ),
            *(out.roc_figure, out.precision_recall_figure, out.patient_figure, out.fitting_figure),
        ]
    )
    figures |= change_figure(facts.follow_up, out.visits_figure, facts.note)
    by_visit = visit_pictures(facts.follow_up, out)
    kept = read_json(out.study_warnings) if out.study_warnings.exists() else []
    kept += read_json(out.evaluation_facts)["warnings"] if out.evaluation_facts.exists() else []
    methods, references = methods_text(facts)
    return {
        "out": out,
        "facts": facts,
        "readers": facts.readers,
        "measures": facts.measures,
        "contests": contests(rows_of(out.auc), rows_of(out.auc_differences)),
        "warnings": list(dict.fromkeys(map(printable, [*warnings, *kept]))),
        "films": films,
        "film_by_id": {film.id: film for film in films},
        "marks": Counter(mark for film in films for mark in film.marks),
        "drawn_pairs": _drawn_pairs(out, facts),
        "has_detection_band": any(
            row.get("sensitivity_low") is not None
            for row in rows_of(out.detection_figure.with_suffix(".csv"))
        ),
        "left_out": facts.left_out,
        "figures": figures,
        "pictures": film_pictures(
            out, in_order_of_picturing(films), figures, sum(len(one.uri) for one in by_visit.values())
        ),
        "follow_up": facts.follow_up,
        "visit_pictures": by_visit,
        "methods": methods,
        "references": references,
        "provenance": _provenance(out),
    }


def _drawn_pairs(outputs: Outputs, facts: Facts) -> list[Pair]:
    """A caption may describe only what its figure has."""
    drawn = {(row["rater"], row["against"]) for row in rows_of(outputs.reader_figure.with_suffix(".csv"))}
    return [pair for pair in facts.readers.pairs if pair[:2] in drawn] if facts.readers else []


def _provenance(outputs: Outputs) -> list[str]:
    return [path.read_text(encoding="utf-8") for path in outputs.parts["settings"] if path.exists()]


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("aortaknn.results.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,  # indentation is kept, so that sentences on two lines never run together
    )
    script = Path(__file__).with_name("report.js").read_text(encoding="utf-8")
    environment.filters |= {"number": wording.number, "each_pair": wording.each_pair, "rater": wording.rater}
    environment.filters |= {"change_flag": CHANGE_FLAGS.get, "token": file_token}
    environment.globals |= {
        "say": wording,
        "is_shared": False,
        "withheld": {},
        "flag_meanings": FLAGS,
        "states": STATES,
        "levels": VERTEBRAE,
        "fewest_for_mean": FEWEST_FOR_MEAN,
        "fewest_patients": FEWEST_PATIENTS,
        "script": script,
        "script_digest": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    }
    return environment
