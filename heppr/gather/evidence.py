"""The figure and the table that bear a finding out. The default figures and the report's links both follow them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from heppr.gather.answers import Statement
from heppr.report.table import Table

if TYPE_CHECKING:
    from heppr.drawing.catalogue import Sheet


def figure_for(finding: Statement, sheets: Sequence[Sheet]) -> Sheet | None:
    """Return the figure that a finding names, if it is among these.

    For a finding that names no evidence, that is the first figure of its question and region.
    """
    evidence = finding.evidence
    of_region = [sheet for sheet in sheets if finding.region is None or sheet.region in ("", finding.region)]
    if evidence is None:
        return next((sheet for sheet in of_region if sheet.question == finding.question and not sheet.optional), None)
    for kind in evidence.figures:
        for sheet in of_region:
            if sheet.kind == kind and set(sheet.subjects) <= {sheet.region, *evidence.subjects}:
                return sheet
    return None


def table_for(finding: Statement, tables: Mapping[str, Table]) -> Table | None:
    """Return the table that a finding names, or else the first of its question."""
    if finding.evidence and finding.evidence.table in tables:
        return tables[finding.evidence.table]
    return next((table for table in tables.values() if table.question == finding.question), None)
