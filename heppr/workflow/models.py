"""What a configuration leaves to its models' files: their inputs, and the variables to show."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING

from heppr import io
from heppr.analysis.formulas import load_models
from heppr.analysis.sources import Source
from heppr.config import Config, Variable
from heppr.errors import InputError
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
        "models": {name: each.model_copy(update={"inputs": inputs[name]}) for name, each in config.models.items()}
    }
    if "variables" not in config.model_fields_set:
        texts = dict.fromkeys(text for each in inputs.values() for text in each)
        update["variables"] = tuple(Variable.model_construct(expression=text).resolved() for text in texts)
    return config.model_copy(update=update)


def _inputs_of(model: TrainedModel, config: Config) -> tuple[str, ...]:
    """TMVA's own trees hold each input ready, in a column that is named after its label."""
    ready, sample = tuple(str(Expression("name", label=name)) for name in model.alternatives), config.all_samples[0]
    if ready and ready != model.inputs:
        with suppress(InputError), io.open_input(Inputs(config).all_files(Source.of(sample, config))[0]) as reader:
            needed = set().union(*(names(parse(text)) for text in model.inputs)) - {*CONSTANTS, *sample.aliases}
            if all(map(reader.has, model.alternatives)) and (reader.has("classID") or not all(map(reader.has, needed))):
                return ready
    return model.inputs
