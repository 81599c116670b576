"""Where the aorta is expected to lie in the spine's frame, and how wide it is expected to be."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class AortaPrior:
    """A tube in front of the spine, in mm. Each `sd` is a standard deviation."""

    gap_mm: float  # from the anterior vertebral line to the posterior wall
    gap_sd_behind_mm: float
    gap_sd_ahead_mm: float
    width_mm: float  # from wall to wall
    width_sd_mm: float
    narrowest_mm: float
    widest_mm: float

    @property
    def axis_mm(self) -> float:
        return self.gap_mm + self.width_mm / 2

    def widths_mm(self, step_mm: float) -> np.ndarray:
        return np.arange(self.narrowest_mm, self.widest_mm + step_mm / 2, step_mm)

    def unusualness(self, gap_mm: np.ndarray, width_mm: np.ndarray) -> np.ndarray:
        """The squared standard scores of a tube, summed: −2 ln of its prior density, up to a constant."""
        beyond = gap_mm - self.gap_mm
        gap_sd = np.where(beyond > 0, self.gap_sd_ahead_mm, self.gap_sd_behind_mm)
        return (beyond / gap_sd) ** 2 + ((width_mm - self.width_mm) / self.width_sd_mm) ** 2


# For tracing the walls in a map. It is narrow toward the spine, where the vertebral rim looks like a wall.
TRACING_PRIOR = AortaPrior(
    gap_mm=5.0,
    gap_sd_behind_mm=2.5,
    gap_sd_ahead_mm=7.0,
    width_mm=18.5,
    width_sd_mm=2.5,
    narrowest_mm=12.0,
    widest_mm=29.5,
)
# For telling which wall a deposit is on.
SCORING_PRIOR = AortaPrior(
    gap_mm=5.0,
    gap_sd_behind_mm=6.0,
    gap_sd_ahead_mm=6.0,
    width_mm=18.0,
    width_sd_mm=3.0,
    narrowest_mm=13.0,
    widest_mm=28.0,
)
