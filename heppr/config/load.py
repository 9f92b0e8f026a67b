"""From a file or a mapping to a checked and resolved configuration."""

import os
import re
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from heppr.config.check_expressions import check_expressions
from heppr.config.check_samples import check_samples
from heppr.config.check_triggers import check_triggers
from heppr.config.check_workflow import check_workflow
from heppr.config.document import from_file, from_mapping
from heppr.config.fields import UnknownKey, show
from heppr.config.model import Config
from heppr.config.options.classifiers import limit_scores
from heppr.config.problems import Problems, follow
from heppr.config.repeat import repeat_items
from heppr.config.resolve import resolve
from heppr.errors import ConfigError

# Words from other tools, for which a search by spelling would not find the right key.
_SYNONYMS = {
    "selection": "cut",
    "path": "files",
    "input": "files",
    "xsec": "cross_section",
    "lumi": "luminosity",
    "sumw": "sum_of_weights",
    "branch": "expression",
    "score": "discriminants",
    "systematics": "variations",
    "title": "label",
    "rows": "each",
    "features": "inputs",
    "channels": "regions",
}
_EXPECTED = {
    "float": "a number",
    "int": "a whole number",
    "finite": "a finite number",
    "bool": "true or false",
    "dict": "names with values",
    "tuple": "a list",
    "path": "a path",
}


def load_config(source: str | os.PathLike[str] | Mapping[str, Any]) -> Config:
    """Read, check and resolve a configuration. No input file is touched.

    Parameters
    ----------
    source
        The path of a YAML file, or the same keys as a mapping.

    Raises
    ------
    ConfigError
        With every mistake that was found, and for a file their lines.

    Examples
    --------
    >>> config = load_config({"signal": "s.root", "background": ["tt.root", "qcd/*.root"], "discriminants": "bdt"})
    >>> config.kind, [sample.name for sample in config.all_samples]
    ('binary', ['signal', 'tt', 'qcd'])
    """
    if isinstance(source, Mapping):
        problems = Problems(None)
        problems.document = from_mapping(source)
        base, stem = Path.cwd(), "heppr"
    elif isinstance(source, str | os.PathLike):
        path = _expand_user(os.fspath(source))
        problems = Problems(str(path))
        problems.document = from_file(path, problems)
        base, stem = path.parent.resolve(), path.stem
    else:
        raise ConfigError(f"A configuration is a path or a dict, not {show(source)}.")

    repeat_items(problems)
    written = _validate(problems)
    limit_scores(written.located("classifiers"), [sample.name for sample in written.classes], problems)
    config = resolve(written, listed={key for key, value in problems.document.items() if isinstance(value, list)})
    for check in (check_workflow, check_samples, check_triggers, check_expressions):
        check(written, config, problems)
    output = base / _output(problems) if "output" in written.model_fields_set else Path.cwd() / "results" / stem
    problems.raise_any()
    return config.model_copy(update={"base": base, "output": output})


def _expand_user(text: str) -> Path:
    try:
        return Path(text).expanduser()
    except (RuntimeError, ValueError):  # Like a shell, leave ~name alone when there is no such user.
        return Path(text)


def _output(problems: Problems) -> Path:
    text = problems.document["output"]
    if not text.strip() or not text.isprintable():
        problems.add(("output",), f"{show(text)} is not the name of a folder.")
        return Path()
    for name in re.findall(r"\$\{(\w+)\}", text):
        if name not in os.environ:
            problems.add(("output",), f"The environment variable {name} is not set.")
    return _expand_user(os.path.expandvars(text))


def _validate(problems: Problems) -> Config:
    """Validate the document, dropping faulty values until the rest passes and can be cross-checked."""
    report = True
    while True:
        try:
            return Config.model_validate(problems.document)
        except ValidationError as failure:
            errors = failure.errors(include_url=False)
        if report:
            _report(errors, problems)
        report = False
        # The innermost key goes, and never a list's item, which would shift the positions of the others.
        paths = [follow(problems.document, error["loc"]) for error in errors]
        keyed_paths = [[step for step in path if isinstance(step[0], dict)] for path in paths]
        if problems.full or not all(keyed_paths):
            raise problems.error()
        for *_, (mapping, key) in keyed_paths:
            mapping.pop(key, None)
            problems.damaged.add(key)


def _report(errors: list[Any], problems: Problems) -> None:
    already_damaged, problems.damaged = problems.damaged, set()
    # Unknown keys come first, because a key that is only misspelt is not also missing.
    for error in sorted(errors, key=lambda error: error["type"] == "missing"):
        if problems.full:
            break
        key = error["loc"][-1] if error["loc"] else ""
        if error["type"] == "too_short" and len(error["input"]) >= error["ctx"]["min_length"]:
            continue  # Only the valid items were counted, and the others have errors of their own.
        if error["type"] == "extra_forbidden" and isinstance(error["input"], UnknownKey):
            meant = _nearest_key(key, error["input"].known)
            already_damaged.update(meant)
            hint = f" Did you mean {meant[0]!r}?" if meant else f" The keys here are {', '.join(error['input'].known)}."
            problems.add(error["loc"], f"Unknown key.{hint}")
        elif error["type"] != "missing" or key not in already_damaged:
            problems.add(error["loc"], _explain(error))
    problems.damaged = already_damaged


def _nearest_key(key: str, known: tuple[str, ...]) -> list[str]:
    key = key[:100].casefold()
    return [_SYNONYMS[key]] if _SYNONYMS.get(key) in known else get_close_matches(key, known, n=1)


def _explain(error: Any) -> str:
    kind, location, found = error["type"], error["loc"], show(error["input"])
    if kind == "value_error":
        return str(error["ctx"]["error"])
    if kind == "missing":
        return f"The key {location[-1]!r} is missing." if isinstance(location[-1], str) else "A number is missing."
    if kind == "too_long":
        return f"At most {error['ctx']['max_length']} items are taken."
    if kind == "too_short":
        return f"Too few items: give at least {error['ctx']['min_length']}."
    if expected := _EXPECTED.get(kind.partition("_")[0]):
        hint = ""
        if location[-1] == "<number>":
            hint = " To read it from the files, write such as {tree: Runs, expression: genEventSumw}."
        elif kind == "float_parsing":
            hint = " Write it as in 0.25 or 1e-3, without a unit, comma or percent sign."
        return f"Expected {expected}, not {found}.{hint}"
    return f"{error['msg'].replace('Input should', 'It must')}, not {found}."
