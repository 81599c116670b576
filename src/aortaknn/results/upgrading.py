"""Opening a folder whose results are not in today's records."""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote, unquote

import msgspec
from filelock import BaseFileLock

from aortaknn._base.errors import InputError
from aortaknn._base.storage import checksum, read_json, read_summary, write_json
from aortaknn.io import file_token
from aortaknn.io.guards import reading
from aortaknn.io.sheet import FILE_COLUMNS
from aortaknn.results.claims import Custody, claims_on
from aortaknn.results.outputs import Outputs
from aortaknn.results.records import Claims, FilmRecord, FilmSummary, Index, Receipt, Row
from aortaknn.scoring import CELLS

# What the first release with `review` kept, in a folder of predictions and in a study's.
PREDICTED, _SUMMARIES, STUDY_LIST = "work/predicted.json", "work/summaries.json", "provenance/outputs.json"


def upgrade(out: Outputs, custody: Custody, lock: BaseFileLock) -> None:
    """Give such a folder its records and receipts. Its own list goes last, so a kill only repeats this."""
    for name, convert in ((PREDICTED, _of_predictions), (STUDY_LIST, _of_study)):
        if (listing := out.root / name).exists():
            with lock, reading(listing) if listing.exists() else suppress(FileNotFoundError):
                ids = []
                for record in convert(out, read_json(listing), custody):
                    record.save(out.record(file_token(record.id)))
                    ids.append(record.id)
                _take_reviewed(out, custody)
                Index(ids, is_of_predictions=name == PREDICTED).save(out.index)
                listing.unlink()
                shutil.rmtree(out.work / "predicted", ignore_errors=True)


def _of_predictions(out: Outputs, index: Row, _: Custody) -> Iterator[FilmRecord]:
    summed_up = read_json(out.root / _SUMMARIES)["claims"] if (out.root / _SUMMARIES).exists() else {}
    _write_receipts(out, index["claims"] | summed_up)
    for id in index["ids"]:
        path = out.work / f"predicted/{_earlier_token(id)}.json"
        if path.exists() and (stored := read_json(path))["result"]:
            more = {name: stored.get(name) for name in ("corners_of", "examination")}
            yield _record(
                stored["result"], columns=index["columns"].get(id, []), files=stored["claims"], **more
            )


def _of_study(out: Outputs, listed: Row, custody: Custody) -> Iterator[FilmRecord]:
    """Nothing says whether a user has edited its tables, so they are copied before they are claimed."""
    names = [name for name in listed["files"] if ".." not in Path(name).parts and not Path(name).anchor]
    custody.set_aside([name for name in names if name.startswith("tables/")], shutil.copy2)
    _write_receipts(out, claims_on(out.root, {out.root / name for name in names} & set(out.study_files)))
    write_json(out.ledger, {"files": [name for name in names if name.startswith(("work/", "logs/"))]})
    columns = out.work / "own_columns.json"
    for id, own in read_json(columns).items() if columns.exists() else ():
        if (path := out.mapped(token := _earlier_token(id))).exists():
            stored, files = read_summary(path), claims_on(out.root, out.film_files(token))
            ours = [
                one for one in out.annotations(token) if one.is_file() and checksum(one) in stored["written"]
            ]
            yield _record(
                stored["result"],
                columns=own,
                files=files | claims_on(out.root, ours),
                method=stored["settings"],
            )


def _record(result: Row, **more: object) -> FilmRecord:
    if source := result["source"]:
        paths = {
            key: quote(path, "/: ", errors="surrogateescape")
            for key in FILE_COLUMNS
            if (path := source["row"][key])
        }
        checksums = {"image": source["image_checksum"]} if source["image_checksum"] else {}
        source |= {"row": source["row"] | paths, "checksums": checksums}
    made_from = {"aortaknn's code": "an earlier release"}
    return msgspec.convert(
        {"id": result["score"]["id"], "made_from": made_from, **result, **more}, FilmRecord
    )


def _write_receipts(out: Outputs, claims: Claims) -> None:
    for part, paths in out.parts.items():
        if files := {name: claims[name] for name in map(out.relative, paths) if name in claims}:
            Receipt(
                files,
                "earlier scores" if part == "evaluation" and not (out.root / STUDY_LIST).exists() else None,
            ).save(out.receipt(part))


def _take_reviewed(out: Outputs, custody: Custody) -> None:
    """A user may have edited its sheet and masks too."""
    own, exported = out.review, out.review.folder / ".exported.json"
    for path in out.existing(own.reading("*")):
        path.replace(own.reading(file_token(unquote(path.stem))))
    if exported.exists():
        custody.set_aside([out.relative(own.sheet)], shutil.copy2)
        Receipt(claims_on(out.root, [own.sheet])).save(out.receipt("reviewed"))
        for token, made in read_json(exported).items():
            files = claims_on(out.root, own.annotation_files(token).values())
            custody.set_aside(files, shutil.copy2)
            Receipt(files, made["annotation"]).save(out.receipt(f"reviewed/{token}"))
        exported.unlink()


def _earlier_token(id: str) -> str:
    """It did not avoid the names that Windows reserves."""
    return quote(id, safe="").replace(".", "%2E").replace("~", "%7E")


def films_of_table(path: Path) -> list[FilmSummary]:
    """The automatic results in a table of scores that has come without its folder."""
    from aortaknn._base.tables import as_records, read_table

    if not path.is_file():
        return []
    with reading(path):
        rows: list[Row] = [
            {"status": "check", "flags": "", "reason": None} | row for row in as_records(read_table(path))
        ]
        if not rows or not {"id", "aac24"} <= set(rows[0]):
            raise InputError("it has no rows with an id and an aac24.")
    for row in (row for row in rows if row.pop("reviewed", None) == "corrected"):
        row |= dict.fromkeys(CELLS) | {"aac24": row.get("aac24_automatic")}
    return [
        FilmSummary(
            id=row["id"],
            score=row,
            note=row.get("data") or "",
            columns=[("patient", row.get("patient") or "")],
        )
        for row in rows
    ]
