"""Results as HTML: the report in one file, and the tables of a notebook."""

import json
import re
from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from importlib.resources import files
from typing import Any, Protocol

from heppr.analysis.notices import Notice
from heppr.report.rounding import Rounded
from heppr.report.table import Shown, Table, with_indices

_OPEN_ROWS = 30
_IN_A_NOTEBOOK = 4


class Figure(Protocol):
    """A drawn figure, in a format that browsers show."""

    @property
    def name(self) -> str:
        """The stem of its files."""

    @property
    def title(self) -> str:
        """Its caption."""

    @property
    def image(self) -> bytes:
        """The contents of its file."""

    @property
    def mime(self) -> str:
        """The media type of those."""


@dataclass(frozen=True)
class Contents:
    """What a job has to show. `partial` says so if it rests on part of the entries."""

    headline: str
    partial: str
    tables: Mapping[str, Table]
    notices: Sequence[Notice]


def report_html(contents: Contents, provenance: Mapping[str, Any], figures: Sequence[Figure], slider: str) -> str:
    """Return a page that needs no other file."""
    summary, *others = contents.tables.values()
    sections = {
        "Summary": _table(summary, titled=False),
        "Notices": _notices(contents.notices),
        "Threshold": slider,
        "Figures": f'<div class="figures">{"".join(map(_figure, figures))}</div>' if figures else "",
        "Tables": "".join(_table(table, opened=len(table.rows) <= _OPEN_ROWS) for table in others),
        "Provenance": _provenance(provenance),
    }
    links = "".join(f'<a href="#{name.lower()}">{name}</a>' for name, content in sections.items() if content)
    body = "\n".join(
        f'<section id="{name.lower()}"><h2>{name}</h2>\n{content}</section>'
        for name, content in sections.items()
        if content
    )
    title = escape(contents.headline)
    return f"""<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title} · heppr</title>
<link rel="icon" href="data:,">
<style>{_asset("tables.css")}{_asset("page.css")}</style>
</head>
<body class="heppr">
<nav><b>heppr</b>{links}</nav>
<main>
<h1>{title}</h1>
<p class="note">Intervals are 68%. Values are rounded to their uncertainty, and thresholds are exact.</p>
{_partial(contents)}
{body}
</main>
</body>
</html>
"""


def notebook_html(contents: Contents) -> str:
    """Return the tables and notices, with all but the first few tables folded."""
    tables = "".join(
        _table(table, opened=not position or (position < _IN_A_NOTEBOOK and len(table.rows) <= _OPEN_ROWS))
        for position, table in enumerate(contents.tables.values())
    )
    heading = f"<p><b>{escape(contents.headline)}</b></p>{_partial(contents)}"
    # A notebook would otherwise take the text between two dollars for mathematics.
    classes = "heppr tex2jax_ignore mathjax_ignore"
    body = heading + tables + _notices(contents.notices)
    return f'<div class="{classes}"><style>{_asset("tables.css")}</style>{body}</div>'


def _asset(name: str) -> str:
    return files("heppr.report").joinpath(name).read_text(encoding="utf-8")


def _partial(contents: Contents) -> str:
    return f'<p class="partial">{escape(contents.partial)}</p>' if contents.partial else ""


def _text(cell: Shown) -> str:
    if not isinstance(cell, Rounded):
        return with_indices(escape(str(cell)))
    # A threshold keeps its hyphen, so that it can be pasted into code.
    if cell.relation in ("≥", "≤"):
        return cell.text()
    stacked = '<span class="errors"><span>{}</span> <span>{}</span></span>'
    text = cell.text(asymmetric=" " + stacked, power=" × 10<sup>{}</sup>".format)
    return re.sub(r"(^|\()>", r"\1&gt;", text).replace("-", "−") + (
        f'<sup class="mark">{cell.mark}</sup>' if cell.mark else ""
    )


def _table(table: Table, *, opened: bool = True, titled: bool = True) -> str:
    classes = [' class="number"' if right else "" for right in table.numeric]
    headings = "".join(
        f"<th{kind}>{_text(column.heading)}{f'<small>{_text(column.detail)}</small>' if column.detail else ''}</th>"
        for column, kind in zip(table.printed, classes, strict=True)
    )
    rows = "\n".join(
        ('<tr class="block">' if position in table.breaks else "<tr>")
        + "".join(f"<td{kind}>{_text(cell)}</td>" for cell, kind in zip(cells, classes, strict=True))
        + "</tr>"
        for position, cells in enumerate(table.shown)
    )
    notes = "".join(f'<p class="note">{_text(note)}</p>' for note in table.footnotes)
    content = (
        f'<div class="wide"><table data-name="{table.name}"><thead><tr>{headings}</tr></thead>\n'
        f"<tbody>{rows}</tbody></table></div>{notes}"
    )
    if not titled:
        return content
    return f"<details{' open' * opened}><summary>{_text(table.title)}</summary>{content}</details>\n"


def _notices(notices: Sequence[Notice]) -> str:
    items = "".join(f"<li><code>{escape(each.code)}</code> {escape(each.message)}</li>" for each in notices)
    return f'<ul class="notices">{items}</ul>' if items else ""


def _figure(figure: Figure) -> str:
    title, source = escape(figure.title), f"data:{escape(figure.mime)};base64,{b64encode(figure.image).decode()}"
    caption = f"<figcaption>{with_indices(title)} <code>{escape(figure.name)}</code></figcaption>"
    return f'<figure><img alt="{title}" src="{source}">{caption}</figure>\n'


def _provenance(provenance: Mapping[str, Any]) -> str:
    versions = ", ".join(f"{name} {version}" for name, version in provenance["versions"].items())
    texts = {
        f"Files read ({len(provenance['files']):,})": "\n".join(provenance["files"]),
        "Files skipped": "\n".join(each["reason"] for each in provenance["skipped_files"]),
        "Resolved configuration": json.dumps(provenance["configuration"], indent=2, ensure_ascii=False),
    }
    return f"<p>{escape(versions)}</p>" + "".join(
        f"<details><summary>{title}</summary><pre>{escape(text)}</pre></details>"
        for title, text in texts.items()
        if text
    )
