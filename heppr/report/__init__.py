"""Tables, the terminal summary, the HTML report and the exports."""

from heppr.report.write import write_reports

__all__ = ["write_reports"]
