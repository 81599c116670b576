"""Calcium pixels, annotated or predicted → AAC-24, AAC-8 and deposit measures."""

from aortaknn.scoring.deposits import MIN_DEPOSIT_MM2, Deposit, label_deposits
from aortaknn.scoring.film_score import FilmScore, score_film
from aortaknn.scoring.grades import CATEGORIES, CATEGORY_CUTOFFS, CELLS, WALLS, score_grid
from aortaknn.scoring.walls import WallLine, fit_wall_line

__all__ = [
    "CATEGORIES",
    "CATEGORY_CUTOFFS",
    "CELLS",
    "MIN_DEPOSIT_MM2",
    "WALLS",
    "Deposit",
    "FilmScore",
    "WallLine",
    "fit_wall_line",
    "label_deposits",
    "score_film",
    "score_grid",
]
