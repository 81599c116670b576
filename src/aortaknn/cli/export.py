"""Write a copy of the tables, overlays and report that identifies nobody."""

import argparse
import sys
from pathlib import Path

from aortaknn.io.names import listing
from aortaknn.results.outputs import Outputs
from aortaknn.results.report.wording import counted
from aortaknn.results.sharing.exporting import export

_NOTES = """\
The copy has report.html, overlays/, and the tables of scores, changes,
deposits and readings. Films, patients and readers get random codes. The key
is DIR/private/export_key.csv, so the same folder gives the same codes next
time. The copy has days in place of dates, and no path, note, warning, map,
explanation or evaluation. Visits keep names such as 2, V2, baseline or 12
months. If any has another name, all are numbered.

Each overlay is drawn again from its film, cropped to the spine and the aorta.
It is withheld if the film is no longer where it was scored, if its header
says that it has burnt-in text or was scanned or captured from a screen, if a
word is seen in the crop or a longer line of print anywhere, or if it has the
flag `metal`. That search can miss faint or handwritten text, so look through
the overlays before you send them.

COPY must be new, empty or an earlier export, which is then replaced. If this
command is interrupted, run it again. While you keep the key, the law may
still count the copy as personal data.
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog, parser.formatter_class = _NOTES, argparse.RawDescriptionHelpFormatter
    parser.add_argument("folder", metavar="DIR", type=Path, help="what `predict` or a study wrote")
    parser.add_argument("--out", metavar="COPY", type=Path, required=True, help="the folder to write")
    parser.add_argument(
        "--keep",
        metavar="COLUMN",
        type=lambda names: names.split(","),
        action="extend",
        default=[],
        help="a sheet's own column that is to go too, as it is; several as arm,site",
    )


def run(arguments: argparse.Namespace) -> int:
    done = export(arguments.folder, arguments.out, keep=arguments.keep, progress=True)
    for warning in done.warnings:
        print(f"warning: {warning}", file=sys.stderr)
    whose = f" of {counted(done.patients, 'patient')}" if done.patients else ""
    pictured = done.films - len(done.withheld)
    print(f"{arguments.out} has {counted(done.films, 'film')}{whose}, with {counted(pictured, 'picture')}.")
    for why in dict.fromkeys(done.withheld.values()):
        ids = [id for id, own in done.withheld.items() if own == why]
        print(f"No picture, because {why} ({len(ids)}): {listing(ids, str)}.")
    if done.left_behind:
        print(
            f"The sheet's columns that stayed behind: {listing(done.left_behind, str)}. Name any with --keep."
        )
    if pictured:
        print(f"Look through {Outputs(arguments.out).overlay('').parent} for text before you send the copy.")
    print(f"The key to its codes is {Outputs(arguments.folder).export_key}. Do not send that.")
    return 0
