"""What does each cut cost? The yield of every process after each cut, and the cut's efficiency."""

from heppr.studies import Answers, Figures, Study
from heppr.studies.cutflow import requests, tables
from heppr.studies.cutflow.results import cutflow_of


def _figures() -> Figures:
    from heppr.studies.cutflow import figures

    return Figures(kinds=figures.kinds, of_region=figures.sheets)


STUDY = Study(
    question="What does each cut cost?",
    is_asked=lambda config: config.cutflow,
    request=requests.request,
    of_region=Answers(
        results=lambda analysis: {"cutflow": cutflow_of(analysis)}, tables=tables.tables, sections=tables.sections
    ),
    figures=_figures,
)
