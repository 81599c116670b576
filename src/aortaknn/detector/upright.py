"""A model sees every film upright, and its answer is laid back on the image's own pixels."""

from dataclasses import replace

from aortaknn.detector.model import Model, Prediction
from aortaknn.film import Film
from aortaknn.film.turning import turned_image, turned_points
from aortaknn.scoring import FilmScore


def predict_upright(model: Model, film: Film) -> Prediction:
    prediction = model.predict(film.upright())
    if not film.turns:
        return prediction
    score = turned_score(prediction.score, -film.turns)
    deposits = {deposit.number: deposit for deposit in score.deposits}
    return replace(
        prediction,
        probability=turned_image(prediction.probability, -film.turns),
        score=score,
        explanations=[replace(one, deposit=deposits[one.deposit.number]) for one in prediction.explanations],
    )


def turned_score(score: FilmScore, turns: int) -> FilmScore:
    """Only its labels and peaks are in pixels. The rest is in the spine's frame, which turns with a film."""
    deposits = []
    for deposit in score.deposits:
        column, row = turned_points(deposit.peak[::-1], turns, score.labels.shape).tolist()
        deposits.append(replace(deposit, peak=(row, column)))
    return replace(score, labels=turned_image(score.labels, turns), deposits=tuple(deposits))
