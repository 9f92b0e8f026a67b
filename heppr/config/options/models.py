"""Trained models, which are evaluated while the entries are read."""

from collections.abc import Collection, Mapping
from typing import Annotated, Any

from pydantic import Field

from heppr.config.fields import ColumnName, ConfigModel, Expression, InMemory, OneOrMore, Text, show
from heppr.config.problems import Problems


def is_function(value: Any) -> bool:
    """Return whether a value from Python is a callable or an estimator."""
    return callable(value) or any(hasattr(value, name) for name in ("predict", "predict_proba", "decision_function"))


class TrainedModelConfig(ConfigModel):
    """A trained model. Its name is a column, which serves wherever a branch does."""

    main_key = "file"

    file: Text | None = Field(
        default=None,
        description="An XGBoost, LightGBM or ONNX file, or TMVA's weights XML. From Python, also a `function`.",
    )
    inputs: Annotated[tuple[Expression, ...], Field(max_length=2000), OneOrMore()] = Field(
        default=(), description="Its inputs, in the order of the training. Default: the names in the file."
    )
    outputs: Annotated[tuple[ColumnName, ...], Field(max_length=2000), OneOrMore()] = Field(
        default=(), description="Names for its outputs, in order. Each is read as `NAME.output`."
    )
    function: InMemory = Field(
        default=None, description="From Python, in place of `file`: a callable or a fitted estimator."
    )

    @classmethod
    def long_form(cls, value: Any) -> Any:
        """Move a callable or an estimator, given alone or as the file, to ``function``."""
        if is_function(value):
            return {"function": value}
        if isinstance(value, Mapping) and is_function(value.get("file")) and "function" not in value:
            return {**value, "file": None, "function": value["file"]}
        return super().long_form(value)


def check_models(models: Mapping[str, TrainedModelConfig], defined: Collection[str], problems: Problems) -> None:
    """Record each model that has no source or two, repeats an output, or has a name that is ``defined`` otherwise."""
    for name, model in models.items():
        location = ("models", name)
        if model.function is not None and not is_function(model.function):
            message = "`function` takes a callable or a fitted estimator, from Python. For a file, give `file`."
            problems.add((*location, "function"), message)
        elif model.function is not None and model.file:
            problems.add((*location, "function"), "Give `file` or `function`, not both.")
        elif model.function is None and not model.file:
            problems.add((*location, "file"), "The key 'file' is missing.", ("function",))
        if len(set(model.outputs)) < len(model.outputs):
            problems.add((*location, "outputs"), "A name is repeated. Give each output its own.")
        if name in defined:
            problems.add(location, f"{show(name)} is also the name of an alias or a friend. Rename one of them.")
