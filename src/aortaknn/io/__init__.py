"""Files ↔ arrays with physical meaning: sample sheets, radiographs, annotations, landmarks and maps."""

import lazy_loader

# Loaded on first use: the workflow reads its sheet in every job, and must not pay for the image readers.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
