"""One self-contained HTML page about a model, for a reviewer to sign off."""

from rulec.report.page import render_report

__all__ = ["render_report"]
