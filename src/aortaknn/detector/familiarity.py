"""How unlike the training films a film is, by the distances to its pixels' neighbours."""

import numpy as np

from aortaknn.detector.detector import Detector
from aortaknn.detector.method import Detection
from aortaknn.film import Film, bounding_window
from aortaknn.metrics.base import inverse_deviation
from aortaknn.neighbors import NeighborIndex

_QUERIES, _REFERENCES = 300, 4000
_NEIGHBOR = 10
_CLEARLY_BELOW = 5  # times lower than the threshold


def strangeness(detector: Detector, film: Film, detection: Detection) -> float:
    """The median distance to a near reference, over that from a reference to another patient's. About 1.

    Every axis counts alike here, since those that tell calcium say little of what else is on the film.
    """
    knn, box = detector.last, bounding_window(film.region)
    background = _evenly(np.flatnonzero(knn.labels == 0), _REFERENCES)
    references, groups = knn.references[background].astype(float), knn.groups[background]
    k = min(_NEIGHBOR, len(groups) - np.unique(groups, return_counts=True)[1].max())
    if k < 1:
        return 1.0
    scaling = inverse_deviation(references)
    index = NeighborIndex(references * scaling, groups)
    usual = index.query(_evenly(references, _QUERIES) * scaling, k, _evenly(groups, _QUERIES))[0][:, -1]

    # Like those references, the pixels are background: heavy calcium is not what makes a film strange.
    probability, region = detection.probability[box], film.region[box]
    clear = region & (probability <= max(detector.threshold / _CLEARLY_BELOW, probability[region].min()))
    rows, columns = np.unravel_index(_evenly(np.flatnonzero(clear), _QUERIES), clear.shape)
    features = detection.features_at(rows + box[0].start, columns + box[1].start)
    distances = index.query(knn.metric.transform(features) * scaling, k)[0][:, -1]
    return float(np.median(distances) / np.median(usual)) if np.median(usual) else 1.0


def _evenly(rows: np.ndarray, most: int) -> np.ndarray:
    return rows[:: len(rows) // most + 1]
