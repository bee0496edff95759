"""The HTML report."""

from onlinefc.report.page import write_report

__all__ = ["write_report"]
