"""The HTML report."""

from onlinefc.report.page import checked_path, write_alerts, write_report

__all__ = ["checked_path", "write_alerts", "write_report"]
