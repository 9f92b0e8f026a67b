"""The templates, styles and scripts that lie beside the modules."""

from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, FunctionLoader, StrictUndefined
from markupsafe import Markup

from heppr.report.html_table import text_html


def asset(path: str) -> Markup:
    """Return one of the package's own files, such as ``report/page.css``."""
    return Markup(files("heppr").joinpath(path).read_text(encoding="utf-8"))


def rendered(path: str, **values: Any) -> Markup:
    """Fill in a template, which escapes all that is not `Markup`. Its filter ``text`` also lowers indices."""
    return Markup(_environment().get_template(path).render(values))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FunctionLoader(lambda path: str(asset(path))),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        # Compiling takes longer than rendering does, and folding constants is a third of it.
        optimized=False,
    )
    environment.filters["text"] = lambda cell: Markup(text_html(cell))
    environment.globals["asset"] = asset
    return environment
