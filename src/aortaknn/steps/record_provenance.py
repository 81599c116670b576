"""Record the resolved settings, the versions and the inputs' checksums."""

import platform
import re
from importlib.metadata import requires, version
from pathlib import Path
from typing import Any

import yaml

from aortaknn.storage import checksum, write_text


def run(
    files: list[str],
    settings_file: Path,
    versions: Path,
    checksums: Path,
    settings: dict[str, Any],
    code: str,
) -> None:
    write_text(settings_file, yaml.safe_dump(settings, sort_keys=False, allow_unicode=True))
    libraries = [
        re.split(r"[^\w-]", line)[0] for line in requires("aortaknn") or () if "extra ==" not in line
    ]
    lines = [
        f"# aortaknn {version('aortaknn')}, source {code}",
        f"# Python {platform.python_version()} on {platform.system()} {platform.machine()}",
        *(f"{name}=={version(name)}" for name in sorted([*libraries, "llvmlite"])),
    ]
    write_text(versions, "".join(f"{line}\n" for line in lines))
    write_text(checksums, "".join(f"{checksum(path)}  {path}\n" for path in sorted(set(files))))
