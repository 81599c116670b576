import pytest

from aortaknn.cli import main


@pytest.mark.parametrize(
    ("word", "advice"),
    [("scores", "Put targets before --config"), ("detector.vote=hiknn", '"detector={vote: hiknn}"')],
)
def test_a_slip_after_config_gets_advice(word, advice, capsys, monkeypatch):
    monkeypatch.delattr("os.execv")  # it would replace pytest
    assert main(["run", "--config", "folds=5", word]) == 1
    assert advice in capsys.readouterr().err
