"""Which source files a step runs. Snakemake does not see imports, and would keep stale results."""

import hashlib
import re
from functools import cache
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]
_IMPORT = re.compile(r"^\s*from (aortaknn[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_DATA_SUFFIXES = (".html", ".css", ".js")


def source_digest(module: str | None = None) -> str:
    """Of all that `module` runs or, without one, of the whole package."""
    digest = hashlib.sha256()
    for path in sorted(source_files(module) if module else _PACKAGE.rglob("*.py")):
        digest.update(_text(path).encode())
    return digest.hexdigest()[:12]


def source_files(module: str) -> set[Path]:
    """The module, all that it imports from this package at any depth, and the templates beside them."""
    found: set[Path] = set()
    pending = [_file(module)]
    while pending:
        path = pending.pop()
        if path not in found and path.is_file():
            found.add(path)
            pending += _imports(path)
    return found


@cache
def _imports(path: Path) -> list[Path]:
    files = []
    for module, names in _IMPORT.findall(_text(path)):
        home = _file(module)
        files.append(home)
        if home.name == "__init__.py":
            files += [_definition(home, name) for name in re.findall(r"\w+", names)]
            files += [data for data in home.parent.iterdir() if data.suffix in _DATA_SUFFIXES]
    return files


@cache
def _definition(package: Path, name: str) -> Path:
    """The submodule that a package's name is, or that its table of lazy exports points to."""
    lazy = re.search(rf'"{name}": "([\w.]+)"', _text(package))
    prefix = ".".join(package.parent.relative_to(_PACKAGE.parent).parts)
    return _file(f"{prefix}.{lazy[1] if lazy else name}")


def _file(module: str) -> Path:
    path = _PACKAGE.parent.joinpath(*module.split("."))
    return path / "__init__.py" if path.is_dir() else path.with_suffix(".py")


@cache
def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8")
