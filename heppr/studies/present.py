"""The name of `heppr.gather.present` that `heppr.workflow.results` still imports from here."""

from heppr.gather.present import summary_of

__all__ = ["summary_of"]
