"""Write docs/configuration.md from the configuration's models. Run it after changing a field or its description."""

import json
from collections.abc import Iterator
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic.fields import FieldInfo

from heppr.config import Config
from heppr.config.document import MAX_BYTES, MAX_CHARACTERS, MAX_DEPTH, MAX_VALUES
from heppr.config.fields import ConfigModel, Expression
from heppr.config.options.classifiers import MAX_SCORE_CHARACTERS, MAX_SCORES
from heppr.config.problems import MAX_REPORTED

PAGE = Path(__file__).parents[1] / "docs" / "configuration.md"

HEAD = rf"""<!-- Written by scripts/make_reference.py. Edit that script or the models, and run it. -->

# Configuration

A configuration is a YAML file, or from Python a dict with the same keys. The smallest one is:

```yaml
signal: signal.root
background: background.root
discriminants: bdt
```

`heppr example DIR` writes commented ones. `heppr check CONFIG` lists the mistakes in one, up to {MAX_REPORTED}
at once, with their lines. `heppr schema` prints a JSON Schema for editors.

## Workflows

| Workflow | Needs | Also takes |
|---|---|---|
| Signal against background | `signal`, `background`, `discriminants` | `importance`, `parameter_label`, and \
`beta` and `partial_auc` under `metrics` |
| Several classes | `classes`, with a `score` each, or `classifiers`, or a `prediction` | `against`, and \
`average_over` under `metrics` |
| Regression | `target`, `predictions` | `samples`, `target_label` |

All three take `models`, `variables`, `regions`, `versus`, `reference`, and one of `train`, `split` and `folds`. The
first two also take `working_points`, `optimize`, `fit`, `observed`, `agreement`, `variations`, `reweight`,
`calibration` and `exports`. Classes
with only a `prediction` have nothing to cut on, so they take no `working_points`, `optimize` or `against`.

An unknown key is an error, and so is a key that would have no effect. If signal and background are stored histograms,
all samples must be, `discriminants` is one name (default `discriminant`), and keys that act on entries are refused:
a variation can then only be a `normalisation`.

## Short forms

- A list of one item needs no brackets: `exports: root`.
- A string stands for an item's main key: `files` of a sample, `expression` of a discriminant.
- Option values may be in any letter case: `style: cms`.
- A lone sample is named `signal` or `background`. In a list, `mc/ttH.root` is named `ttH` and `mc/tt/*.root` is named
  `tt`. A name that is repeated or cannot be derived is an error. One observed sample is named `observed`.

## Repeating an item

A sample, discriminant, prediction, classifier, variation or region with `each` is repeated:

```yaml
signal:
  name: m{{mass}}_{{year}}
  group: m{{mass}}
  files: sig/m{{mass}}_{{year}}.root
  parameter: '{{mass}}'
  scale: 1
  each: {{mass: [300, 500, 800], year: [2017, 2018]}}   # every combination
background:
  name: '{{process}}'
  files: mc/{{process}}/*.root
  expected_yield: '{{events}}'
  each: [{{process: tt, events: 8300}}, {{process: tW, events: 720}}]   # one item for each row
discriminants: {{name: 'pnn{{mass}}', signal: 'm{{mass}}', each: {{mass: [300, 500, 800]}}}}
```

- Only the declared names are replaced, in any value or key of the item. So `$m_{{X}}$` stays as it is, and
  `$m_{{{{mass}}}}$` becomes `$m_{{300}}$`.
- `each: {{i: {{from: 1, to: 100}}}}` takes the whole numbers of a range, with both ends.
- A value that is only `'{{name}}'` can stand for anything, such as a list of files.
- `each: {{rows: [...], year: [2017, 2018]}}` takes each row in each year. The last name changes fastest.
- A name that is never used is an error. A table of rows may have spare columns, so that a YAML anchor can share it.

## Defaults and inheritance

| Top-level key | In a sample |
|---|---|
| `files`, `tree`, `weight`, `friends`, `luminosity`, `sum_of_weights`, `train` | The sample's own replaces it whole. \
`weight: 1` drops an inherited weight, and `friends: {{}}` inherited friends |
| `aliases` | Merged by name; the sample's wins |
| `cut` | Entries must pass both |

A sample is normalised by one of `cross_section`, `expected_yield` and `scale`. If one sample is, all must be. If one
has a training set, all must have one.

Observed samples inherit `files`, `tree`, `cut`, `aliases` and `friends`. They have no weight, normalisation, training
set or variations.

## Paths

Relative paths, `output` included, start at the configuration's folder; for a dict, at the working directory. `~` and
`${{VAR}}` expand. A path that exists is never read as a glob.

## YAML traps

heppr refuses these with a hint; single quotes fix them. Repeated keys and tags are refused too. Anchors, aliases
and `<<` merges work.

| Written | YAML reads | Write |
|---|---|---|
| `cut: !flag` | a tag | `cut: '!flag'` |
| `files: *.root` | an alias | `files: '*.root'` |
| `color: #ff0000` | a comment | `color: '#ff0000'` |
| `label: "$\tau$"` | a tab, then `au` | `label: '$\tau$'` |
| `weight: a ? b : c` | a second key | `weight: 'a ? b : c'` |
| `parameter: {{mass}}` | keys with values | `parameter: '{{mass}}'` |
| `discriminants: [max(x,y)]` | two items | `discriminants: ['max(x,y)']` |
| `discriminants: [score[0]]` | a list in a list | `discriminants: ['score[0]']` |

Text keeps its spelling (`name: 010`, `label: no`), and `1e-3` is a number. Numbers must be finite.

## Limits

| What | At most |
|---|---|
| The file | {MAX_BYTES:,} bytes |
| Nesting | {MAX_DEPTH} levels |
| With YAML aliases written out, and again for all that `each` writes out | {MAX_VALUES:,} values and \
{MAX_CHARACTERS:,} characters |
| The scores of `classifiers`, over all classes and folds | {MAX_SCORES:,}, of {MAX_SCORE_CHARACTERS:,} characters |

The tables below give the limits of single keys.
""".replace("\\\n", "")

_PLAIN = {str: "text", float: "number", int: "integer", bool: "boolean", Path: "path", NoneType: "name → list, or rows"}
_BOUNDS = {"gt": "> {}", "ge": "≥ {}", "le": "≤ {}", "lt": "< {}", "max_length": "(at most {:,})"}


def title(model: type[ConfigModel]) -> str:
    """Turn a class's name into a heading."""
    name = model.__name__.removesuffix("Config")
    words = "".join(f" {letter.lower()}" if letter.isupper() else letter for letter in name)
    return "Top level" if model is Config else words.strip().capitalize()


def models_in(annotation: Any) -> Iterator[type[ConfigModel]]:
    """Yield a model and those nested in it, in the order of their keys."""
    if isinstance(annotation, type) and issubclass(annotation, ConfigModel):
        yield annotation
        inner = [field.annotation for field in annotation.keys_taken().values()]
    else:
        inner = list(get_args(annotation))
    for part in inner:
        yield from models_in(part)


def describe(annotation: Any, metadata: Any = ()) -> str:
    """Say in words what a type takes."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return describe(arguments[0], [*arguments[1:], *metadata])
    constraints = [part for item in metadata for part in getattr(item, "metadata", [item])]
    if get_args(Expression)[-1] in constraints:
        words = "expression"
    elif origin in (Union, UnionType):
        words = " or ".join(describe(option) for option in arguments if option is not NoneType)
    elif origin is Literal:
        words = ", ".join(f"`{option}`" for option in arguments)
    elif origin is tuple and arguments[-1] is not Ellipsis:
        words = f"[{', '.join(map(describe, arguments))}]"
    elif origin in (tuple, list):
        words = f"list of {describe(arguments[0])}"
    elif origin is dict:
        words = f"name → {describe(arguments[1])}"
    elif isinstance(annotation, type) and issubclass(annotation, ConfigModel):
        words = f"[{title(annotation).lower()}](#{title(annotation).lower().replace(' ', '-')})"
    else:
        words = _PLAIN.get(annotation, "any")
    bounds = {key: getattr(item, key) for item in constraints for key in _BOUNDS if hasattr(item, key)}
    if "gt" in bounds:
        bounds.pop("ge", None)
    limits = ", ".join(pattern.format(bounds[key]) for key, pattern in _BOUNDS.items() if key in bounds)
    return f"{words} {limits}".strip()


def default(field: FieldInfo) -> str:
    """Show a default that is a plain value. The description gives those that are derived."""
    if field.is_required():
        return "required"
    if field.default_factory or field.default in (None, "", ()):
        return ""
    return "`" + json.dumps(field.default).replace('"', "") + "`"


def section(model: type[ConfigModel]) -> str:
    """Return the heading and the table of one model."""
    summary = (model.__doc__ or "").partition("\n\n")[0].strip()
    if model.main_key:
        summary += f" A plain string sets `{model.main_key}`."
    lines = [f"## {title(model)}", "", summary, "", "| Key | Takes | Default | Meaning |", "|---|---|---|---|"]
    for key, field in sorted(model.keys_taken().items(), key=lambda pair: pair[0] == "each"):
        cells = (f"`{key}`", describe(field.annotation, field.metadata), default(field), field.description or "")
        lines.append("| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |")
    return "\n".join(lines) + "\n"


def page() -> str:
    """Return the whole page."""
    return "\n".join([HEAD, *map(section, dict.fromkeys(models_in(Config)))])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
