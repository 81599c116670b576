"""ANHBNN's inner loops. Pair counts are never stored: each query gets its own k × k block of them.

`listers[starts[i·C + c] : starts[i·C + c + 1]]` are the points of class c whose list holds point i,
itself included. That run is M_c(i) long, and two runs share J_c(i, j) entries.
"""

import numpy as np

from aortaknn._base.runtime import compiled
from aortaknn.votes.nhbnn import EPSILON

_WORD = 64
_BYTE_MAX = 255
_ONES = np.uint64(0x0101010101010101)  # a 1 in each byte
_u = np.uint64  # an unsigned index spares Numba's test for a negative one


@compiled()
def invert_lists(
    lists: np.ndarray, labels: np.ndarray, classes: int, cursors: np.ndarray, listers: np.ndarray
) -> None:
    """Fill `listers` by a counting sort. `cursors` begins as `starts`."""
    count, k = lists.shape
    for lister in range(count):
        for place in range(k + 1):
            run = _u((lists[lister, place] if place < k else lister) * classes + labels[lister])
            listers[_u(cursors[run])] = lister
            cursors[run] += 1


@compiled()
def _count_shared(
    begins: np.ndarray,
    lengths: np.ndarray,
    size: int,
    listers: np.ndarray,
    marks: np.ndarray,
    seen: np.ndarray,
    words: np.ndarray,
    tallies: np.ndarray,
    shared: np.ndarray,
) -> None:
    """shared[t, i], i < t: how many entries runs t and i have in common. `marks` is 0 before and after.

    A bit of marks[p] says that run i holds p. Summing the marks along run t, bit by bit, gives a whole
    row in time that does not grow with the overlap. The 64 sums are the bytes of eight `words`, and
    run i's bit is placed so that its sum is `tallies[i]`, byte i of those words.
    """
    for first in range(0, size, _WORD):
        marked = 0
        for t in range(first, size):
            place, width = t - first, min(t - first, _WORD)
            bit = _u(1) << _u(place % 8 * 8 + place // 8) if place < _WORD else _u(0)
            marked += lengths[t]
            for i in range(width):
                shared[t, _u(first + i)] = 0
            for done in range(0, lengths[t], _BYTE_MAX):
                chunk, begin = min(_BYTE_MAX, lengths[t] - done), begins[t] + done
                for entry in range(chunk):
                    lister = listers[_u(begin + entry)]
                    mark = seen[entry] = marks[lister]
                    marks[lister] = mark | bit
                s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = _u(0)  # separate names stay in vector registers
                for entry in range(chunk):
                    mark = seen[entry]
                    s0, s1 = s0 + (mark & _ONES), s1 + (mark >> _u(1) & _ONES)
                    s2, s3 = s2 + (mark >> _u(2) & _ONES), s3 + (mark >> _u(3) & _ONES)
                    s4, s5 = s4 + (mark >> _u(4) & _ONES), s5 + (mark >> _u(5) & _ONES)
                    s6, s7 = s6 + (mark >> _u(6) & _ONES), s7 + (mark >> _u(7) & _ONES)
                words[0], words[1], words[2], words[3] = s0, s1, s2, s3
                words[4], words[5], words[6], words[7] = s4, s5, s6, s7
                for i in range(width):
                    shared[t, _u(first + i)] += tallies[i]
        if marked > len(marks) // 8:  # long runs, as of hubs: one sweep is cheaper than retracing them
            for lister in range(len(marks)):
                marks[lister] = 0
        else:
            for t in range(first, min(size, first + _WORD)):
                for entry in range(lengths[t]):
                    marks[listers[_u(begins[t] + entry)]] = 0


@compiled(fastmath={"reassoc"})  # so that sums over parents can use vector registers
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
    marks, seen, words = np.empty(count, np.uint64), np.empty(_BYTE_MAX, np.uint64), np.empty(8, np.uint64)
    tallies = words.view(np.uint8)
    shared, information = np.empty((classes, k, k), np.int32), np.empty((k, k), np.float64)
    margins, weights, rates = np.empty(k, np.float64), np.empty(k, np.float64), np.empty(k, np.float64)
    extras, numerators, denominators = (
        np.empty(k, np.float64),
        np.empty(k, np.float64),
        np.empty(k, np.float64),
    )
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
            _count_shared(begins, lengths[c], size, listers, marks, seen, words, tallies, shared[c])
            for t in range(size):
                x = lengths[c, t]
                for i in range(t if x else 0):
                    z, w = lengths[c, i], shared[c, t, i]
                    listed = x_log_x[_u(w)] + x_log_x[_u(x - w)] + x_log_x[_u(z - w)]
                    neither = x_log_x[_u(members - x - z + w)]
                    information[t, i] += listed + (neither - margins[t] - margins[i])
        for t in range(size):
            for i in range(t):
                information[t, i] = max(information[t, i], 0.0) * (1 / count) + EPSILON

        # F_c(t) = Σ W·R / Σ W. Each pair is met once, and serves as both (t, i) and (i, t).
        for c in range(classes):
            for t in range(size):
                weight, pseudocount = parent_weights[points[t], c], pseudocounts[points[t], c]
                rate = weight / (lengths[c, t] + strength)
                weighted = total = 0.0
                for i in range(t):
                    mutual, together = information[t, i], np.float64(shared[c, t, i])
                    weighted += mutual * rates[i] * (together + pseudocount)
                    total += mutual * weights[i]
                    numerators[i] += mutual * rate * (together + extras[i])
                    denominators[i] += mutual * weight
                weights[t], rates[t], extras[t] = weight, rate, pseudocount
                numerators[t], denominators[t] = weighted, total
            for t in range(size):
                if denominators[t] > 0:
                    logs[query, c] += np.log(numerators[t] / denominators[t])
                elif backs_off:
                    logs[query, c] += np.log(extras[t] / strength)
                else:
                    zeros[query, c] += 1
