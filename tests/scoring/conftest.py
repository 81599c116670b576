import numpy as np
import pytest

from aortaknn.film import Film, SpineFrame


@pytest.fixture(scope="session")
def draw():
    """A film of a straight spine, with levels 40 mm long and vertebrae 30 mm high, and streaks of calcium.

    A streak is (from, to, ahead) in mm, and 2 mm wide. The geometry is drawn without SpineFrame.
    """

    def film(streaks, spacing=(0.5, 0.5), degrees=0.0, top_mm=30.0, mirrored=False):
        shape = round(230 / spacing[0]), round(200 / spacing[1])
        cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
        y, x = np.ogrid[: shape[0], : shape[1]]
        y, x = (y + 0.5) * spacing[0] - top_mm, (x + 0.5) * spacing[1] - 110
        along, ahead = y * cos + x * sin, y * sin - x * cos
        mask = np.zeros(shape, dtype=bool)
        for start, stop, distance in streaks:
            mask |= (along > start) & (along < stop) & (np.abs(ahead - distance) < 1)
        region = (along > 0) & (along < 160) & (ahead > -3) & (ahead < 44)
        a, h = np.array([[(40 * i + end, h) for h in (0, -35) for end in (5, 35)] for i in range(4)]).T
        corners = np.stack(
            [(110 + a * sin - h * cos) / spacing[1], (top_mm + a * cos + h * sin) / spacing[0]]
        )
        corners = corners.T - 0.5
        if mirrored:
            mask, region, corners[..., 0] = mask[:, ::-1], region[:, ::-1], shape[1] - 1 - corners[..., 0]
        assert SpineFrame(corners, spacing).level_edges_mm == pytest.approx(40 * np.arange(5), abs=1e-6)
        return Film("film", np.zeros(shape, np.float32), spacing, region, mask, corners)

    return film
