from dataclasses import replace

import numpy as np
import pytest

from aortaknn._base.errors import InputError
from aortaknn.film import Film, SpineFrame
from aortaknn.simulate import insert_calcium

SPACING, STEP = (0.5, 0.4), 40.0


@pytest.fixture(scope="module")
def clear():
    """A straight spine that is STEP brighter than the noisy tissue to its left."""
    ends = [[(80 + depth, 40 * level + end) for depth in (0, 35) for end in (25, 55)] for level in range(4)]
    landmarks = np.array(ends) / SPACING[::-1]
    pixels = np.random.default_rng(0).normal(100, 35, (420, 330)).astype(np.float32)
    pixels[:, 200:] += STEP
    return Film(
        "plain", pixels, SPACING, SpineFrame(landmarks, SPACING).region(pixels.shape, 3, 45), None, landmarks
    )


def test_the_mask_begins_at_1500_hu_mm_where_the_vertebral_step_is_4000(clear):
    film = insert_calcium(clear, 0, burden=0.3)
    added = film.pixels - clear.pixels
    assert added[film.mask].min() == pytest.approx(STEP * 1500 / 4000, rel=0.1)
    faint = added[film.region & ~film.mask]
    assert 0.5 * added[film.mask].min() < faint.max() <= added[film.mask].min()
    assert added.min() >= 0 and not (film.mask & ~film.region).any()
    assert not added[:, 220:].any()


def test_calcium_scales_with_the_exposure_and_the_strength(clear):
    brighter = replace(clear, pixels=3 * clear.pixels + 50)
    usual, other = insert_calcium(clear, 1), insert_calcium(brighter, 1, strength=0.5)
    np.testing.assert_array_equal(usual.mask, other.mask)
    np.testing.assert_allclose(other.pixels - brighter.pixels, 1.5 * (usual.pixels - clear.pixels), atol=0.01)


def test_another_seed_adds_to_the_mask_that_is_there(clear):
    once = insert_calcium(clear, 0)
    twice = insert_calcium(once, 1)
    assert twice.mask[once.mask].all() and twice.mask.sum() > once.mask.sum() > 0
    assert not insert_calcium(clear, 0, burden=0).mask.any()


def test_what_cannot_be_done_is_explained(clear):
    for film, options, complaint in [
        (replace(clear, landmarks=None), {}, "landmarks"),
        (replace(clear, pixels=np.zeros_like(clear.pixels)), {}, "blank"),
        (clear, {"burden": 20}, "share"),
        (clear, {"strength": 0}, "factor"),
    ]:
        with pytest.raises(InputError, match=complaint):
            insert_calcium(film, 0, **options)
