"""A film → its spine, map, grades and flags. `analyse` is the way in, and a `Model` holds what was learnt."""

import lazy_loader

# Loaded on first use: the workflow's plan needs only the names of the feature sets.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
