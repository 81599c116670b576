import json
from dataclasses import replace
from functools import reduce

import numpy as np
import pytest

from aortaknn import InputError, load_model
from aortaknn._base.storage import json_array, read_arrays, write_arrays
from aortaknn.detector import model_formats, save_model


def test_a_saved_model_predicts_the_same(model, model_file, film):
    assert np.array_equal(load_model(model_file).predict(film).probability, model.predict(film).probability)


def test_a_later_format_asks_for_an_upgrade(model_file, tmp_path):
    arrays = read_arrays(model_file)
    header = json.loads(str(arrays["header"]))
    write_arrays(tmp_path / "later.npz", {"header": json_array(header | {"format_version": 99})})
    with pytest.raises(InputError, match=r"later\.npz.*version 99.*Upgrade"):
        load_model(tmp_path / "later.npz")


def flip_a_byte(content):
    middle = len(content) // 2
    return content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :]


@pytest.mark.parametrize(
    "damage", [lambda _: b"", lambda _: b"id,image", lambda whole: whole[:-999], flip_a_byte]
)
def test_a_damaged_file_is_named(model_file, tmp_path, damage):
    (tmp_path / "bad.npz").write_bytes(damage(model_file.read_bytes()))
    with pytest.raises(InputError, match=r"bad\.npz is damaged"):
        load_model(tmp_path / "bad.npz")


@pytest.mark.parametrize(
    ("name", "spoil"),
    [
        ("learnt.labels", lambda array: array[1:]),
        ("learnt.second.components", lambda array: array * np.nan),
        ("all.first.references", lambda array: array[:, 1:]),
        ("header", lambda array: np.array([{"a": "pickle"}])),
    ],
)
def test_parts_that_do_not_fit_are_refused(model_file, tmp_path, name, spoil):
    arrays = read_arrays(model_file)
    np.savez(tmp_path / "bad.npz", **arrays | {name: spoil(arrays[name])})
    with pytest.raises(InputError, match="is damaged"):
        load_model(tmp_path / "bad.npz")


@pytest.mark.parametrize(
    ("place", "value"),
    [
        ("detectors.learnt.threshold", 45),
        ("detectors.all.threshold", 0),
        ("detectors.learnt.slope", -1.2),
        ("detectors.learnt.slope", float("nan")),
        ("detectors.learnt.first_neighbors", "many"),
        ("detectors.learnt.aorta", {"gap_mm": 500}),
        ("detectors.learnt.intercept", 1e9),
        ("detectors.all.recipe.scales", [0.5, -1, 2]),
        ("min_deposit_mm2", -1),
        ("category_cutoffs", [6, 2]),
        ("read_options.region_ahead_mm", 0),
        ("read_options.channel", "purple"),
    ],
)
def test_a_value_that_no_fit_gives_is_named(model_file, tmp_path, place, value):
    arrays = read_arrays(model_file)
    header, (*outer, key) = json.loads(str(arrays["header"])), place.split(".")
    reduce(dict.get, outer, header)[key] = value
    write_arrays(tmp_path / "bad.npz", arrays | {"header": json_array(header)})
    with pytest.raises(InputError, match=rf"bad\.npz is damaged: .*{key}"):
        load_model(tmp_path / "bad.npz")


def test_an_earlier_format_that_cannot_be_converted_is_refused(model_file, monkeypatch):
    monkeypatch.setattr(model_formats, "FORMAT_VERSION", model_formats.FORMAT_VERSION + 1)
    with pytest.raises(InputError, match="cannot convert"):
        load_model(model_file)


def test_a_model_keeps_the_aorta_that_it_was_made_with(model, film, tmp_path):
    usual = model.detectors["learnt"]
    further = replace(usual.definitions, aorta=replace(usual.definitions.aorta, gap_mm=20.0))
    other = replace(model, detectors={"learnt": replace(usual, definitions=further)})
    save_model(tmp_path / "model.npz", other)
    probability = load_model(tmp_path / "model.npz").predict(film).probability
    assert np.array_equal(probability, other.predict(film).probability)
    assert not np.array_equal(probability, model.predict(film).probability)
