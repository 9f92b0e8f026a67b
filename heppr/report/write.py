"""Writing the tables, the report and the exports of a job."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from heppr.analysis.analysis import Analysis
from heppr.analysis.notices import Notice
from heppr.report.contents import tables_of
from heppr.report.delimited import to_csv
from heppr.report.markdown import to_markdown

_FORMATS = {"csv": to_csv, "md": to_markdown}


def write_reports(
    analysis: Analysis, notices: Sequence[Notice], provenance: Mapping[str, Any], figures: Sequence[Any], folder: Path
) -> None:
    """Write ``tables/`` into a folder."""
    (folder / "tables").mkdir()
    for name, table in tables_of(analysis).items():
        for suffix, render in _FORMATS.items():
            (folder / "tables" / f"{name}.{suffix}").write_bytes(render(table).encode())
