"""What a configuration leaves to its models' files: their inputs, and the variables to show."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from heppr import io
from heppr.analysis.formulas import formulas_of, load_models
from heppr.analysis.sources import Source
from heppr.columns import Column, Jagged
from heppr.config import Config, Variable
from heppr.errors import ConfigError, ExpressionError, InputError
from heppr.expressions import CONSTANTS, Evaluator, Expression, names, parse
from heppr.workflow.inputs import Inputs

if TYPE_CHECKING:
    from heppr.io.models import TrainedModel

_ENTRIES_SEEN = 1000
# A selection often leaves exactly two jets or four leptons. Longer lists of one length are likely to be features.
_FEW_OBJECTS = 8


class _FirstValues(NamedTuple):
    """A model's inputs for the first entries."""

    inputs: list[Column]
    reads_fixed_arrays: bool


def with_models(config: Config) -> Config:
    """Return the configuration with each model's inputs spelled out, which are its `variables` unless it gives any."""
    models = load_models(config)
    if not models:
        return config
    inputs = {name: _inputs_of(model, config) for name, model in models.items()}
    spelt = {}
    for name, model in models.items():
        given = config.models[name]
        per_object = given.per_object
        if per_object is None and not model.feeds and _takes_arrays(model, config):
            per_object = False
        spelt[name] = given.model_copy(update={"inputs": inputs[name], "feeds": model.feeds, "per_object": per_object})
    update: dict[str, object] = {"models": spelt}
    of_arrays = [name for name, model in spelt.items() if model.feeds or model.per_object is False]
    if config.importance and of_arrays:
        raise ConfigError(
            f"`importance` shuffles single numbers, and the model {of_arrays[0]!r} takes arrays. If it takes a matrix, "
            "list the columns as its `inputs`, as in ['X[0]', 'X[1]']."
        )
    if "variables" not in config.model_fields_set:
        texts = dict.fromkeys(text for name in inputs if name not in of_arrays for text in inputs[name])
        update["variables"] = tuple(Variable.model_construct(expression=text).resolved() for text in texts)
    return config.model_copy(update=update)


def _takes_arrays(model: TrainedModel, config: Config) -> bool:
    """Return whether the model's inputs are arrays of features, where the configuration does not say."""
    if model.input_count is not None and not model.takes_arrays:
        return False
    first = _first_values(model, config)
    if first is None:
        return model.takes_arrays
    lengths = [_fixed_length(column) for column in first.inputs]
    if not any(lengths):
        model.check_inputs()
        return False
    if model.takes_arrays or (first.reads_fixed_arrays and len(lengths) == 1):
        return True
    if not first.reads_fixed_arrays and max(lengths) <= _FEW_OBJECTS:
        return False
    text, length = next(pair for pair in zip(model.inputs, lengths, strict=True) if pair[1])
    raise ConfigError(
        f"The input {text!r} of the model {model.name!r} has {length} values in every entry. If they are {length} "
        f"features, give the model `per_object: false`. If they belong to {length} objects, give it `per_object: true`."
    )


def _first_values(model: TrainedModel, config: Config) -> _FirstValues | None:
    """Return the inputs of the first entries that can be read. None if there are none, as when replotting."""
    for sample in config.all_samples:
        formulas = formulas_of(config, sample.aliases, load_models(config))
        with suppress(InputError, ExpressionError):
            expressions = [formulas(text) for text in model.inputs]
            for file in Inputs(config).all_files(Source.of(sample, config)):
                with suppress(InputError), io.open_input(file) as reader:
                    needed = set().union(*map(names, expressions))
                    present = [name for name in needed if name not in CONSTANTS or reader.has(name)]
                    if chunk := next(reader.between(present, 0, _ENTRIES_SEEN), None):
                        evaluator = Evaluator(chunk.columns, chunk.length)
                        inputs = [evaluator.outline(expression) for expression in expressions]
                        return _FirstValues(inputs, any(map(_is_fixed, chunk.columns.values())))
    return None


def _is_fixed(column: Column) -> bool:
    return isinstance(column, Jagged) and (column.is_fixed or _is_fixed(column.content))


def _fixed_length(column: Column) -> int:
    """Return the length that all of the innermost lists have, if it is above 1, and else 0."""
    if not isinstance(column, Jagged) or not len(column):
        return 0
    if isinstance(column.content, Jagged):
        return _fixed_length(column.content)
    return int(column.counts[0]) if 1 < column.counts.min() == column.counts.max() else 0


def _inputs_of(model: TrainedModel, config: Config) -> tuple[str, ...]:
    """Return the model's inputs, spelt as the first file has them if the user did not list them."""
    sample, ready = config.all_samples[0], tuple(map(_column, model.alternatives))
    if not ready or (ready == model.inputs and not model.replaces_spaces):
        return model.inputs
    with suppress(InputError), io.open_input(Inputs(config).all_files(Source.of(sample, config))[0]) as reader:
        # TMVA's own trees hold each input ready, in a column that is named after its label.
        needed = set().union(*(names(parse(text)) for text in model.inputs)) - {*CONSTANTS, *sample.aliases}
        is_ready = reader.has("classID") or not all(map(reader.has, needed))
        inputs = ready if is_ready and all(map(reader.has, model.alternatives)) else model.inputs
        return _with_spaces(model, inputs, reader.types(), sample.aliases) if model.replaces_spaces else inputs
    return model.inputs


def _with_spaces(
    model: TrainedModel, inputs: Sequence[str], columns: Collection[str], aliases: Collection[str]
) -> tuple[str, ...]:
    """Take the column ``jet pt`` for LightGBM's ``jet_pt``, unless an alias has that name."""
    from heppr.io.models.inputs import columns_with_spaces

    spelt = []
    for text, name in zip(inputs, model.alternatives, strict=True):
        matches = [] if name in aliases else columns_with_spaces(name, columns)
        candidates = [name, *matches] if name in columns else matches
        if len(candidates) > 1:
            raise ConfigError(
                f"The input {name!r} of the model {model.name!r} could be the column"
                f" {' or '.join(map(repr, candidates))}, since LightGBM writes a space as an underscore. List the"
                " model's 'inputs'."
            )
        spelt.append(_column(matches[0]) if matches else text)
    return tuple(spelt)


def _column(name: str) -> str:
    return str(Expression("name", label=name))
