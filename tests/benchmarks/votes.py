"""Time and peak memory of ANHBNN: fitting, and predicting 2,000 points, on two classes in 52 dimensions."""

import argparse

import numpy as np
from cohort import peak_mb, timed

from aortaknn import AdaptiveKNNClassifier

COLUMNS, QUERIES = 52, 2000


def two_classes(count, random):
    labels = random.integers(2, size=count)
    return random.standard_normal((count, COLUMNS)) + 0.3 * labels[:, None], labels


def fit_and_predict(points, labels, queries, k):
    classifier = AdaptiveKNNClassifier(n_neighbors=k, metric="euclidean", vote="anhbnn")
    return classifier.fit(points, labels).predict(queries)


def main():
    argparse.ArgumentParser(description=__doc__).parse_args()
    random = np.random.default_rng(0)
    queries = two_classes(QUERIES, random)[0]
    fit_and_predict(*two_classes(10_000, random), queries, 10)  # compile
    print("| Training points | k | Seconds | Peak MB |")
    for count, k in ((10_000, 10), (65_000, 50)):  # the smaller first, since a peak never falls
        seconds = timed(fit_and_predict, *two_classes(count, random), queries, k)[0]
        print(f"| {count:,} | {k} | {seconds:.2f} | {peak_mb():.0f} |", flush=True)


if __name__ == "__main__":
    main()
