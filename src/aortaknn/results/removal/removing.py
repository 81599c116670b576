"""The steps of a removal. Each can be repeated, so one that was cut short is finished by running it again."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock
from msgspec.structs import asdict, replace

from aortaknn._base.errors import InputError
from aortaknn._base.storage import PARTIAL, StrPath, plain, real
from aortaknn.io import file_token
from aortaknn.io.names import folded
from aortaknn.results.folder import ResultsFolder
from aortaknn.results.left_out import drop_left_out
from aortaknn.results.records import load, real_path
from aortaknn.results.register import Register, keep_register
from aortaknn.results.removal.contents import LAYOUT, as_written, is_model, own_files, owner_of
from aortaknn.results.removal.finding import Census, Removal
from aortaknn.results.removal.mentions import Mentions
from aortaknn.results.removal.remains import what_remains
from aortaknn.results.sharing.codes import read_codes
from aortaknn.results.views import update_report, update_tables

# The other parts are worked out from many films at once, and only `evaluate` or a study can do that again.
_VIEWS, _AMENDED = ("scores", "report"), ("settings", "checksums", "model")


@dataclass
class Removed:
    removal: Removal
    rewritten: list[str] = field(default_factory=list)  # names in the folder
    warnings: list[str] = field(default_factory=list)


def remove(
    root: StrPath,
    *,
    patient: str | None = None,
    film: str | None = None,
    agrees: Callable[[Removal], bool] = lambda _: True,
    tell: Callable[[Removed], object] = lambda _: None,
) -> bool:
    """Returns whether it was agreed to. A removal counts as finished only once it has been told of."""
    folder = ResultsFolder(root)
    out = folder.outputs
    if not (out.index.exists() or out.ledger.exists()):
        raise InputError(
            f"{root} holds no results with their records. Name a folder that `predict` or a study wrote."
        )
    planned, _ = _plan(folder, patient, film)
    if not agrees(planned):
        return False
    with ExitStack() as locks:
        if out.review.readings.is_dir():  # a reader's edit must not bring a reading back
            locks.enter_context(FileLock(out.review.edit_lock))
        locks.enter_context(folder.lock)
        removal, census = _plan(folder, patient, film)
        if removal.ids != planned.ids:
            raise InputError(
                f"Another run has changed {root} meanwhile. Nothing was removed. Run this again."
            )
        removal.save(out.removal)
        tell(_carry_out(census, removal))
        out.removal.unlink()
    return True


def _plan(folder: ResultsFolder, patient: str | None, film: str | None) -> tuple[Removal, Census]:
    """With whatever an earlier run has left unfinished."""
    out, census = folder.outputs, Census(folder)
    asked = f"film {folded(film or '')}" if patient is None else f"patient {folded(patient)}"
    begun = load(out.removal, Removal) or Removal()
    found = census.of_film(film or "") if patient is None else census.of_patient(patient)
    if not (found.ids or found.left_out or asked in begun.asked):
        raise InputError(
            f"{plain(out.root)} has no film {film!r}. Give its id as {plain(out.scores)} has it."
            if patient is None
            else f"{plain(out.root)} has no patient {patient!r}. Give the patient as {plain(out.scores)} "
            f"has it, or the PatientID. A film whose patient is unknown is removed with --film."
        )
    folder.refuse_conflicts("scores", out.score_tables)
    lists = {name: value for name, value in asdict(replace(found, asked=[asked])).items() if name != "format"}
    removal = replace(begun, **{name: sorted({*own, *getattr(begun, name)}) for name, own in lists.items()})
    _choose_files(census, removal, Mentions(census, removal))
    return removal, census


def _choose_files(census: Census, removal: Removal, mentions: Mentions) -> None:
    """Adds to its `files`, `spared` and `parts`."""
    folder, out = census.folder, census.folder.outputs
    own = [census.films[id] for id in removal.ids if id in census.films]
    claimed = {name for film in own for name in film.claimed if ".." not in Path(name).parts}
    named = {name for name in census.files if owner_of(name) in mentions.owners}
    annotations = {out.relative(path) for id in removal.ids for path in out.annotations(file_token(id))}
    users = _users_files(census, removal)
    spared = {name for name in named | claimed if real(out.root / name) in users}
    spared |= (named & annotations) - claimed - set(removal.files)

    shared = [name for name in _shared(census, census.files) if name not in named and not is_model(name)]
    holding = {name for name in shared if mentions.held_by(out.root / name)}
    parts = [
        part
        for part in out.parts
        if part not in (*_VIEWS, *_AMENDED) and not holding.isdisjoint(folder.receipt(part).files)
    ]
    # A figure may show them without naming them, and cannot be edited.
    retired = {name for part in parts for name in folder.receipt(part).files}
    set_aside = {as_written(name)[0] for name in holding} - {""}
    figures = {
        name
        for name in (*retired, *(name for name in shared if as_written(name)[0] in set_aside))
        if as_written(name)[1].parent == LAYOUT.inputs_figure.parent
    }
    whole = {name for name in holding if name.endswith((".npz", ".html"))}
    partial = {name for name in shared if Path(name).name.startswith(PARTIAL) and owner_of(name) is None}
    there = (name for name in named | claimed | figures | whole | partial if (out.root / name).exists())
    removal.spared = sorted(spared | set(removal.spared))
    removal.files = sorted({*removal.files, *there} - set(removal.spared))
    removal.parts = sorted({*removal.parts, *parts})


def _users_files(census: Census, removal: Removal) -> set[str]:
    """Every film, and all that another film was read from."""
    paths = {*removal.images, *removal.left_out, *(file.path for file in census.left_out)}
    for id, film in census.films.items():
        paths |= film.images if id in removal.ids else film.images | film.inputs
    return {real_path(census.folder.real_root, path) for path in paths}


def _shared(census: Census, names: Iterable[str]) -> list[str]:
    """Those that we wrote and that are no one film's. The users' own tables are theirs to edit."""
    folder, out = census.folder, census.folder.outputs
    claimed = {name for part in out.parts for name in folder.receipt(part).files}
    stores = set(map(out.relative, (out.index, out.left_out_files)))
    return [
        name
        for name in names
        if owner_of(name) not in census.films and name not in stores
        if name in claimed or any(map((out.root / name).is_relative_to, (out.work, out.logs, out.outdated)))
    ]


def _carry_out(census: Census, removal: Removal) -> Removed:
    folder, out, mentions = census.folder, census.folder.outputs, Mentions(census, removal)
    removed, before = Removed(removal), _states(folder)
    if out.index.exists():  # first, so that no other command meets a film that is half gone
        index = folder.index()
        ids = [id for id in index.ids if id not in removal.ids]
        index.ids, index.warnings = ids, [text for text in index.warnings if not mentions.are_in(text)]
        index.save(out.index)
    for name in removal.files:
        (out.root / name).unlink(missing_ok=True)
    if register := load(out.register, Register):
        register.drop(removal.ids)
        removed.warnings += keep_register(folder, register)
    if out.export_codes.exists():
        (codes := read_codes(folder)).drop(removal.ids, removal.patients)
        removed.warnings += codes.keep(folder)
    removed.warnings += drop_left_out(folder, removal.left_out)

    has_scores = out.index.exists() and not folder.is_unfinished
    for part in (*removal.parts, *(() if has_scores else _VIEWS)):
        folder.retire(part)
    films = folder.films()
    if has_scores:
        removed.warnings += update_tables(folder, films)
    _take_lines_out(census, mentions)  # the report quotes some of those
    if has_scores and folder.receipt("report").files:
        removed.warnings += update_report(folder, films)
    for name in own_files(out):  # what has just been set aside
        if name not in census.files and name.startswith(f"{LAYOUT.outdated}/"):
            path = out.root / name
            if owner_of(name) in mentions.owners or (path.suffix == ".html" and mentions.held_by(path)):
                path.unlink()
    _take_lines_out(census, mentions)
    for name in removal.files:
        for parent in Path(name).parents[:-1] if as_written(name)[0] else ():
            with suppress(OSError):  # it holds other files
                (out.root / parent).rmdir()

    removed.rewritten = [name for name, state in _states(folder).items() if before.get(name, state) != state]
    removed.warnings += what_remains(census, removal, mentions)
    return removed


def _take_lines_out(census: Census, mentions: Mentions) -> None:
    folder = census.folder
    for name in _shared(census, own_files(folder.outputs)):
        if (content := mentions.without(folder.outputs.root / name)) is not None:
            folder.amend(name, content)


def _states(folder: ResultsFolder) -> dict[str, tuple[int, int]]:
    """Of the files that a user would look for."""
    out = folder.outputs
    paths = [out.report, *(out.root / name for name in own_files(out))]
    return {
        out.relative(path): ((status := path.stat()).st_mtime_ns, status.st_size)
        for path in paths
        if path.is_file() and not path.is_relative_to(out.receipt("*").parent)
    }
