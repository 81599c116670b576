"""The detector's ablation, and how it bears wrong landmarks: one patient left out, over all region pixels."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
from cohort import DEFAULTS, films_and_examples, parser

from aortaknn import NeighborIndex
from aortaknn.detector import Recipe
from aortaknn.detector.training import fit_detector
from aortaknn.evaluation.roc import map_histogram, ranking

DEFAULT = Recipe(**DEFAULTS["detector"], scales=DEFAULTS["scales"], scale_unit="mm")
RECIPES = {
    "`all`, optimized": replace(DEFAULT, feature_set="all", second_pass=False),
    "`anatomical`, normalized": replace(DEFAULT, metric="normalized", second_pass=False),
    "`anatomical`, optimized": replace(DEFAULT, second_pass=False),
    "default, `hiknn` vote": replace(DEFAULT, vote="hiknn"),
    "default": DEFAULT,
}


def by_position(film, training):
    """kNN on the millimetres along and ahead of the spine. It never sees a pixel's value."""
    places = np.vstack([np.column_stack(other.frame.to_frame(*one.pixels.T)) for other, one in training])
    labels, weights = (
        np.concatenate([getattr(one, key) for _, one in training]) for key in ("labels", "weights")
    )
    scaling = 1 / places.std(axis=0)
    queries = np.column_stack(film.frame.to_frame(*np.nonzero(film.region)))
    nearest = NeighborIndex(places * scaling).query(queries * scaling, DEFAULT.neighbors)[1]
    return (weights * labels)[nearest].sum(axis=1) / weights[nearest].sum(axis=1)


def jittered(film, random):
    """2 mm is the standard deviation of each coordinate."""
    return replace(
        film, landmarks=film.landmarks + random.normal(0, 2, film.landmarks.shape) / film.spacing_mm[::-1]
    )


def moved_backward(film):
    along, ahead = film.frame.to_frame(film.landmarks[..., 1], film.landmarks[..., 0])
    return replace(film, landmarks=np.stack(film.frame.to_image(along, ahead - 5)[::-1], axis=-1))


def held_out_maps(film, training, seed, random):
    yield "position alone", by_position(film, training)
    for name, recipe in RECIPES.items():
        detector = fit_detector([examples for _, examples in training], recipe, seed)
        yield name, detector.detect(film).probability[film.region]
    yield (
        "default, landmarks jittered by 2 mm",
        detector.detect(jittered(film, random)).probability[film.region],
    )
    yield "default, landmarks 5 mm backward", detector.detect(moved_backward(film)).probability[film.region]


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--seed", type=int, default=0)
    options = arguments.parse_args()
    cohort = list(zip(*films_and_examples(options.samples, options.seed), strict=True))
    histograms, random = defaultdict(list), np.random.default_rng(options.seed)
    for film, own in cohort:
        training = [pair for pair in cohort if pair[1].patient != own.patient]
        for name, probability in held_out_maps(film, training, options.seed, random):
            histograms[name].append(map_histogram(probability, film.mask[film.region]))
    print("| Detector | AUC | Average precision |")
    for name, films in histograms.items():
        found = ranking(films)
        print(f"| {name} | {found.auc[0]:.3f} | {found.average_precision[0]:.3f} |")


if __name__ == "__main__":
    main()
