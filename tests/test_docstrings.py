"""The manual sends its reader to `help`, so what it names must document every parameter."""

import inspect
import re
from pkgutil import resolve_name

import pytest

from aortaknn.metrics import METRICS
from aortaknn.votes import VOTES

NAMED = {
    "aortaknn": """
        analyse evaluate find_spine load_model predict read_radiograph read_readings
        NeighborIndex NeighborIndex.query NeighborIndex.query_self
        AdaptiveKNNClassifier AdaptiveKNNClassifier.fit AdaptiveKNNClassifier.kneighbors
        AdaptiveKNNClassifier.predict AdaptiveKNNClassifier.predict_proba AdaptiveKNNClassifier.log_odds
        MetricTransformer MetricTransformer.fit MetricTransformer.transform""",
    "aortaknn.detector": "Model.predict save_model",
    "aortaknn.detector.features.sets": "FeatureSet",
    "aortaknn.simulate": "insert_calcium simulate_film",
    "aortaknn.hubness": """
        CosineIndex CosineIndex.query CosineIndex.query_self
        ReducedIndex ReducedIndex.query ReducedIndex.query_self
        hubness_statistics k_occurrences class_occurrences find_hubs point_types
        cooccurrence cooccurrence_matrix""",
    "aortaknn.io": "load_film read_sheet",
    "aortaknn.io.annotations": "read_annotation",
    "aortaknn.io.landmarks": "read_landmarks",
    "aortaknn.scoring": "score_film score_grid fit_wall_line",
    "aortaknn.studies.hubness.datasets": "read_dataset",
    "aortaknn.votes": "fit_vote fit_votes Training Vote Vote.predict_proba Vote.log_scores Vote.log_odds",
    "aortaknn.votes.base": "SumVote ProductVote",
}
NAMES = [f"{module}:{name}" for module, names in NAMED.items() for name in names.split()]
NAMES += [f"{one.__module__}:{one.__name__}" for one in (*METRICS.values(), *VOTES.values())]


@pytest.mark.parametrize("name", NAMES)
def test_the_docstring_lists_exactly_the_parameters(name):
    named = resolve_name(name)
    section = inspect.getdoc(named).partition("Parameters\n----------\n")[2].partition("\n\n")[0]
    entries = re.findall(r"^\**(\w[\w, ]*?)(?: :|$)", section, re.MULTILINE)
    documented = {parameter for entry in entries for parameter in entry.split(", ")}
    assert documented == set(inspect.signature(named).parameters) - {"self"}
