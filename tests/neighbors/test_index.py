import os
import pickle
import subprocess
import sys
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numba import njit
from scipy import sparse
from scipy.spatial.distance import cdist

from aortaknn import InputError, NeighborIndex
from aortaknn.neighbors import pruned
from aortaknn.neighbors.blocked import BlockedSearch
from aortaknn.neighbors.codings import Bytes
from aortaknn.neighbors.vectors import cpu_has


def brute_force(points, queries, k, barred=None):
    distances = np.sqrt(cdist(queries, points, "sqeuclidean"))
    if barred is not None:
        distances[barred] = np.inf
    indices = np.argsort(distances, axis=1, kind="stable")[:, :k]
    return np.take_along_axis(distances, indices, axis=1), indices


def assert_same(found, expected):
    np.testing.assert_array_equal(found[1], expected[1])
    np.testing.assert_allclose(found[0], expected[0], rtol=1e-12)


SHAPES = {
    "gaussian": lambda x, random: x,
    "ties": lambda x, random: np.round(x),
    "duplicates": lambda x, random: x[random.integers(0, max(1, len(x) // 8), len(x))],
    "all equal": lambda x, random: 0 * x + 3,
    "constant columns": lambda x, random: np.where(np.arange(x.shape[1]) % 2, 7.0, x),
    "large offset": lambda x, random: x + 1e9,
    "far tight clusters": lambda x, random: 1e-4 * x + 1e4 * random.integers(0, 3, (len(x), 1)),
    "heavy tails": lambda x, random: x * np.exp(4 * random.standard_normal((len(x), 1))),
    "decaying spectrum": lambda x, random: x * 0.7 ** np.arange(x.shape[1]),
    "tiny": lambda x, random: x * 1e-60,
    "huge": lambda x, random: x * 1e60,
    "one outlier": lambda x, random: x * np.where(np.arange(len(x)) == 0, 1e25, 1)[:, None],
}


@pytest.mark.parametrize("shape", SHAPES)
@settings(max_examples=12)
@given(
    count=st.sampled_from([1, 2, 63, 64, 65, 300, 900]),
    width=st.sampled_from([1, 2, 7, 16, 52, 300]),
    k=st.sampled_from([1, 5, 51, 10_000]),
    seed=st.integers(0, 1000),
)
def test_both_searches_agree_with_brute_force(shape, count, width, k, seed):
    random = np.random.default_rng(seed)
    both = SHAPES[shape](random.standard_normal((count + 140, width)), random)
    points, queries, k = both[:count], both[count:], min(k, count)
    expected = brute_force(points, queries, k)
    assert_same(NeighborIndex(points).query(queries, k), expected)
    with patch.object(pruned, "_PAIRED_MARGIN", -1):  # int16 where it would not be chosen is exact too
        assert_same(NeighborIndex(points).query(queries, k), expected)
    with patch.multiple(pruned, _BYTES_SAVING=-np.inf, _BYTES_SPREAD=-1):  # and bytes
        assert_same(NeighborIndex(points).query(queries, k), expected)
    none = np.full(len(queries), -1)
    squared, indices = BlockedSearch(points, np.zeros(count, int)).query(queries, k, none, none)
    assert_same((np.sqrt(squared), indices), expected)


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_matrix])
def test_a_query_skips_its_own_group_or_row(storage):
    random = np.random.default_rng(1)
    points = np.round(random.standard_normal((700, 6)))
    groups = random.choice(["a", "b", "c"], len(points))
    index = NeighborIndex(storage(points), groups)
    assert_same(index.query_self(9), brute_force(points, points, 9, groups[:, None] == groups))
    asked = np.array(["a", "stranger"] * 10)
    assert_same(
        index.query(points[:20], 9, asked), brute_force(points, points[:20], 9, asked[:, None] == groups)
    )
    own_row = np.eye(len(points), dtype=bool)
    assert_same(NeighborIndex(storage(points)).query_self(9), brute_force(points, points, 9, own_row))


@pytest.mark.parametrize("width", [43, 64])
def test_whitened_points_are_coded_as_bytes_and_found_exactly(width):
    random = np.random.default_rng(width)
    points = random.standard_normal((3000, width)) * np.exp(0.3 * random.standard_normal((3000, 1)))
    groups = random.integers(0, 4, len(points))
    index = NeighborIndex(points, groups)
    found = index.query(points[:1100], 30, groups[:1100])
    assert isinstance(index._pruned._coding, Bytes) == cpu_has("avx512vnni")
    assert_same(found, brute_force(points, points[:1100], 30, groups[:1100, None] == groups))


@given(
    width=st.sampled_from([12, 44, 256]), nearness=st.sampled_from([0, 0.01, 1]), seed=st.integers(0, 1000)
)
def test_bytes_bound_a_distance_from_both_sides(width, nearness, seed):
    """Coordinates lie nearly halfway between two bytes, where rounding moves a point the most."""
    random = np.random.default_rng(seed)
    whole = random.integers(-60, 60, (50, width))
    whole[:, 0] = 127
    apart = np.rint(nearness * random.integers(-60, 60, whole.shape))
    nudge = random.choice([-0.49, 0.49]) * np.sign(apart)
    pair = [(whole - nudge).astype(np.float32), (whole + apart + nudge).astype(np.float32)]
    pair[0][:, 0] = pair[1][:, 0] = 127
    coding = Bytes(width)
    q, x = coding.queries(pair[0], None), coding.points(pair[1], None)
    products = x.words[:, 0] + (q.words.view(np.uint8).astype(int) * x.words[:, 1:].view(np.int8)).sum(axis=1)
    bound = q.bases + x.bases - 2 * products * q.units * x.units
    squared, growth = np.square(np.subtract(*pair, dtype=float)).sum(axis=1), np.sqrt(coding.growth)
    assert (bound <= growth * squared).all() and (squared <= growth * (bound + q.gaps + x.gaps)).all()


def test_wide_data_long_lists_and_distant_queries():
    random = np.random.default_rng(2)
    wide = random.poisson(0.2, (400, 3000)).astype(float)
    assert_same(NeighborIndex(wide).query(wide[:50], 10), brute_force(wide, wide[:50], 10))
    many = np.round(random.standard_normal((1500, 3)))
    assert_same(NeighborIndex(many).query(many[:9], 1500), brute_force(many, many[:9], 1500))
    assert_same(
        NeighborIndex(many * 1e-30).query(many[:9] + 0.5, 3), brute_force(many * 1e-30, many[:9] + 0.5, 3)
    )
    assert NeighborIndex(many).query(np.empty((0, 3)), 4)[1].shape == (0, 4)


def test_the_thread_count_changes_nothing(monkeypatch):
    points = np.random.default_rng(3).standard_normal((4000, 20))
    results = []
    for threads in "13":
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        results.append(NeighborIndex(points).query_self(11))
    np.testing.assert_array_equal(*results)


def test_the_index_keeps_its_own_copy():
    points = np.arange(10.0)[:, None]
    index = NeighborIndex(points)
    points[:] = 0
    assert index.query([[8.9]], 1)[1] == 9


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda x: NeighborIndex(x * np.nan), "NaN"),
        (lambda x: NeighborIndex(x).query(x * np.nan, 1), "NaN"),
        (lambda x: NeighborIndex(x).query(x + np.inf, 1), "infinity"),
        (lambda x: NeighborIndex(x).query(x, 7), "k = 7"),
        (lambda x: NeighborIndex(x).query(x, 0), "at least 1"),
        (lambda x: NeighborIndex(x).query_self(6), "the 5 points"),
        (lambda x: NeighborIndex(x, [0, 0, 0, 0, 1, 1]).query_self(3), "the 2 points"),
        (lambda x: NeighborIndex(x).query(x[:, :1], 1), "columns"),
        (lambda x: NeighborIndex(x).query(x, 1, np.zeros(6)), "built with groups"),
        (lambda x: NeighborIndex(x[0]), "2-D"),
    ],
)
def test_bad_input_is_refused(ask, message):
    with pytest.raises(InputError, match=message):
        ask(np.ones((6, 2)))


@pytest.mark.parametrize(("cpu", "features"), [("generic", ""), ("haswell", "+avx,+avx2,+fma")])
@pytest.mark.slow
def test_it_is_exact_on_a_plainer_cpu_with_no_cache_folder(tmp_path, cpu, features):
    """The generic target has no AVX, as on Arm; and the only cache location allowed cannot be made.

    The index comes in a pickle, after a search on this processor.
    """
    if features and not cpu_has("avx2"):
        pytest.skip("this processor cannot run AVX2")
    (tmp_path / "file").touch()
    environment = {
        "NUMBA_CPU_NAME": cpu,
        "NUMBA_CPU_FEATURES": features,
        "NUMBA_CACHE_DIR": str(tmp_path / "file" / "cache"),
        "NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator",
    }
    points = np.random.default_rng(0).standard_normal((500, 30)) * 0.9 ** np.arange(30)
    index = NeighborIndex(points)
    assert_same(index.query(points, 9), expected := brute_force(points, points, 9))
    program = (
        "import pickle, sys; from aortaknn.neighbors.scan import scan\n"
        "index, points, expected = pickle.load(sys.stdin.buffer)\n"
        "assert (index.query(points, 9)[1] == expected).all()\n"
        "assert scan.signatures and scan.stats.cache_path is None"
    )
    sent = pickle.dumps((index, points, expected[1]))
    subprocess.run([sys.executable, "-c", program], input=sent, env=os.environ | environment, check=True)


@pytest.mark.parametrize("fault", ["import", "compilation"])
def test_without_the_fast_search_it_warns_once_and_stays_exact(monkeypatch, fault):
    monkeypatch.setattr(NeighborIndex, "_pruned_works", True)  # restored afterwards
    if fault == "import":
        monkeypatch.setitem(sys.modules, pruned.__name__, None)
    else:
        monkeypatch.setattr(pruned, "scan", njit(lambda *arguments: object()))
    points = np.random.default_rng(4).standard_normal((200, 5))
    with pytest.warns(RuntimeWarning, match="fast neighbour search cannot be compiled") as warned:
        for _ in range(2):
            assert_same(NeighborIndex(points).query(points, 3), brute_force(points, points, 3))
    assert len(warned) == 1
