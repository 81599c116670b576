"""A seeded simulator of lateral lumbar radiographs with calcified aortas."""

import lazy_loader

# Loaded on first use, because the workflow lists the cohort each time that it is parsed.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
