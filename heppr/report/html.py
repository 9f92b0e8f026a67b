"""Results as HTML: the report in one file, and what a notebook shows."""

import json
from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from markupsafe import Markup

from heppr.analysis.notices import Notice
from heppr.report.html_table import Choice, belonging, names_of, naming_columns, table_html
from heppr.report.table import Table
from heppr.report.templates import rendered

_OPEN_ROWS = 30
_OPEN_TABLES = 2


class Answer(Protocol):
    """A finding, with the title of the section that bears it out."""

    @property
    def text(self) -> str:
        """Its sentence."""

    @property
    def question(self) -> str:
        """The title of its section."""

    @property
    def region(self) -> str | None:
        """The region that it is of."""


@dataclass(frozen=True)
class Picture:
    """A figure as a PNG.

    Attributes
    ----------
    name, formats
        The stem and the suffixes of its files in ``plots/``.
    of
        The region, signal and discriminant that it is of, as far as it is of one.
    """

    name: str
    title: str
    image: bytes
    question: str = ""
    formats: Sequence[str] = ()
    of: Mapping[str, str] = field(default_factory=dict)

    @property
    def source(self) -> Markup:
        """The image as a URL."""
        return Markup(f"data:image/png;base64,{b64encode(self.image).decode()}")


@dataclass(frozen=True)
class Contents:
    """What a job has to show.

    Attributes
    ----------
    partial
        Says so if it rests on part of the entries.
    foremost, findings
        The findings to open with, and all of them.
    questions
        The titles of the sections, in their order.
    """

    headline: str
    partial: str
    foremost: Sequence[Answer]
    findings: Sequence[Answer]
    notices: Sequence[Notice]
    questions: Sequence[str]
    tables: Mapping[str, Table]
    choices: Sequence[Choice]


@dataclass(frozen=True)
class _Block:
    table: Table
    markup: Markup
    is_open: bool
    latex: Sequence[str]


@dataclass(frozen=True)
class _Section:
    anchor: str
    question: str
    blocks: list[_Block]
    pictures: list[Picture]
    extra: Markup | None


def report_html(
    contents: Contents,
    provenance: Mapping[str, Any],
    pictures: Sequence[Picture],
    latex: Mapping[str, Sequence[str]],
    extras: Mapping[str, Markup],
) -> str:
    """Return a page that shows everything without another file.

    `latex` has the stems of each table's LaTeX files, and `extras` what else a question's section holds.
    """
    sections: list[_Section] = []
    for question in contents.questions:
        tables = [table for table in contents.tables.values() if table.question == question]
        blocks = [
            _Block(
                table,
                Markup(table_html(table, contents.choices)),
                position < _OPEN_TABLES and _rows_at_first(table, contents.choices) <= _OPEN_ROWS * (2 - position),
                latex[table.name],
            )
            for position, table in enumerate(tables)
        ]
        own = [each for each in pictures if each.question == question]
        if blocks or own or question in extras:
            sections.append(_Section(f"question-{len(sections) + 1}", question, blocks, own, extras.get(question)))
    texts = {
        f"Files read ({len(provenance['files']):,})": "\n".join(provenance["files"]),
        "Files skipped": "\n".join(each["reason"] for each in provenance["skipped_files"]),
        "Resolved configuration": json.dumps(provenance["configuration"], indent=2, ensure_ascii=False),
    }
    firsts = {each.code: each for each in reversed(contents.notices)}
    return rendered(
        "report/page.html",
        first_notices=[each for each in contents.notices if each is firsts[each.code]],
        other_notices=[each for each in contents.notices if each is not firsts[each.code]],
        contents=contents,
        other_findings=[each for each in contents.findings if each not in contents.foremost],
        sections=sections,
        anchors={each.question: each.anchor for each in sections},
        belonging=lambda names: belonging(contents.choices, names),
        versions=", ".join(f"{name} {version}" for name, version in provenance["versions"].items()),
        texts={title: text for title, text in texts.items() if text},
    )


def _rows_at_first(table: Table, choices: Sequence[Choice]) -> int:
    """Count the rows that the report opens with, but stop once they are too many."""
    count, first = 0, {choice.key: choice.first for choice in choices if choice.first is not None}
    naming = naming_columns(table)
    for row in table.rows:
        names = names_of(naming, row)
        count += all(names.get(key, name) == name for key, name in first.items())
        if count > 2 * _OPEN_ROWS:
            break
    return count


def notebook_html(
    headline: str,
    tables: Sequence[Table],
    *,
    partial: str = "",
    findings: Sequence[Answer] = (),
    notices: Sequence[str] = (),
    pictures: Sequence[Picture] = (),
) -> str:
    """Return the findings, some figures and the tables, of which all but the first few are folded. It has no script."""
    blocks = [
        _Block(table, Markup(table_html(table)), position < _OPEN_TABLES and len(table.rows) <= _OPEN_ROWS, ())
        for position, table in enumerate(tables)
    ]
    values = {"partial": partial, "findings": findings, "notices": notices, "pictures": pictures, "blocks": blocks}
    return str(rendered("report/notebook.html", headline=headline, **values))
