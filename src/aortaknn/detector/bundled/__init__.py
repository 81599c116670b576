"""The trained files that come with the package. `aortaknn train` makes each of them again."""

from pathlib import Path

BUNDLED = Path(__file__).parent
FILTERS_FILE, MODEL_FILE, SPINE_FILE = "filters.onnx", "model.npz", "spine.onnx"
REGION_AHEAD_MM = 45.0  # the bundled model's band: real aortas reach beyond the paper's region
