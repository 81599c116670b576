"""The detector's ablation: AUC and average precision over the band, with patients held out.

A row that trains on n patients takes the n who follow the held-out one in the sheet.
"""

from collections import defaultdict
from dataclasses import replace

import numpy as np
from cohort import DEFAULTS, band, films_and_examples, parser, pooled
from scipy.special import expit

from aortaknn import load_model
from aortaknn.detector import Recipe
from aortaknn.detector.adapting import prepare
from aortaknn.detector.features.learnt import network_log_odds
from aortaknn.detector.features.strip import interpolate, straighten
from aortaknn.detector.training import fit_detector

DEFAULT = Recipe(**DEFAULTS["detector"], scales=DEFAULTS["scales"], scale_unit="mm")
TRAINED = {  # name → (recipe, how many patients it trains on; None is all the others)
    "`anatomical`": (replace(DEFAULT, feature_set="anatomical"), None),
    "`learnt`, two patients": (DEFAULT, 2),
    "`learnt`, no second pass": (replace(DEFAULT, second_pass=False), None),
    "`learnt`": (DEFAULT, None),
}


def by_the_network(film):
    strip = straighten(film)
    return expit(
        interpolate(network_log_odds(strip), strip.cells(*film.frame.to_frame(*np.nonzero(band(film)))))
    )


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--seed", type=int, default=0)
    arguments.add_argument("--model", help="a stored model, as one more row")
    arguments.add_argument("--rows", nargs="+", default=TRAINED, choices=TRAINED, help="those to train")
    options = arguments.parse_args()
    films, examples = films_and_examples(options.samples, options.seed)
    examples, patients = list(map(prepare, examples)), list(dict.fromkeys(one.patient for one in examples))
    ready = {"bundled": load_model()} | ({options.model: load_model(options.model)} if options.model else {})

    maps = defaultdict(list)
    for place, patient in enumerate(patients):
        detectors = {name: model.detectors[model.asked_for] for name, model in ready.items()}
        for name in options.rows:
            recipe, count = TRAINED[name]
            others = (patients[place + 1 :] + patients[:place])[:count]
            detectors[name] = fit_detector(
                [one for one in examples if one.patient in others], recipe, options.seed
            )
        for film in (film for film, own in zip(films, examples, strict=True) if own.patient == patient):
            maps["the network's own output"].append((film, by_the_network(film)))
            for name, detector in detectors.items():
                maps[name].append((film, detector.detect(film).probability[band(film)]))
    print("| Detector | AUC | Average precision |")
    for name, found in maps.items():
        print("| {} | {:.3f} | {:.3f} |".format(name, *pooled(found)))


if __name__ == "__main__":
    main()
