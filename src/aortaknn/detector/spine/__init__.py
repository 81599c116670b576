"""A film → its vertebrae's corners and levels; and whether given corners fit their film."""

from aortaknn.detector.spine.finder import CONFIDENT, LEVELS_CONFIDENT, Spine, find_spine
from aortaknn.detector.spine.support import CornerSupport, corner_support

__all__ = ["CONFIDENT", "LEVELS_CONFIDENT", "CornerSupport", "Spine", "corner_support", "find_spine"]
