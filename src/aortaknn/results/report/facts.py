"""What a run did, as its own results state it. The settings that it was started with are not asked."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from aortaknn._base.storage import read_json
from aortaknn._base.tables import as_records, read_table
from aortaknn.io.acquisition import is_dxa
from aortaknn.results.folder import ResultsFolder
from aortaknn.results.grouping import grouping
from aortaknn.results.left_out import left_out_rows
from aortaknn.results.readings import NO_INTERVAL, REVIEW_COLUMNS
from aortaknn.results.records import FilmSummary, Row
from aortaknn.results.report.follow_up import FollowUp
from aortaknn.results.report.readers import Readers
from aortaknn.results.report.reviews import Reviews
from aortaknn.results.tables import read_patients, score_rows
from aortaknn.scoring import CATEGORY_CUTOFFS, CELLS
from aortaknn.scoring.grades import category

# What a row of the report keeps of the software's own verdict, whatever a reader has done since.
AUTOMATIC_VERDICTS = {f"{name}_automatic": name for name in ("status", "flags", "min_deposit_mm2")}
# A failed film's row lacks most of these.
_READ_COLUMNS = (
    *(
        "status",
        "flags",
        "consensus",
        "reason",
        "category",
        "aac24_low",
        "aac24_high",
        "deposits",
        "min_deposit_mm2",
    ),
    *("threshold", "feature_set", "model", "spacing_mm", "spacing_source", "landmarks_source"),
    *("aac24", "aac24_continuous", "aac8", *CELLS, "area_mm2", "turned_degrees", "inverted", *REVIEW_COLUMNS),
)


@dataclass(frozen=True)
class Cohort:
    """Counts of the annotated films that a study trained on, and how they were held out."""

    films: int
    patients: int
    test_films: int | None  # under a fixed split
    unannotated: int = 0
    with_landmarks: int | None = None  # and a pixel size; None for all


@dataclass(frozen=True)
class Facts:
    cohort: Cohort | None  # None unless the folder is a study of masks
    settings: Row  # only those that took effect
    scores: list[Row]
    measures: dict[str, Row]  # of agreement with masks, by name
    note: str  # on the data, such as "Simulated images"
    readers: Readers | None = None  # None where nothing was compared with a person's grades
    training: Row | None = None  # of a study that learnt from readings
    cutoffs: Sequence[int] = CATEGORY_CUTOFFS  # of every category on the page
    recategorised: bool = False  # whether some films were scored with other cut-offs
    # Counts of the films that stood for a patient each, because nothing said whose they are.
    held_out_without_patient: int = 0
    compared_without_patient: int = 0
    interval_films: Collection[int] = ()  # for each model: the held-out films that scaled its interval
    is_bundled: bool = False  # whether the bundled model made every map
    with_own_region: Collection[str] = ()  # ids
    left_out: Sequence[Row] = ()
    reviews: Reviews = field(default_factory=Reviews)
    follow_up: FollowUp | None = None  # None unless a patient has several visits

    @property
    def scored(self) -> list[Row]:
        return [row for row in self.scores if not has_failed(row)]

    @property
    def scored_by_software(self) -> list[Row]:
        """Without the films that failed, and that a reader has graded since."""
        return [row for row in self.scored if row["status_automatic"] != "failed"]

    @property
    def mapped(self) -> list[Row]:
        """The scored rows that describe the folder's maps. A reader's result may be of an earlier model."""
        return [row for row in self.scored if row["model_automatic"] in (None, row["model"])]

    @property
    def dxa(self) -> list[Row]:
        return [row for row in self.scored if is_dxa(row["modality"])]

    @property
    def turned(self) -> list[Row]:
        return [row for row in self.scored if row["turned_degrees"]]

    @property
    def inverted(self) -> list[Row]:
        return [row for row in self.scored if row["inverted"] == "yes"]

    def unit_of_intervals(self, film: str = "film") -> str:
        return film if self.compared_without_patient else "patient"

    def unit_of_folds(self, film: str = "film") -> str:
        return film if self.held_out_without_patient else "patient"

    @property
    def held_out(self) -> bool:
        """Whether every map is known to be from a detector that never saw its patient."""
        return bool(self.cohort or self.training)

    @property
    def independent(self) -> bool:
        """Whether no mask that was compared with began as our own prediction."""
        return all(map(is_independent, self.measures.values()))


def read_facts(folder: ResultsFolder, films: Sequence[FilmSummary]) -> Facts:
    outputs, cohort, settings = folder.outputs, None, {}
    if outputs.study_facts.exists():
        study = read_json(outputs.study_facts)
        unannotated = sum(not (film.failure or film.source is None or film.source.row.mask) for film in films)
        cohort, settings = Cohort(**study["cohort"], unannotated=unannotated), study["settings"]
    if outputs.experiment_facts.exists():
        settings |= read_json(outputs.experiment_facts)["settings"]
    # The weaker detector that some films got is described apart.
    methods = [film.method for film in films if film.method]
    asked = [
        film.method
        for film in films
        if film.method and film.method["detector"]["feature_set"] == film.score["feature_set"]
    ]
    first, *others = asked or methods or [{}]
    if folder.is_study or all(other == first for other in others):
        settings |= first
    measures = {row["measure"]: row for row in rows_of(outputs.agreement)}
    evaluation = read_json(outputs.evaluation_facts) if outputs.evaluation_facts.exists() else {}
    readers = Readers(
        rows_of(outputs.reader_agreement),
        rows_of(outputs.reader_scores),
        rows_of(outputs.model_comparison),
        blind=evaluation.get("blind", {}),
        sighted=evaluation.get("sighted", {}),
        adjudicated=evaluation.get("adjudicated", 0),
    )
    sources = {film.id: film.source for film in films if film.source and not film.failure}
    scored_with = Counter(tuple(source.category_cutoffs) for source in sources.values())
    cutoffs = tuple(
        evaluation.get("cutoffs") or max(scored_with, key=scored_with.__getitem__, default=CATEGORY_CUTOFFS)
    )
    scores = [
        _as_shown(row, film, cutoffs) for row, film in zip(score_rows(folder, films), films, strict=True)
    ]
    without_patient = folder.index().without_patient
    return Facts(
        cohort,
        settings,
        scores,
        measures,
        note_on(scores),
        readers if evaluation and readers.names else None,
        evaluation.get("training"),
        cutoffs=cutoffs,
        recategorised=bool(scored_with.keys() - {cutoffs}),
        held_out_without_patient=without_patient,
        compared_without_patient=evaluation.get("without_patient", without_patient),
        interval_films={method["interval_patients"] for method in methods if "interval_patients" in method},
        is_bundled=bool(sources) and all(source.model is None for source in sources.values()),
        with_own_region={id for id, source in sources.items() if source.row.region},
        left_out=left_out_rows(folder),
        reviews=Reviews.of(folder, films),
        follow_up=FollowUp.of(read_patients(folder, films), grouping(folder)),
    )


def _as_shown(score: Row, film: FilmSummary, cutoffs: Sequence[int]) -> Row:
    score = dict.fromkeys(_READ_COLUMNS) | score | {"category": category(score.get("aac24"), cutoffs)}
    score |= {name: film.score.get(column) for name, column in AUTOMATIC_VERDICTS.items()}
    # An earlier release kept another kind of range in these columns.
    return score if "interval_patients" in film.method else score | NO_INTERVAL


def rows_of(table: Path) -> list[Row]:
    """There are none if the folder lacks the table."""
    return as_records(read_table(table)) if table.exists() else []


def has_failed(score: Row) -> bool:
    return score["status"] == "failed" and score["aac24"] is None


def is_checked(score: Row) -> bool:
    """A film that a reader has edited still waits until they accept it."""
    return score["reviewed"] in ("accepted", "corrected") and score["status"] != "check"


def is_independent(row: Row) -> bool:
    return str(row.get("independent")).lower() != "false"


def note_on(scores: list[Row]) -> str:
    """Several runs of `predict` may have filled the folder, each with its own note or none."""
    notes = dict.fromkeys(row.get("data") for row in scores)
    stated = "; ".join(str(note) for note in notes if note is not None)
    return f"In part: {stated}" if stated and None in notes else stated
