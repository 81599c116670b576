"""A run's tables and pictures → one offline page."""

from aortaknn.report.page import write_report

__all__ = ["write_report"]
