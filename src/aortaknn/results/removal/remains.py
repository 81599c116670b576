"""What a removal cannot take away, in words for the user."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from aortaknn._base.archives import is_file
from aortaknn._base.errors import InputError
from aortaknn._base.storage import plain, real
from aortaknn.detector import load_model
from aortaknn.io.names import listing, printable
from aortaknn.results.claims import summed_up
from aortaknn.results.records import real_path
from aortaknn.results.removal.contents import files_under, is_model
from aortaknn.results.removal.finding import Census, Removal
from aortaknn.results.removal.mentions import Mentions

_TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".md", ".json", ".yaml", ".log", ".html", ".svg", ".sha256")


def what_remains(census: Census, removal: Removal, mentions: Mentions) -> list[str]:
    return [printable(text) for text in _sentences(census, removal, mentions)]


def _sentences(census: Census, removal: Removal, mentions: Mentions) -> Iterator[str]:
    folder, out = census.folder, census.folder.outputs
    sources = [real_path(folder.real_root, path) for path in (*removal.images, *removal.left_out)]
    if there := list(dict.fromkeys(filter(is_file, sources))):
        yield (
            f"Their own files were not deleted, and the next run would find them again: "
            f"{listing(there, str)}. Take them out of their folder, and out of any sheet."
        )
    if folder.is_study:
        yield (
            "Take their rows out of the study's sheet and of its tables of readings, and run it again. "
            "Snakemake's own logs name them too. They are in .snakemake/, and if you delete that, the next "
            "run makes everything again."
        )
    if removal.parts:
        again = "Run the study" if folder.is_study else "Run `aortaknn evaluate`"
        yield (
            f"Some results rested on them: {', '.join(removal.parts)}. Those figures were deleted, and the "
            f"tables are in {plain(out.outdated)} without their rows. {again} to make them again."
        )
    names = list(files_under(out, out.root))
    if models := [name for name in names if is_model(name) and _has_learnt(out.root / name, removal)]:
        yield (
            f"These models learnt from their films, and were kept: {summed_up(models)}. Such a model holds "
            f"small patches of those films, which other films' explanations may show. Train again without "
            f"them, score again, and then delete the earlier models and explanations, also from outdated/."
        )
    if out.export_codes.exists():
        yield "A copy that was exported earlier still has their scores. Export it again."
    told = {*there, real(out.removal)}
    rest = (name for name in names if real(out.root / name) not in told)
    if left := sorted({*removal.spared, *(name for name in rest if _names_them(out.root, name, mentions))}):
        yield (
            f"These files in {plain(out.root)} may still name them: {listing(left, str)}. They are your "
            f"own, or are about films that stay, so look at them yourself."
        )


def _has_learnt(path: Path, removal: Removal) -> bool:
    with suppress(InputError):
        return not set(removal.digests).isdisjoint(load_model(path).trained_on)
    return False


def _names_them(root: Path, name: str, mentions: Mentions) -> bool:
    if ".snakemake" in Path(name).parts:
        return False
    with suppress(OSError):
        text = (root / name).read_text("utf-8", "replace") if name.endswith(_TEXT_SUFFIXES) else ""
        return mentions.named_in(f"{real_path(Path(), name)}\n{text}")
    return False
