"""Writing tables as files."""

from collections.abc import Iterable
from pathlib import Path

from heppr.report.delimited import to_csv
from heppr.report.latex_table import latex_files
from heppr.report.markdown import to_markdown
from heppr.report.table import Table


def write_tables(tables: Iterable[Table], folder: Path) -> dict[str, list[str]]:
    """Write each table as CSV, Markdown and LaTeX. Return the stems of each one's LaTeX files."""
    folder.mkdir(parents=True, exist_ok=True)
    stems = {}
    for table in tables:
        latex = latex_files(table)
        texts = {f"{table.name}.csv": to_csv(table), f"{table.name}.md": to_markdown(table)}
        for name, text in (texts | {f"{stem}.tex": text for stem, text in latex.items()}).items():
            (folder / name).write_bytes(text.encode())
        stems[table.name] = list(latex)
    return stems
