"""The metrics and votes as scikit-learn estimators."""

import lazy_loader

# Loaded on first use, so that the detector does not pay for scikit-learn.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
