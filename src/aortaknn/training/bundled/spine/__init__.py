"""Remaking the spine finder's bundled network."""
