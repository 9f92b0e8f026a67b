"""Which expressions feed a model. Wrong ones give plausible scores, so all that the file says of them is checked."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from heppr.errors import ConfigError, ExpressionError
from heppr.expressions import Expression, parse
from heppr.io.models.predictor import NamedArrays, Predictor, shown


def own_inputs(predictor: Predictor) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Return the expressions that the model names, and the column that can stand in for each."""
    columns = tuple(predictor.input_labels or predictor.input_names)
    texts = zip(predictor.input_names, columns, strict=True)
    return tuple(text if _canonical(text) else str(Expression("name", label=column)) for text, column in texts), columns


def own_arrays(model: str, inputs: Sequence[str], named: NamedArrays) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Return the inputs of a graph that takes arrays, and its name for each. They default to columns of those names."""
    names = tuple(named.shapes)
    if inputs and len(names) > 1:
        raise ConfigError(f"The model {model!r} takes arrays, so give 'inputs' as a mapping from {_listed(named)}.")
    if inputs:
        return tuple(inputs), names * len(inputs)
    return tuple(str(Expression("name", label=name)) for name in names), names


def check_feeds(model: str, feeds: Sequence[str], predictor: Predictor) -> None:
    """Refuse a mapping of inputs unless it has exactly the names of an ONNX graph's, and fills their shapes."""
    named = predictor.named_arrays
    if named is None:
        raise ConfigError(f"Only ONNX takes 'inputs' as a mapping. For the model {model!r}, give a list.")
    if set(feeds) != set(named.shapes):
        given = ", ".join(dict.fromkeys(feeds))
        raise ConfigError(f"The inputs of the model {model!r} are {_listed(named)}, but 'inputs' has {given}.")
    for name, shape in named.shapes.items():
        if feeds.count(name) > 1 and shape[:1] not in ((None,), (feeds.count(name),)):
            raise ConfigError(
                f"The input {name!r} of the model {model!r} takes {shown(shape)} for each entry, but"
                f" {feeds.count(name)} expressions are listed for it. A list fills the first dimension."
            )


def _listed(named: NamedArrays) -> str:
    return ", ".join(f"{name} ({shown(shape)})" for name, shape in named.shapes.items())


def columns_with_spaces(name: str, columns: Iterable[str]) -> list[str]:
    """Return the other columns that LightGBM would give this name, such as ``jet pt`` for ``jet_pt``."""
    return sorted(column for column in columns if column != name and column.replace(" ", "_") == name)


def check_inputs(model: str, inputs: Sequence[str], predictor: Predictor) -> None:
    """Refuse a wrong number of inputs, and names that the model has at other positions."""
    names, count = predictor.input_names, predictor.input_count
    if not inputs:
        raise ConfigError(
            f"The model {model!r} does not name its {f'{count} ' if count else ''}inputs. List them under 'inputs', in"
            " the order of the training."
        )
    own = f" Its own are: {', '.join(names)}." if names else ""
    if count is not None and len(inputs) != count:
        raise ConfigError(f"The model {model!r} takes {count} inputs, but 'inputs' lists {len(inputs)}.{own}")
    for position, text in enumerate(inputs):
        places = _places(text, predictor)
        if places and position not in places:
            raise ConfigError(
                f"The inputs of the model {model!r} are in another order than in its training: {text!r} is number"
                f" {position + 1} in 'inputs', and number {min(places) + 1} in the model.{own}"
            )


def _places(text: str, predictor: Predictor) -> set[int]:
    """Where the model has this input, by the strictest likeness that finds it."""
    known = [*enumerate(predictor.input_names), *enumerate(predictor.input_labels)]
    for spelling in (_canonical, _letters):
        if spelling(text) and (places := {place for place, name in known if spelling(name) == spelling(text)}):
            return places
    return set()


def _canonical(text: str) -> str:
    try:
        return str(parse(text))
    except ExpressionError:
        return ""


def _letters(text: str) -> str:
    """What ``abs(eta)`` and ``abs_Eta`` share."""
    return re.sub(r"[\W_]", "", text).casefold()
