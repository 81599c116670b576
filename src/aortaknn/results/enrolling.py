"""Whether a folder of predictions can take a film under its id, and the film's place in the tables."""

from collections.abc import Sequence
from pathlib import Path

from aortaknn._base.digests import checksums
from aortaknn._base.storage import real
from aortaknn.io import SheetRow, file_token
from aortaknn.io.header import header_at
from aortaknn.io.names import folded
from aortaknn.results.folder import ResultsFolder, refuse
from aortaknn.results.records import FilmRecord, Index, real_path
from aortaknn.results.register import keep_register, read_register


def enrol(folder: ResultsFolder, rows: Sequence[SheetRow]) -> None:
    """Give the films their places in the tables, or refuse before anything is written."""

    def refuse_conflicts() -> None:
        out, spellings = folder.outputs, {folded(id): id for id in folder.index().ids}
        problems = folder.custody.problems(out.score_tables, folder.receipt("scores").files)
        problems += folder.custody.problems([out.left_out], folder.receipt("left_out").files)
        for part in ("settings", "checksums"):
            problems += folder.custody.problems(out.parts[part], folder.receipt(part).files)
        for row in rows:
            record = folder.record(row.id)
            if (twin := spellings.get(folded(row.id), row.id)) != row.id:
                problems.append(f"{out.root} already has {twin!r}, which is too like {row.id!r}. Rename it.")
            elif problem := other_film(folder, row, record):
                problems.append(problem)
            else:
                problems += folder.custody.problems(
                    out.film_files(file_token(row.id)), record.files if record else {}
                )
        refuse(problems)

    if not folder.outputs.index.exists():  # a refusal leaves no lock file in a user's folder
        refuse_conflicts()
    with folder.lock:
        refuse_conflicts()
        ids = dict.fromkeys([*folder.index().ids, *(row.id for row in rows)])
        Index(list(ids), is_of_predictions=True).save(folder.outputs.index)
        keep_register(folder, read_register(folder, folder.films(), awaited=rows))


def other_film(folder: ResultsFolder, row: SheetRow, record: FilmRecord | None) -> str | None:
    """The same content is the same film. So is the same path, unless the header shows that it is not."""
    if record is None or record.source is None or record.is_unreadable:
        return None
    taken = f"{folder.outputs.root} already has {row.id!r}"
    image = real_path(folder.real_root, record.source.row.image)
    advice = "Give it another id in a sheet, or name another folder."
    if image == real(row.image):
        header = record.examination and header_at(Path(row.image))
        if header and header.examination not in (None, record.examination):
            return f"{taken}, and {row.image} is now a film of another examination. {advice}"
    elif checksums([row.image]).get(row.image) not in (None, record.image_checksum):
        return f"{taken}, for {image}, and {row.image} is another file. {advice}"
    return None
