"""A folder's records and pictures → one offline page."""

from aortaknn.results.report.page import write_report

__all__ = ["write_report"]
