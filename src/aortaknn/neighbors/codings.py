"""Three ways to round rotated points for the scan: to float32, to int16 and to bytes.

Each packs coordinates into words of four bytes, and allows for its own error, so that bounds stay true.
"""

from typing import NamedTuple

import numpy as np

_PAIRED_LENGTH = 32_700  # units in a point's norm: a coordinate fits an int16, and a product an int32
_LARGEST_BYTE = 127
_UNSIGNED_OFFSET = 128  # the instruction takes the queries' bytes without a sign
_BYTE_GROWTH = 0.016  # ε in `Bytes`. Any is safe, and (a + b) / d is the tightest
_LEAST_UNIT = 1e-36


class Rounded(NamedTuple):
    """bases(q) + bases(x) − 2·units(q)·units(x)·(the product of their words) bounds a squared distance."""

    words: np.ndarray
    units: np.ndarray
    bases: np.ndarray  # squared norms, less the allowance for rounding
    gaps: np.ndarray  # what each point adds to that bound, to make it a ceiling


class Floats:
    """One float32 in a word."""

    word_type: type = np.float32
    in_a_word = 1
    has_gaps = False

    def __init__(self, width: int) -> None:
        # A squared distance is off by less than this share of |q|² + |x|².
        self.rounding = (width + 16) * float(np.finfo(np.float32).eps)

    @property
    def growth(self) -> float:
        """From a ceiling with its query's slack, to a limit that no nearer point's bound can pass."""
        return 1 + 8 * self.rounding

    def word_ends(self, stage_ends: np.ndarray) -> np.ndarray:
        return stage_ends // self.in_a_word

    def points(self, rotated: np.ndarray, norms: np.ndarray) -> Rounded:
        ones = np.ones(len(norms), np.float32)
        return Rounded(rotated, ones, norms * (1 - self.rounding), np.zeros(len(norms)))

    def queries(self, rotated: np.ndarray, norms: np.ndarray) -> Rounded:
        return self.points(rotated, norms)


class Pairs(Floats):
    """Two int16 in a word."""

    word_type = np.int32
    in_a_word = 2

    def __init__(self, width: int) -> None:
        super().__init__(width)
        # Each coordinate is off by at most half a unit, in both vectors of a product.
        self.rounding += (1 + width**0.5 * 0.51 / _PAIRED_LENGTH) ** 2 - 1

    def points(self, rotated: np.ndarray, norms: np.ndarray) -> Rounded:
        units = np.maximum(np.sqrt(norms) / _PAIRED_LENGTH, _LEAST_UNIT).astype(np.float32)
        words = np.rint(rotated / units[:, None]).astype(np.int16).view(np.int32)
        return Rounded(words, units, norms * (1 - self.rounding), np.zeros(len(norms)))


class Bytes(Floats):
    """Four bytes in a word. The worst case would prune too little, so each point has its own allowance.

    If rounding moves a query by a and a point by b, their distance d changes by at most a + b, either way.
    And (d + a + b)² ≤ (1 + ε)·d² + 2(1 + 1/ε)(a² + b²), in which each has a term of its own.
    """

    word_type = np.int32
    in_a_word = 4
    has_gaps = True

    @property
    def growth(self) -> float:
        return super().growth * (1 + _BYTE_GROWTH) ** 2

    def word_ends(self, stage_ends: np.ndarray) -> np.ndarray:
        """One stage, with a word more for the offset."""
        return stage_ends[-1:] // self.in_a_word + 1

    def points(self, rotated: np.ndarray, norms: np.ndarray) -> Rounded:
        """The first word takes the queries' offset out of a product again."""
        signed, *rest = self._signed(rotated)
        offsets = np.einsum("ij->i", signed, dtype=np.int32) * -_UNSIGNED_OFFSET
        return Rounded(np.column_stack([offsets, signed.view(np.int32)]), *rest)

    def queries(self, rotated: np.ndarray, norms: np.ndarray) -> Rounded:
        signed, *rest = self._signed(rotated)
        return Rounded((signed.view(np.uint8) + np.uint8(_UNSIGNED_OFFSET)).view(np.int32), *rest)

    def _signed(self, rotated: np.ndarray) -> Rounded:
        units = np.maximum(np.abs(rotated).max(axis=1) / _LARGEST_BYTE, _LEAST_UNIT)
        scaled = rotated / units[:, None]
        whole = np.rint(scaled)
        squares, misses = (np.einsum("ij,ij->i", values, values) for values in (whole, scaled - whole))
        moved = np.sqrt(misses) + self.rounding * (np.sqrt(squares) + 1)
        allowance = 2 * (1 + 1 / _BYTE_GROWTH) * moved**2 + self.rounding * squares
        area = np.square(units, dtype=np.float64)
        return Rounded(whole.astype(np.int8), units, (squares - allowance) * area, 2 * allowance * area)
