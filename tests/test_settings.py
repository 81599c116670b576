import re
from pathlib import Path

import pytest

from aortaknn import InputError
from aortaknn.pipeline.configuring import configured
from aortaknn.settings import pipeline_root, read_config, stated


def test_config_yaml_shows_every_setting_at_its_default():
    shown = read_config(pipeline_root() / "config.yaml")
    assert configured(shown) == configured({}) == shown


@pytest.mark.parametrize(
    ("key", "typed", "meant"),
    [
        ("scales", ["4", "1", "2"], [1, 2, 4]),
        ("scales", "1, 2", [1, 2]),
        ("scales", 2, [2]),
        ("votes", "anhbnn", ["anhbnn"]),
        ("metrics", ["optimized", "euclidean"], ["euclidean", "optimized"]),
        ("outdir", 2024, "2024"),
        ("outdir", "~/results", str(Path.home() / "results")),
        ("folds", "5", 5),
        ("samples", "null", None),
    ],
)
def test_values_from_the_command_line_are_coerced(key, typed, meant):
    assert configured({key: typed})[key] == meant


def test_a_partial_detector_keeps_the_other_defaults():
    detector = configured({"detector": {"neighbors": "31", "second_pass": "False"}})["detector"]
    assert detector == configured({})["detector"] | {"neighbors": 31, "second_pass": False}


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"neighbours": 5}, "'neighbours'.*'neighbors'"),
        ({"detector": {"metrc": "euclidean"}}, "'metrc'.*'metric'"),
        ({"metrics": ["optimised"]}, "'metrics'.*'optimized'"),
        ({"neighbors": 2.5}, "'neighbors'"),
        ({"folds": 1}, "'folds'.*at least 2"),
        ({"scales": [1, "nan"]}, "'scales'"),
        ({"scales": []}, "'scales'"),
        ({"detector": {"metric": "theoretical"}}, "'detector'.*learnt"),
        ({"outdir": "a{b}"}, "'outdir'"),
        ({"outdir": __file__}, "'outdir'.*is a file"),
    ],
)
def test_a_mistake_names_its_key(given, words):
    with pytest.raises(InputError, match=re.compile(words, re.DOTALL)):
        configured(given)


def test_a_setting_counts_as_given_even_at_the_models_usual_value(tmp_path):
    assert stated(configured({})) == {}
    assert stated(configured({"region_ahead_mm": "34", "category_cutoffs": "null"})) == {
        "region_ahead_mm": 34
    }
    (tmp_path / "few.yaml").write_text("model: bundled\nregion_ahead_mm: 34\nmin_deposit_mm2: 1")
    assert stated(configured({}, [tmp_path / "few.yaml"])) == {"region_ahead_mm": 34, "min_deposit_mm2": 1}
    with pytest.raises(InputError, match=r"'config_format'.*Upgrade"):
        configured({"config_format": 3})
