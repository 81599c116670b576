"""The settings that decide how a sheet's row is read."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ReadOptions:
    """Each field is the config key of the same name."""

    channel: str = "luminance"
    calcium_label: str | None = None  # a name, a value or a pattern such as calc*
    region_label: str | None = None
    region_behind_mm: float = 3.0
    region_ahead_mm: float = 34.0
    scale_unit: str = "mm"  # with "mm", a film needs a pixel size
