"""Exact search against faiss's flat index: one film's whole region among the other films' points.

Building the index is included, and each time is the best of three. faiss's `IndexFlatL2` gets the right BLAS
kernel for the processor, and its fastest block size, result collector and way of threading.
"""

import os
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

# faiss bundles an OpenBLAS that misreads newer processors, and is then up to three times slower.
if Path("/proc/cpuinfo").exists() and "avx2" in (flags := Path("/proc/cpuinfo").read_text()):
    os.environ.setdefault("OPENBLAS_CORETYPE", "SkylakeX" if "avx512f" in flags else "Haswell")

import faiss
import numpy as np
from cohort import DEFAULTS, films_and_examples, parser, timed

from aortaknn import NeighborIndex
from aortaknn.detector.features.examples import pooled_labels
from aortaknn.detector.features.scale_space import scale_space
from aortaknn.metrics import METRICS, fit_metric

K = 51
REPEATS = 3
# (queries, points) in a block; its default is first.
FAISS_BLOCKS = [(4096, 1024), (1024, 1024), (256, 1024), (256, 4096), (64, 4096), (512, 256), (128, 512)]


def ours(points, queries):
    return NeighborIndex(points).query(queries, K)[1]


def theirs(points, queries, threads, blocks, callers, reservoir):
    """Several callers, each with its share of the queries and threads, can beat faiss's own threading."""
    faiss.cvar.distance_compute_blas_query_bs, faiss.cvar.distance_compute_blas_database_bs = blocks
    faiss.cvar.distance_compute_min_k_reservoir = K if reservoir else K + 1  # otherwise a heap
    faiss.cvar.distance_compute_blas_threshold = 0  # or the short trial runs would take a slower path
    index = faiss.IndexFlatL2(points.shape[1])
    index.add(points)

    def search(share):
        faiss.omp_set_num_threads(threads // callers)
        return index.search(share, K)[1]

    with ThreadPoolExecutor(callers) as pool:
        return np.concatenate(list(pool.map(search, np.array_split(queries, callers))))


def race(name, points, queries, threads):
    os.environ["OMP_NUM_THREADS"] = str(threads)
    points, queries = (np.ascontiguousarray(values, dtype=np.float32) for values in (points, queries))
    setting = min(
        product(FAISS_BLOCKS, {1, threads}, (False, True)),
        key=lambda setting: timed(theirs, points, queries[:8192], threads, *setting)[0],
    )
    their_seconds, their_lists = timed(theirs, points, queries, threads, *setting, repeats=REPEATS)
    our_seconds, our_lists = timed(ours, points, queries, repeats=REPEATS)
    shared = (our_lists[::50, :, None] == their_lists[::50, None]).any(axis=2).mean()
    ratio = their_seconds / our_seconds
    print(
        f"| {name} ({points.shape[1]}) | {threads} | {their_seconds:.2f} | {our_seconds:.2f} | {ratio:.1f} "
        f"| {shared:.4f} | {setting} |",
        flush=True,
    )
    return ratio


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--film", type=int, default=0, help="which film gives the queries, from 0")
    arguments.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    options = arguments.parse_args()
    films, examples = films_and_examples(options.samples)
    film, scales = films[options.film], DEFAULTS["scales"]
    del examples[options.film]
    points = np.concatenate([one.features("all", scales) for one in examples])
    queries = scale_space(film, scales, "mm").in_tile(*np.nonzero(film.region))
    training = points, *pooled_labels(examples, K)
    metrics = {name: fit_metric(name, *training, scales=scales, k=DEFAULTS["neighbors"]) for name in METRICS}
    for metric in metrics.values():  # compile
        ours(metric.transform(points), metric.transform(queries[:100]))

    print(f"{len(queries):,} queries of {film.id} among {len(points):,} points, k = {K}, building included")
    print(
        "| Data (dimensions) | Threads | faiss, s | ours, s | Ratio | Neighbours shared | faiss's setting |"
    )
    noise = np.random.default_rng(0).standard_normal
    for threads in options.threads:
        ratios = [
            race(name, m.transform(points), m.transform(queries), threads) for name, m in metrics.items()
        ]
        print(f"| geometric mean | {threads} | | | {np.exp(np.log(ratios).mean()):.1f} | | |")
        race("Gaussian noise", noise(points.shape), noise((30_000, points.shape[1])), threads)
        race("wide Gaussian noise", noise((10_000, 2_000)), noise((4_096, 2_000)), threads)


if __name__ == "__main__":
    main()
