import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numba.core.caching import IndexDataCacheFile

import aortaknn
from aortaknn._base.runtime import compiled

# The kernel calls one from another module, which reads a constant from a third.
MODULES = {
    "outer": "from aortaknn.inner import inner\n@compiled()\ndef outer(): return inner()",
    "inner": "from aortaknn import constants\n@compiled()\ndef inner(): return constants.VALUE",
    "constants": "VALUE = 1",
}


@pytest.mark.slow
def test_a_kernel_is_compiled_again_after_an_edit_to_what_it_uses_or_for_another_processor(tmp_path):
    package = tmp_path / "aortaknn"
    package.mkdir()
    shutil.copytree(Path(aortaknn.__file__).with_name("_base"), package / "_base")
    for name, text in (MODULES | {"__init__": ""}).items():
        (package / f"{name}.py").write_text(f"from aortaknn._base.runtime import compiled\n{text}")

    def value_and_hits(**environment):
        program = "from aortaknn.outer import outer; print(outer(), len(outer.stats.cache_hits))"
        environment |= {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        command = [sys.executable, "-B", "-c", program]
        return subprocess.check_output(command, cwd=tmp_path, env=os.environ | environment, text=True).strip()

    def indexes():
        return {path: path.read_bytes() for path in tmp_path.rglob("*.nbi")}

    assert value_and_hits() == "1 0"
    own = indexes()
    assert value_and_hits(NUMBA_CPU_NAME="generic") == "1 0"
    assert own.items() < indexes().items()  # unlike nodes write to no common file, so they cannot race
    assert value_and_hits() == "1 1"
    (package / "constants.py").write_text("VALUE = 2")
    assert value_and_hits() == "2 0"


def doubled(values):
    return values[0] * 2


def test_two_variants_compiled_at_once_keep_their_own_code(tmp_path, monkeypatch):
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    variants = [np.array([3]), np.array([1.5])]
    with monkeypatch.context() as racing:  # each reads the index before the other has written it
        racing.setattr(IndexDataCacheFile, "_load_index", lambda self: {})
        for values in variants:
            compiled()(doubled)(values)
    kernel = compiled()(doubled)
    assert [kernel(values) for values in variants] == [6, 3] and len(kernel.stats.cache_hits) == 2


def test_a_full_disk_only_costs_the_cache(tmp_path, monkeypatch):
    def full(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(IndexDataCacheFile, "save", full)
    assert compiled()(doubled)(np.array([3])) == 6


def test_a_kernel_takes_nothing_from_a_package_whose_edits_its_cache_would_miss():
    for path in Path(aortaknn.__file__).parent.rglob("*.py"):
        if "@compiled(" in (text := path.read_text(encoding="utf-8")):
            own = "aortaknn." + ".".join(path.parent.relative_to(Path(aortaknn.__file__).parent).parts)
            assert set(re.findall(r"from (aortaknn[\w.]*)\.\w+ import", text)) <= {own, "aortaknn._base"}, (
                path
            )
