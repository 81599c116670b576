"""Points → their exact nearest neighbours."""

from aortaknn.neighbors.index import NeighborIndex

__all__ = ["NeighborIndex"]
