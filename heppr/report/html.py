"""Results as HTML: the report in one file, and what a notebook shows."""

from base64 import b64encode
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

from markupsafe import Markup
from pydantic_core import to_json

from heppr.analysis.notices import Finding, Notice
from heppr.report.html_table import Choice, belonging, names_of, prose, table_html
from heppr.report.table import Table, ranked_tables
from heppr.report.templates import asset, filled, for_each

_OPEN_ROWS = 30
_OPEN_TABLES = 2

MARKER = "tables/marker.svg"
MARKER_TEXT = """<!-- report.html looks for this file. Without it, the report shows no links to other files. -->
<svg xmlns="http://www.w3.org/2000/svg" width="1" height="1"/>
"""

_WARNING = '<p class="partial">{}</p>\n'
_DETAILS = "<details><summary>{}</summary><pre>{}</pre></details>"
_SECTION = """<section id="{}" class="question"><h2>{}</h2>
<p class="nothing note" hidden>There is nothing for this choice. Choose “all” above.</p>
<div class="beside"><div class="tables">{}</div>
<div class="figures">{}</div></div>
{}{}</section>
"""
_TABLE = """<details class="table"{}><summary>{}</summary>
<div class="wide" tabindex="0">{}</div>
{}{}</details>
"""
_PREVIEW = '<img class="preview" alt="{}" title="{}" src="{}">'
_FIGURE = """<figure id="figure-{}" data-of="{}"><button title="Enlarge"><img alt="{}" src="{}"></button>
<figcaption>{} <span class="files">{}</span></figcaption></figure>"""


@dataclass(frozen=True)
class Pointer:
    """Where a finding's links lead.

    Attributes
    ----------
    figure, table
        Their names, or "".
    of
        The region, signal and discriminant that the finding is of. A key is left out if it is of several.
    """

    figure: str
    table: str
    of: Mapping[str, str]


@dataclass(frozen=True)
class Picture:
    """A figure as a PNG.

    Attributes
    ----------
    name, formats
        The stem and the suffixes of its files in ``plots/``.
    of
        The region, signal and discriminant that it shows. A key is left out if it shows several.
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
        A warning that only part of the entries were read, or "".
    foremost, findings
        The findings to open with, and all of them with their evidence.
    setup
        Statements on the regions and the blinding.
    exports
        The paths of the files for other programs, by what they are.
    more_figures
        Says how to get the figures that are not drawn, or is empty.
    questions
        The titles of the sections, in their order.
    """

    headline: str
    partial: str
    foremost: Sequence[Finding]
    findings: Mapping[Finding, Pointer]
    setup: Sequence[str]
    exports: Mapping[str, str]
    more_figures: str
    notices: Sequence[Notice]
    questions: Sequence[str]
    tables: Mapping[str, Table]
    choices: Sequence[Choice]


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
    anchors: dict[str, str] = {}
    choices, sections = contents.choices, []
    ranked = ranked_tables(contents.tables)
    for question in contents.questions:
        tables = [table for table in ranked.values() if table.question == question]
        figures = [_figure(picture, choices) for picture in pictures if picture.question == question]
        if tables or figures or question in extras:
            anchors[question] = f"question-{len(anchors) + 1}"
            opened, folded = _open_and_folded(tables, choices, latex)
            sections.append(
                (anchors[question], question, opened, Markup().join(figures), folded, extras.get(question, ""))
            )
    texts = {
        f"Files read ({len(provenance['files']):,})": "\n".join(provenance["files"]),
        "Files skipped": "\n".join(skipped["reason"] for skipped in provenance["skipped_files"]),
        "Resolved configuration": to_json(provenance["configuration"], indent=2).decode(),
    }
    findings = {finding: _finding(finding, pointer, choices) for finding, pointer in contents.findings.items()}
    foremost = [findings.pop(finding) for finding in contents.foremost]
    notices = {
        notice: filled('<li title="Its code is {}">{}</li>', notice.code, notice.message) for notice in contents.notices
    }
    firsts = {notice.code: notice for notice in reversed(contents.notices)}
    first_notices = [notices.pop(notice) for notice in contents.notices if notice is firsts[notice.code]]
    return asset("page.html").format(
        headline=contents.headline,
        styles=asset("tables.css") + asset("page.css"),
        choices=Markup().join(map(_menu, choices)),
        partial=filled(_WARNING, contents.partial) if contents.partial else "",
        findings=_listed("findings", foremost, "More findings", [*findings.values()]),
        setup=_setup(contents),
        marker=MARKER,
        more_figures=filled('<p class="note">{}</p>\n', contents.more_figures) if contents.more_figures else "",
        notices=_listed("notices", first_notices, "More notices of these kinds", [*notices.values()]),
        links=for_each('<a href="#{1}">{0}</a> ', anchors.items()),
        sections=for_each(_SECTION, sections),
        versions=", ".join(f"{name} {version}" for name, version in provenance["versions"].items()),
        provenance=for_each(_DETAILS, [(title, text) for title, text in texts.items() if text]),
        script=asset("page.js"),
    )


def _menu(choice: Choice) -> Markup:
    options = [
        (position, " selected" if option.name == choice.first else "", str(option))
        for position, option in enumerate(choice.options)
    ]
    menu = '<label>{} <select id="{}" autocomplete="off"><option value="">all</option>\n{}</select></label>\n'
    return filled(menu, choice.title, choice.key, for_each('<option value="{}"{}>{}</option>', options))


def _finding(finding: Finding, pointer: Pointer, choices: Sequence[Choice]) -> Markup:
    targets = {"figure": pointer.figure, "table": pointer.table}
    choice = belonging(choices, pointer.of)
    links = [(kind, name, choice, kind.capitalize()) for kind, name in targets.items() if name]
    return filled("<li>{}{}</li>\n", prose(finding.text), for_each(' <a href="#{}-{}" data-choose="{}">{}</a>', links))


def _setup(contents: Contents) -> Markup:
    items = [filled("{}", statement) for statement in contents.setup]
    if contents.exports:
        files = [filled('{} (<a href="{}">{}</a>)', what, quote(path), path) for what, path in contents.exports.items()]
        items.append(filled("The output folder has {}.", Markup(", ").join(files)))
    return filled('<ul class="setup">{}</ul>\n', for_each("<li>{}</li>", zip(items))) if items else Markup()


def _listed(kind: str, first: list[Markup], title: str, others: list[Markup]) -> Markup:
    """Return a list, with its less important items folded away."""
    shown, folded = (filled('<ul class="{}">{}</ul>\n', kind, Markup().join(items)) for items in (first, others))
    if not others:
        return shown
    return shown + filled("<details><summary>{} ({})</summary>{}</details>\n", title, len(others), folded)


def _figure(picture: Picture, choices: Sequence[Choice]) -> Markup:
    files = _links((f"plots/{picture.name}.{suffix}", suffix.upper()) for suffix in picture.formats)
    tags = belonging(choices, picture.of)
    return filled(_FIGURE, picture.name, tags, picture.title, picture.source, prose(picture.title), files)


def _links(files: Iterable[tuple[str, str]]) -> Markup:
    return for_each('<a href="{}">{}</a> ', ((quote(path), words) for path, words in files))


def _open_and_folded(
    tables: Sequence[Table], choices: Sequence[Choice], latex: Mapping[str, Sequence[str]]
) -> tuple[Markup, Markup]:
    blocks: dict[bool, list[Markup]] = {True: [], False: []}
    for position, table in enumerate(tables):
        is_open = position < _OPEN_TABLES and _rows_at_first(table, choices) <= _OPEN_ROWS * (2 - position)
        stems = latex[table.name]
        files = _links([(f"tables/{table.name}.csv", "CSV"), (f"tables/{table.name}.md", "Markdown")])
        sources = _links((f"tables/{stem}.tex", f"{stem}.tex" if len(stems) > 1 else "LaTeX") for stem in stems)
        files += filled("<details><summary>LaTeX</summary>{}</details>", sources) if len(stems) > 1 else sources
        blocks[is_open].append(_block(table, is_open, choices, filled('<div class="files">{}</div>', files)))
    return Markup().join(blocks[True]), Markup().join(blocks[False])


def _block(table: Table, is_open: bool, choices: Sequence[Choice] = (), files: str = "") -> Markup:
    notes = for_each('<p class="note">{}</p>', zip(map(prose, table.footnotes)))
    attribute = Markup(" open" if is_open else "")
    if files:
        attribute += filled(' id="table-{}"', table.name)
    return filled(_TABLE, attribute, prose(table.title), Markup(table_html(table, choices)), notes, files)


def _rows_at_first(table: Table, choices: Sequence[Choice]) -> int:
    """Count the rows that the report opens with, but stop once they are too many."""
    count, first = 0, {choice.key: choice.first for choice in choices if choice.first is not None}
    for row in table.rows:
        names = names_of(table.naming, row)
        count += all(names.get(key, name) == name for key, name in first.items())
        if count > 2 * _OPEN_ROWS:
            break
    return count


def notebook_html(
    headline: str,
    tables: Sequence[Table],
    *,
    partial: str = "",
    findings: Sequence[Finding] = (),
    notices: Sequence[str] = (),
    pictures: Sequence[Picture] = (),
) -> str:
    """Return the findings, some figures and the tables, of which all but the first few are folded. It has no script."""
    parts = [filled("<style>{}</style>\n<p><b>{}</b></p>", asset("tables.css"), headline)]
    if partial:
        parts.append(filled(_WARNING, partial))
    if findings:
        items = for_each("<li>{}</li>", ([prose(finding.text)] for finding in findings))
        parts.append(filled("<ul>{}</ul>", items))
    parts += [filled(_WARNING, notice) for notice in notices]
    for picture in pictures:
        parts.append(filled(_PREVIEW, picture.title, picture.name, picture.source))
    for position, table in enumerate(tables):
        parts.append(_block(table, is_open=position < _OPEN_TABLES and len(table.rows) <= _OPEN_ROWS))
    # Without the last two classes, a notebook takes the text between two dollars for mathematics.
    return str(filled('<div class="heppr tex2jax_ignore mathjax_ignore">{}</div>', Markup().join(parts)))
