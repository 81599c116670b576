"""Aortic calcification in lateral lumbar X-rays, by adaptive-metric and hubness-aware kNN."""

import os

import lazy_loader

# ONNX Runtime reads this as it is imported. Otherwise it queues a device id and usage events for upload.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

__version__ = "0.1.0"

# The names in __init__.pyi are loaded on first use, so that a workflow job does not pay for scikit-learn.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
