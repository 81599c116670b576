from functools import partial

import numpy as np
import pytest
from sklearn.datasets import load_wine
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier

from aortaknn import InputError
from aortaknn._base.tables import read_table
from aortaknn.results.figures import style
from aortaknn.results.outputs import Outputs
from aortaknn.studies.hubness.dimensions import POINTS, K, dimension_study
from aortaknn.studies.hubness.protocol import run_trial
from aortaknn.studies.hubness.results import write_comparison

SETTINGS = {"k": 7, "distance": "cosine", "folds": 3, "repeats": 1}


def test_the_tables_of_a_study_agree_with_scikit_learn_and_each_other(tmp_path, monkeypatch):
    monkeypatch.setattr("aortaknn.studies.hubness.figures.save", partial(style.save, formats=()))
    run_trial(tmp_path / "trial.npz", "wine", None, 1, **SETTINGS)
    write_comparison(Outputs(tmp_path), [tmp_path / "trial.npz"], ["007"], "accuracy", "Test", "cosine")
    table = read_table(tmp_path / "hubness/accuracy.csv")
    folds = RepeatedStratifiedKFold(n_splits=3, n_repeats=1, random_state=1)
    peer = cross_val_score(KNeighborsClassifier(7, metric="cosine"), *load_wine(return_X_y=True), cv=folds)
    expected = {"dataset": "007", "vote": "knn", "k": 7, "accuracy": pytest.approx(peer.mean(), abs=1e-6)}
    assert table.iloc[0].to_dict() == expected
    accuracy, wins = table.set_index("vote").accuracy, read_table(tmp_path / "hubness/wins.csv")
    assert len(wins) == len(accuracy) * (len(accuracy) - 1)
    np.testing.assert_array_equal(wins.wins, wins.vote.map(accuracy) > wins.against.map(accuracy))


def test_a_data_set_that_is_too_small_is_named(tmp_path):
    np.savez(tmp_path / "tiny.npz", X=np.eye(6), y=[0, 1] * 3)
    with pytest.raises(InputError, match=r"tiny\.npz: k = 7"):
        run_trial(tmp_path / "trial.npz", "tiny", f"{tmp_path}/tiny.npz", 0, **SETTINGS)


def test_hubness_grows_with_dimension_while_the_totals_stay():
    tables = dimension_study(draws=1)
    skewness = tables["statistics"].set_index("dimensions").skewness
    assert skewness[2] < 0 < skewness[10] < 2 < skewness[100]
    for name, mean in (("occurrences", K), ("cooccurrences", K * (K - 1) / (POINTS - 1))):
        table = tables[name]
        np.testing.assert_allclose((table[name] * table.share).groupby(table.dimensions).sum(), mean)
