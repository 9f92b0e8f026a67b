"""What a configuration leaves to its models' files: their inputs, and the variables to show."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from heppr import io
from heppr.analysis.formulas import load_models
from heppr.analysis.sources import Source
from heppr.config import Config, Variable
from heppr.errors import ConfigError, InputError
from heppr.expressions import CONSTANTS, Expression, names, parse
from heppr.workflow.inputs import Inputs

if TYPE_CHECKING:
    from heppr.io.models import TrainedModel


def with_models(config: Config) -> Config:
    """Return the configuration with each model's inputs spelled out, which are its `variables` unless it gives any."""
    models = load_models(config)
    if not models:
        return config
    inputs = {name: _inputs_of(model, config) for name, model in models.items()}
    update: dict[str, object] = {
        "models": {name: config.models[name].model_copy(update={"inputs": inputs[name]}) for name in models}
    }
    if "variables" not in config.model_fields_set:
        texts = dict.fromkeys(text for listed in inputs.values() for text in listed)
        update["variables"] = tuple(Variable.model_construct(expression=text).resolved() for text in texts)
    return config.model_copy(update=update)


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
