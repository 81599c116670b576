"""Who is at the page, and in which way they read."""

from dataclasses import dataclass

from aortaknn._base.errors import InputError
from aortaknn.evaluation.readings import BUNDLED, MASKS, SOFTWARE
from aortaknn.io.names import folded
from aortaknn.results.readings import reader_key


@dataclass(frozen=True)
class Role:
    reader: str
    blind: bool = False
    adjudicates: bool = False

    def __post_init__(self) -> None:
        if folded(self.reader) in (SOFTWARE, BUNDLED, MASKS):
            raise InputError(
                f"The name {self.reader!r} is kept for a rater of our own. Give another --reader."
            )

    @property
    def key(self) -> str:
        return reader_key(self.reader, self.adjudicates)

    @property
    def grades_only(self) -> bool:
        """No cell is then taken from the software's map, and the map cannot be edited."""
        return self.blind or self.adjudicates
