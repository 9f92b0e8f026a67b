"""The summary that the command prints: the main findings, and what of the tables fits one screen."""

import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

from heppr.analysis.notices import Notice, abridged, listed
from heppr.errors import counted
from heppr.report.screen import Line, Section, allot, lay_out, paragraph
from heppr.report.table import Row

WIDTH, HEIGHT = 100, 40
_LINES_FOR_ALL_NOTICES, _LINES_FOR_NOTICES = 5, 10


@dataclass(frozen=True)
class Summary:
    """What there is to print. `elsewhere` names the tables that it never shows.

    Attributes
    ----------
    findings, more_findings
        The sentences to open with, and the number of those that are left out.
    other_regions
        The regions whose tables are not shown.
    """

    partial: str
    headline: str
    heading: str
    sections: Sequence[Section]
    legend: str
    elsewhere: Sequence[str] = ()
    findings: Sequence[str] = ()
    more_findings: int = 0
    other_regions: Sequence[str] = ()


def finding_lines(findings: Sequence[str], width: int = WIDTH) -> list[Line]:
    """Return the findings as a list."""
    return [
        Line(("  " if position else "- ") + line.text)
        for finding in findings
        for position, line in enumerate(paragraph(finding, width - 2))
    ]


def notice_lines(notices: Sequence[Notice]) -> list[str]:
    """Return the notices as the command prints them. Of many, it gives the first of each kind, as far as they fit."""
    lines = [f"Notice: {message}" for message in abridged(notices)]
    if _height(lines) <= _LINES_FOR_ALL_NOTICES:
        return lines
    firsts: dict[str, str] = {}
    for notice in notices:
        firsts.setdefault(notice.code, f"Notice: {notice.message}")
    lines = list(firsts.values())
    while len(lines) > 1 and _height(lines) >= _LINES_FOR_NOTICES:
        lines.pop()
    if left := len(notices) - len(lines):
        other_kinds = list(firsts)[len(lines) :]
        kinds = f", also on {listed(other_kinds, 3)}" if other_kinds else " like these"
        lines.append(f"Notice: report.html has {counted(left, 'more notice')}{kinds}.")
    return lines


def _height(lines: Sequence[str]) -> int:
    """Count the rows that long lines take, since the terminal breaks them."""
    return sum(ceil(len(line) / WIDTH) for line in lines)


def terminal_width() -> int:
    """Return the width of standard output."""
    return shutil.get_terminal_size((WIDTH, HEIGHT)).columns


def print_lines(lines: Sequence[Line]) -> None:
    """Print to standard output, in their styles if that is a terminal."""
    encoding = sys.stdout.encoding or "utf-8"
    texts = [line.text.encode(encoding, "backslashreplace").decode(encoding) for line in lines]
    if not sys.stdout.isatty():
        print(*texts, sep="\n")
        return
    from rich.console import Console

    console = Console(highlight=False)
    for text, line in zip(texts, lines, strict=True):
        console.out(text, style=line.style)


def summary_lines(summary: Summary, width: int, notices: Sequence[Notice] = ()) -> list[Line]:
    """Lay out the summary for a terminal of that width, and leave room for the notices that will follow it."""
    sections = [section for section in summary.sections if section.table.rows]

    remarks = dict.fromkeys(remark for section in sections for remark in section.table.remarks)
    more = []
    if summary.more_findings:
        more.append(counted(summary.more_findings, "more finding"))
    if regions := summary.other_regions:
        more.append(f"the tables of {listed(regions, 4)}")

    gap = [Line("")] if summary.findings and summary.heading else []

    def screen(kept: list[list[Row]], width: int) -> list[Line]:
        body, left_out = lay_out(sections, kept, width)
        names = ", ".join(dict.fromkeys([*left_out, *summary.elsewhere]))
        omitted = f"The folder tables/ has these in full: {names}." if names else ""
        marks = [remark.note for remark in remarks if any(remark.sign in line.text for line in body)]
        pointer = f"report.html has {' and '.join(more)}." if more else "See also report.html."
        return [
            *paragraph(summary.partial, width, "bold yellow"),
            *paragraph(summary.headline, width, "bold"),
            *finding_lines(summary.findings, width),
            *gap,
            *paragraph(summary.heading, width),
            *body,
            Line(""),
            *paragraph(" ".join([summary.legend, *marks, "Intervals are 68%.", pointer]), width, "dim"),
            *paragraph(omitted, width),
        ]

    # The prose depends on the rows, and the command adds a line of its own.
    room = HEIGHT - _height(notice_lines(notices))
    for height in range(max(room - 6, 1), 0, -1):
        kept = allot(sections, height)
        if len(lines := screen(kept, WIDTH)) < room:
            break
    # A narrow terminal is taller for its wrapped prose, and shows the same rows.
    return lines if width == WIDTH else screen(kept, width)
