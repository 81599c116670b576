"""What was done in `aortaknn review`: who read, whether blind, and how their differences were settled."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from aortaknn.results.consensus import TOLERANCE, consensus
from aortaknn.results.folder import ResultsFolder
from aortaknn.results.readings_table import finished_readings
from aortaknn.results.records import FilmSummary
from aortaknn.scoring.grades import Reading


@dataclass(frozen=True)
class Reviews:
    finished: Sequence[tuple[Reading, str]] = ()  # with their verdicts. Of rulings, those that stand
    blind_results: Collection[str] = ()  # the ids of the films whose result is a blind reading
    tolerance: int = TOLERANCE

    @classmethod
    def of(cls, folder: ResultsFolder, films: Sequence[FilmSummary]) -> "Reviews":
        readings, tolerance = folder.readings(), folder.tolerance
        results = [consensus(film, readings.get(film.id, ()), tolerance) for film in films]
        rulings = {(one.grades.id, one.key) for one, state in results if one and state == "adjudicated"}
        return cls(
            [
                (grades, stored.verdict)
                for grades, stored in finished_readings(folder, films)
                if not grades.adjudicates or (grades.id, stored.key) in rulings
            ],
            {one.grades.id for one, _ in results if one and one.grades.blind},
            tolerance,
        )

    def films_by_reader(self, *, blind: bool, adjudicates: bool = False, verdict: str = "") -> Counter[str]:
        return Counter(
            sorted(
                one.reader
                for one, own in self.finished
                if (bool(one.blind), one.adjudicates) == (blind, adjudicates) and verdict in ("", own)
            )
        )

    @property
    def read_by_several(self) -> int:
        readers = Counter(one.id for one, _ in self.finished if not one.adjudicates)
        return sum(count > 1 for count in readers.values())

    @property
    def are_checks(self) -> bool:
        """Whether all that happened is that one reader checked the software's results."""
        return not self.blind_results and len({one.reader for one, _ in self.finished}) <= 1
