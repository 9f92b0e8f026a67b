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
    is_written
        Whether there is an output folder to point to.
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
    is_written: bool = True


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


def _pointer(summary: Summary) -> str:
    """Say where to find the findings and regions that are left out."""
    findings = counted(summary.more_findings, "more finding") if summary.more_findings else ""
    if not summary.is_written:
        return f"results.findings has {findings}." if findings else ""
    regions = f"the tables of {listed(summary.other_regions, 4)}" if summary.other_regions else ""
    more = " and ".join(filter(None, [findings, regions]))
    return f"report.html has {more}." if more else "See also report.html."


def summary_lines(summary: Summary, width: int, notices: Sequence[Notice] = ()) -> list[Line]:
    """Lay out the summary for a terminal of that width, and leave room for the notices that will follow it."""
    sections = [section for section in summary.sections if section.table.rows]

    remarks = dict.fromkeys(remark for section in sections for remark in section.table.remarks)
    pointer = _pointer(summary)
    place = "The folder tables/" if summary.is_written else "results.table(name)"
    gap = [Line("")] if summary.findings and summary.heading else []

    def screen(kept: list[list[Row]], width: int) -> list[Line]:
        body, left_out = lay_out(sections, kept, width)
        names = ", ".join(dict.fromkeys([*left_out, *summary.elsewhere]))
        omitted = f"{place} has these in full: {names}." if names else ""
        marks = [remark.note for remark in remarks if any(remark.sign in line.text for line in body)]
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
