"""Tables as LaTeX. This divides a large one into tabulars, and LaTeX fits those to the line and the page."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import groupby, takewhile
from math import ceil, inf, isfinite

from heppr.metrics.intervals import Estimate
from heppr.report.latex import escape, label
from heppr.report.latex_maths import SIGNS
from heppr.report.rounding import MISSING, Rounded
from heppr.report.table import Cell, Column, Named, Shown, Table
from heppr.report.templates import asset
from heppr.results.file_names import safe_names

# The most that one tabular holds: rows, and columns beside its names. A column with intervals counts twice.
_ROWS, _COLUMNS = 26, 8
_HEADING_HEIGHT = 1.5  # In rows.
_SUBJECTS, _BINS = ("region", "signal"), ("from", "to", "category")


def latex_files(table: Table) -> dict[str, str]:
    """Return the table of each region and signal, by the name of its file."""
    files = {}
    quoted = [column for column in table.printed if column.quoted]
    for name, positions in _subjects(table):
        part = table.part(positions, quoted)
        elsewhere = tuple(f"{region}: " for region in set(table.cells("region")) - set(part.cells("region")))
        part = table.for_papers(part) if table.for_papers else part
        notes = [escape(note) for note in part.footnotes if not note.startswith(elsewhere)]
        if table.marks_highest:
            files[name] = _ranking(part, notes, errors=False)
            files[name.replace(table.name, f"{table.name}_with_errors", 1)] = _ranking(part, notes, errors=True)
        else:
            title = f"% {escape(table.title)}. Needs \\usepackage{{booktabs,graphicx}}."
            below = "\\hepprNotes{" + "\n".join(notes) + "}\n"
            files[name] = "\n".join([title, asset("fit.tex"), *_tabulars(part), below])
    return files


def _ranking(table: Table, notes: list[str], *, errors: bool) -> str:
    """Return one plain tabular with the best of each column in bold. Its notes are comments, for the caption."""
    numeric = dict(zip(table.rounded, table.numeric, strict=True))
    columns = [column for column in table.printed if column.key not in _SUBJECTS]
    texts = []
    for column in columns:
        shown = table.rounded[column.key]
        best = _best_rows(table.cells(column.key), shown)
        cells = [_cell(cell if errors else _without_errors(cell)) for cell in shown]
        texts.append([rf"{{\boldmath {cell}}}" if row in best else cell for row, cell in enumerate(cells)])
    # A warning must be seen even if the caption leaves it out.
    warnings = filter(None, [table.partial, *(remark.note for remark in table.remarks)])
    lines = [
        f"% {escape(table.title)}. The best of each column is bold. Needs \\usepackage{{booktabs}}.",
        *(f"% {note}" for note in notes),
        _head(columns, [numeric[column.key] for column in columns]),
        r"\midrule",
        *(" & ".join(row) + r" \\" for row in zip(*texts, strict=True)),
        r"\bottomrule",
        *(rf"\multicolumn{{{len(columns)}}}{{@{{}}l@{{}}}}{{\footnotesize {escape(note)}}} \\" for note in warnings),
        "\\end{tabular}\n",
    ]
    return "\n".join(lines)


def _without_errors(cell: Shown) -> Shown:
    return replace(cell, errors=()) if isinstance(cell, Rounded) else cell


def _best_rows(cells: list[Cell], shown: list[Shown]) -> list[int]:
    """Return the row with the highest number, and any that prints the same one.

    A lower limit could be any higher number. So it is the best if it is above all values, and otherwise none is.
    """
    estimates = {row: cell for row, cell in enumerate(cells) if isinstance(cell, Estimate)}
    values = {row: cell.value for row, cell in estimates.items() if isfinite(cell.value)}
    limits = {row: cell.low for row, cell in estimates.items() if row not in values and cell.high == inf}
    if len(values) + len(limits) < 2:
        return []
    if limits:
        return list(limits) if min(limits.values()) > max(values.values(), default=inf) else []
    digits = {row: (cell.value, cell.exponent) for row, cell in enumerate(shown) if isinstance(cell, Rounded)}
    top = max(values, key=values.__getitem__)
    return [row for row in values if digits[row] == digits[top]]


def _subjects(table: Table) -> list[tuple[str, list[int]]]:
    """Return the name and the rows of each file. A row without a signal goes into every signal's file."""
    files = [(table.name, list(range(len(table.rows))))]
    leading = [column.key for column in takewhile(lambda column: column.key in _SUBJECTS, table.printed)]
    for key in leading:
        cells, processes = table.cells(key), table.cells("process" if key == "signal" else key)
        whole, files = files, []
        for stem, positions in whole:
            subjects = [cell for cell in dict.fromkeys(cells[at] for at in positions) if isinstance(cell, Named)]
            for subject, name in zip(subjects, safe_names(named.name for named in subjects), strict=True):
                others = set(subjects) - {subject}
                own = [at for at in positions if cells[at] not in others and processes[at] not in others]
                files.append((f"{stem}_{'in' if key == 'region' else 'for'}_{name}", own))
            if not subjects:
                files.append((stem, positions))
    return files


def _tabulars(table: Table) -> Iterator[str]:
    names = [column for column in table.printed if column in table.naming or column.repeats or column.key in _BINS]
    # The user's names may be long, so in a wide table they stand above their rows and not beside them.
    is_wide = _width(table, [column for column in table.printed if column.key not in _SUBJECTS]) >= _COLUMNS - 1
    above = [
        column
        for column in names[:-1]
        if column.key in _SUBJECTS or (is_wide and column.repeats and Named in map(type, table.cells(column.key)))
    ]
    beside = [column for column in names if column not in above]
    rows = range(len(table.rows))
    subjects = zip(*(map(_cell, table.rounded[column.key]) for column in above), strict=True)
    headings = [", ".join(filter(None, subject)) for subject in subjects] or [""] * len(rows)
    pages = _pages(headings, table.cells(beside[0].key))
    # A page and a heading start with all the names.
    starts = {page[0] for page in pages} | {at for at in rows if headings[at] != headings[at - 1]}
    texts = table.texts(_cell, starts)
    panels = [beside + panel for panel in _panels(table, [column for column in table.printed if column not in names])]
    first, is_numeric = texts[beside[0].key], dict(zip(table.rounded, table.numeric, strict=True))
    heads = [_head(columns, [is_numeric[column.key] for column in columns]) for columns in panels]
    bodies = [list(map(" & ".join, zip(*(texts[column.key] for column in columns), strict=True))) for columns in panels]
    for page in pages:
        is_spaced = any(not first[at] for at in page)
        for columns, head, body in zip(panels, heads, bodies, strict=True):
            lines = [r"\hepprFit{" + head]
            for at in page:
                if at in starts:
                    heading = rf"\multicolumn{{{len(columns)}}}{{@{{}}l}}{{\itshape {headings[at]}}} \\"
                    lines += [r"\midrule", heading] if headings[at] else [r"\midrule"]
                elif is_spaced and first[at]:
                    lines.append(r"\addlinespace")
                lines.append(body[at] + r" \\")
            yield "\n".join([*lines, r"\bottomrule", r"\end{tabular}}"])


def _width(table: Table, columns: list[Column]) -> int:
    tops = (table.rounded[column.key][:_ROWS] for column in columns)
    return sum(2 if any(isinstance(cell, Rounded) and cell.errors for cell in cells) else 1 for cells in tops)


def _panels(table: Table, columns: list[Column]) -> list[list[Column]]:
    """Share out the columns evenly among as few tabulars as hold them."""
    count = ceil(_width(table, columns) / _COLUMNS) or 1
    return [columns[len(columns) * at // count : len(columns) * (at + 1) // count] for at in range(count)]


def _pages(headings: list[str], names: list[Cell]) -> list[list[int]]:
    """Share out the rows among tabulars. Those of one heading or name stay together if they can."""
    pages: list[list[int]] = [[]]
    used = 0.0
    for _, same in groupby(range(len(names)), lambda at: headings[at] or names[at]):
        run = list(same)
        pieces = ceil(len(run) / _ROWS)
        size = ceil(len(run) / pieces)
        for piece in (run[start : start + size] for start in range(0, len(run), size)):
            lines = len(piece) + (_HEADING_HEIGHT if headings[piece[0]] else 0)
            if pages[-1] and used + lines > _ROWS + 2:
                pages.append([])
                used = 0
            pages[-1] += piece
            used += lines
    return pages


def _head(columns: list[Column], is_numeric: list[bool]) -> str:
    alignment = "".join("r" if right else "l" for right in is_numeric)
    rows = [[column.heading for column in columns], [column.detail for column in columns]]
    lines = [" & ".join(map(_cell, cells)) + r" \\" for cells in rows if any(cells)]
    return "\n".join([rf"\begin{{tabular}}{{@{{}}{alignment}@{{}}}}", r"\toprule", *lines])


@lru_cache(maxsize=1 << 14)
def _cell(cell: Shown) -> str:
    if isinstance(cell, Named):
        return label(cell.label or cell.name) if cell.label != cell.name else escape(cell.name)
    if isinstance(cell, str):
        return escape(cell)
    if cell.value == MISSING:
        return "--"
    text = cell.text(r" \pm {}", "^{{{}}}_{{{}}}", _power)
    if cell.relation:
        # Only a threshold, which is given as it would be typed, has an exponent or an infinity among its digits.
        text = re.sub(r"e([-+]\d+)", lambda match: _power(int(match[1])), text).replace("inf", r"\infty")
        text = text.replace("≥", r"\geq").replace("≤", r"\leq")
    return rf"${text}$\rlap{{$^{SIGNS[cell.mark]}$}}" if cell.mark else f"${text}$"


def _power(exponent: int) -> str:
    return rf" \times 10^{{{exponent}}}"
