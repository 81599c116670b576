"""ANHBNN's inner loops. Pair counts are never stored: each query gets its own k × k block of them.

`listers[starts[i·C + c] : starts[i·C + c + 1]]` are the points of class c whose list holds point i,
itself included. That run is M_c(i) long, and two runs share J_c(i, j) entries.
"""

import numpy as np

from aortaknn.runtime import compiled
from aortaknn.votes.nhbnn import EPSILON

_WORD = 64
_BYTE_MAX = 255
_LOW_BIT_OF_EACH_BYTE = np.uint64(0x0101010101010101)
_index = np.uint64  # an unsigned index spares Numba's test for a negative one


@compiled()
def invert_lists(
    lists: np.ndarray, labels: np.ndarray, classes: int, cursors: np.ndarray, listers: np.ndarray
) -> None:
    """Fill `listers` by a counting sort. `cursors` begins as `starts`."""
    count, k = lists.shape
    for lister in range(count):
        for place in range(k + 1):
            run = _index((lists[lister, place] if place < k else lister) * classes + labels[lister])
            listers[_index(cursors[run])] = lister
            cursors[run] += 1


@compiled()
def _count_shared(
    begins: np.ndarray,
    lengths: np.ndarray,
    size: int,
    listers: np.ndarray,
    marks: np.ndarray,
    seen: np.ndarray,
    shared: np.ndarray,
) -> None:
    """shared[t, i], i < t: how many entries runs t and i have in common. `marks` is 0 before and after.

    Bit i of marks[p] says that run i holds p. Summing the marks along run t, bit by bit, gives a whole
    row in time that does not grow with the overlap. Eight bits are summed at once, in a word's bytes.
    """
    for first in range(0, size, _WORD):
        for t in range(first, size):
            bit = np.uint64(1) << np.uint64(t - first) if t < first + _WORD else np.uint64(0)
            for i in range(first, first + _WORD):
                shared[t, _index(i)] = 0
            for done in range(0, lengths[t], _BYTE_MAX):
                chunk, begin = min(_BYTE_MAX, lengths[t] - done), begins[t] + done
                for entry in range(chunk):
                    lister = listers[_index(begin + entry)]
                    seen[entry] = marks[lister]
                    marks[lister] |= bit
                for shift in range(8):
                    sums = np.uint64(0)
                    for entry in range(chunk):
                        sums += (seen[entry] >> np.uint64(shift)) & _LOW_BIT_OF_EACH_BYTE
                    for byte in range(8):
                        shared[t, _index(first + 8 * byte + shift)] += np.uint8(sums >> np.uint64(8 * byte))
        for t in range(first, min(size, first + _WORD)):
            for entry in range(lengths[t]):
                marks[listers[_index(begins[t] + entry)]] = 0


@compiled()
def add_hidden_parent_factors(
    lists: np.ndarray,
    regular: np.ndarray,
    starts: np.ndarray,
    listers: np.ndarray,
    class_sizes: np.ndarray,
    x_log_x: np.ndarray,
    parent_weights: np.ndarray,
    pseudocounts: np.ndarray,
    strength: float,
    backs_off: bool,
    logs: np.ndarray,
    zeros: np.ndarray,
) -> None:
    """Add ln F_c(t) of each query's regular neighbours to `logs`, or count it in `zeros` if F is 0."""
    k, (count, classes) = lists.shape[1], parent_weights.shape
    points, begins, lengths = np.empty(k, np.int64), np.empty(k, np.int64), np.empty((classes, k), np.int64)
    marks, seen = np.empty(count, np.uint64), np.empty(_BYTE_MAX, np.uint64)
    shared, information = np.empty((classes, k, k + _WORD), np.int64), np.empty((k, k), np.float64)
    margins, weights, rates = np.empty(k, np.float64), np.empty(k, np.float64), np.empty(k, np.float64)
    for lister in range(count):
        marks[lister] = 0
    for query in range(len(lists)):
        size = 0
        for place in range(k):
            points[size] = lists[query, place]
            size += regular[query, place]
        for t in range(size):
            for i in range(t):
                information[t, i] = 0.0

        # n·MI = Σ_c [Σ f(cell) − Σ f(row or column total) + f(n_c)], with f(x) = x·log x.
        for c in range(classes):
            members = class_sizes[c]
            for t in range(size):
                run = points[t] * classes + c
                begins[t], x = starts[run], starts[run + 1] - starts[run]
                lengths[c, t] = x
                margins[t] = x_log_x[x] + x_log_x[members - x] - x_log_x[members] / 2
            _count_shared(begins, lengths[c], size, listers, marks, seen, shared[c])
            for t in range(size):
                x = lengths[c, t]
                for i in range(t if x else 0):
                    z, w = lengths[c, i], shared[c, t, i]
                    listed = x_log_x[_index(w)] + x_log_x[_index(x - w)] + x_log_x[_index(z - w)]
                    neither = x_log_x[_index(members - x - z + w)]
                    information[t, i] += listed + (neither - margins[t] - margins[i])
        for t in range(size):
            for i in range(t):
                information[t, i] = max(information[t, i], 0.0) * (1 / count) + EPSILON

        for c in range(classes):
            for i in range(size):
                weights[i] = parent_weights[points[i], c]
                rates[i] = weights[i] / (lengths[c, i] + strength)
            for t in range(size):
                pseudocount = pseudocounts[points[t], c]
                weighted = total = 0.0
                for i in range(t):
                    weighted += information[t, i] * rates[i] * (shared[c, t, i] + pseudocount)
                    total += information[t, i] * weights[i]
                for later in range(t + 1, size):
                    j = _index(later)
                    weighted += information[j, t] * rates[j] * (shared[c, j, t] + pseudocount)
                    total += information[j, t] * weights[j]
                if total > 0:
                    logs[query, c] += np.log(weighted / total)
                elif backs_off:
                    logs[query, c] += np.log(pseudocount / strength)
                else:
                    zeros[query, c] += 1
