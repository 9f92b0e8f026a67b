"""The names of `heppr.gather.answers` that `heppr.workflow.results` still imports from here."""

from heppr.gather.answers import Statement, findings_of, foremost, notices_of, results_of, tables_of

__all__ = ["Statement", "findings_of", "foremost", "notices_of", "results_of", "tables_of"]
