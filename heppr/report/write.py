"""Writing the tables, the report and the exports of a job."""

from collections.abc import Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from heppr.analysis.analysis import Analysis
from heppr.analysis.notices import Notice
from heppr.report.contents import tables_of
from heppr.report.curves import curves_of
from heppr.report.delimited import to_csv
from heppr.report.html import Figure, report_html
from heppr.report.latex import latex_files
from heppr.report.markdown import to_markdown

_FORMATS = {"csv": to_csv, "md": to_markdown}


def write_reports(
    analysis: Analysis,
    notices: Sequence[Notice],
    provenance: Mapping[str, Any],
    figures: Sequence[Figure],
    folder: Path,
) -> None:
    """Write ``tables/``, ``report.html`` and the configuration's exports into an empty folder."""
    curves = curves_of(analysis)
    texts = {
        f"tables/{name}.{suffix}": render(table)
        for name, table in tables_of(analysis).items()
        for suffix, render in _FORMATS.items()
    }
    for table in tables_of(analysis).values():
        texts |= {f"tables/{name}.tex": text for name, text in latex_files(table).items()}
    texts |= {f"tables/curves/{curve.name}.csv": curve.to_csv(partial=analysis.partial) for curve in curves}
    texts["report.html"] = report_html(analysis, notices, provenance, figures, curves)
    (folder / ("tables/curves" if curves else "tables")).mkdir(parents=True)
    for name, text in texts.items():
        (folder / name).write_bytes(text.encode())
    for export in analysis.config.exports:
        import_module(f"heppr.report.exports.{export}").write(analysis, curves, folder)
