"""Numba's disk cache, made safe to share between unlike nodes and to keep across edits.

Numba watches only a kernel's own file. It also numbers the kernel's variants in one index, without a lock,
so two processes that compile at once can leave one's entry pointing to the other's machine code.
"""

import hashlib
import inspect
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.runtime import rtsys

from aortaknn._base.versions import source_digest


class KernelCache(FunctionCache):
    """Each variant has files of its own, named after all that its machine code depends on."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        # Helpers and constants are compiled in too, so a kernel takes them only from its own package.
        self._sources = source_digest(Path(inspect.getfile(function)).parent)

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba's own would first import its whole compiler, which takes longer than many a search."""
        self._choose_files(signature, context.codegen())
        rtsys.initialize(context)
        with suppress(OSError):  # another user's file
            return self._load_overload(signature, context)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        self._choose_files(signature, compiled.codegen)
        with suppress(OSError):  # a full disk
            super().save_overload(signature, compiled)

    def _choose_files(self, signature: Any, generator: Any) -> None:
        """Numba holds its compiler lock meanwhile, so threads cannot interleave."""
        types = [str(kind) for kind in getattr(signature, "args", signature)]
        variant = (self._sources, types, generator.magic_tuple(), numba.__version__, llvmlite.__version__)
        digest = hashlib.sha256(repr(variant).encode()).hexdigest()[:20]
        self._cache_file = IndexDataCacheFile(self.cache_path, f"{self._impl.filename_base}-{digest}", digest)
