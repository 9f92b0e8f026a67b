"""Writing tables as files."""

from collections.abc import Iterable
from pathlib import Path

from heppr.report.delimited import to_csv
from heppr.report.latex import latex_files
from heppr.report.markdown import to_markdown
from heppr.report.table import Table


def write_tables(tables: Iterable[Table], folder: Path) -> None:
    """Write each table as CSV, Markdown and LaTeX."""
    folder.mkdir(parents=True, exist_ok=True)
    for table in tables:
        texts = {f"{table.name}.csv": to_csv(table), f"{table.name}.md": to_markdown(table)}
        texts |= {f"{name}.tex": text for name, text in latex_files(table).items()}
        for name, text in texts.items():
            (folder / name).write_bytes(text.encode())
