"""Which files hold one exposure: its raw and processed copies, and a film that was sent twice."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from aortaknn._base.archives import on_disk, size_of
from aortaknn._base.digests import checksums
from aortaknn._base.errors import InputError
from aortaknn.io.guards import reading
from aortaknn.io.header import Header
from aortaknn.io.patients import joined
from aortaknn.io.radiograph import read_radiograph

_MOST_COPIES = 6  # a UID that more files share is an anonymiser's

Headers = Mapping[Path, Header]
Mark = tuple[Path, Hashable]  # files with the same mark are of one exposure
Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)


def copies(films: Mapping[Path, Header | None], is_taken: Callable[[Path], bool]) -> dict[Path, Path]:
    """Each file that another stands for, with that other. One that `is_taken` already keeps its place.

    Files whose headers differ in patient or day are never joined, since nothing says which of them is right.
    """
    headers = {path: header for path, header in films.items() if header}
    marks = list(_unpacked_too(path for path in films if path not in headers))
    for day, paths in _shared(headers, lambda path: _patient_and_day(headers[path])):
        own = {path: headers[path] for path in paths}
        marks += [
            (path, (day, mark)) for path, mark in (*_by_reference(own), *_by_time(own), *_by_pixels(own))
        ]
    standing_for: dict[Path, Path] = {}
    for names in joined(map(str, films), ((str(path), mark) for path, mark in marks)):
        if len(names) > 1:
            ranked = sorted(
                map(Path, names), key=lambda path: (not is_taken(path), *_rank(path, films[path]))
            )
            best = next((path for path in ranked if is_taken(path) or _is_readable(path)), ranked[0])
            standing_for |= {path: best for path in ranked if path != best}
    return standing_for


def _patient_and_day(header: Header) -> tuple[str, str]:
    return header.acquisition.patient, header.acquisition.day


def _rank(path: Path, header: Header | None) -> tuple[object, ...]:
    """The processed film is the one that readers see, and of the kind that the detector learnt from."""
    plainness = path.is_symlink(), on_disk(path) != path, len(path.name), path
    if header is None:
        return plainness
    made, (rows, columns) = header.acquisition, header.shape
    return made.is_raw, made.is_lossy, made.is_derived, -rows * columns, plainness


def _is_readable(path: Path) -> bool:
    with suppress(InputError):
        return bool(read_radiograph(path))
    return False


def _by_reference(headers: Headers) -> Iterator[Mark]:
    """They name one irradiation event, or one was derived from the other, or both from a third."""
    events = [(path, header.acquisition.event) for path, header in headers.items()]
    sources = [(path, header.acquisition.source) for path, header in headers.items()]
    wanted, owners = {uid for _, uid in sources}, defaultdict(list)
    for path, header in headers.items():
        owners[header.acquisition.instance].append(path)
    for uid, paths in owners.items():
        sources += [(path, uid) for path in paths if uid in wanted]
    for uid, links in _shared([*events, *sources], lambda link: link[1]):
        linked = [headers[path] for path, _ in links]
        studies, times = {one.study for one in linked}, {one.acquisition.time for one in linked}
        is_circular = any(one.acquisition.instance == one.acquisition.source == uid for one in linked)
        is_placeholder = not uid or is_circular or len(links) > _MOST_COPIES
        if not is_placeholder and len(studies) == 1 and len(times - {""}) <= 1:
            yield from links


def _by_time(headers: Headers) -> Iterator[Mark]:
    """One raw and one processed film from the same second, where no UID says otherwise."""
    for moment, paths in _shared(headers, lambda path: (headers[path].study, headers[path].acquisition.time)):
        made = [headers[path].acquisition for path in paths]
        is_pair = sorted(one.is_raw for one in made) == [False, True]
        if is_pair and made[0].time.strip("0") and not all(one.event for one in made):
            yield from ((path, moment) for path in paths)


def _by_pixels(headers: Headers) -> list[Mark]:
    """Decoding is slow, so it is done only where the encodings differ."""
    from aortaknn.io.dicom import only_frame, open_dataset

    marks: list[Mark] = []
    for shape, paths in _shared(headers, lambda path: headers[path].shape):
        must_decode = len({headers[path].encoding for path in paths}) > 1
        for path in paths:
            with suppress(InputError), reading(path):  # a damaged film fails later, by name
                dataset = open_dataset(path)
                content = only_frame(dataset).astype("f4").tobytes() if must_decode else dataset.PixelData
                marks.append((path, (shape, hashlib.sha256(content).digest())))
    return marks


def _unpacked_too(pictures: Iterable[Path]) -> Iterator[Mark]:
    """No header says whose a picture is, so equal ones are joined only if one is a zipped namesake."""
    for name, paths in _shared(pictures, lambda path: (path.name, size_of(path))):
        if any(on_disk(path) != path for path in paths):
            yield from ((Path(path), (name, content)) for path, content in checksums(map(str, paths)).items())


def _shared(items: Iterable[Item], key: Callable[[Item], Key]) -> list[tuple[Key, list[Item]]]:
    """The keys that several items have, each with its items."""
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return [(shared, group) for shared, group in groups.items() if len(group) > 1]
