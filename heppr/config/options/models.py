"""Trained models, which are evaluated while the entries are read."""

from collections.abc import Collection, Mapping
from typing import Annotated, Any

from pydantic import Field, WithJsonSchema

from heppr.config.fields import ColumnName, ConfigModel, Expression, InMemory, OneOrMore, Text, show
from heppr.config.problems import Problems

_TEXT = {"type": ["string", "number"]}
_TEXTS = {"anyOf": [_TEXT, {"type": "array", "items": _TEXT}]}
_INPUTS_SCHEMA = {"anyOf": [*_TEXTS["anyOf"], {"type": "object", "additionalProperties": _TEXTS}]}
Inputs = Annotated[tuple[Expression, ...], Field(max_length=2000), OneOrMore(), WithJsonSchema(_INPUTS_SCHEMA)]


def is_function(value: Any) -> bool:
    """Return whether a value from Python is a callable or an estimator."""
    return callable(value) or any(hasattr(value, name) for name in ("predict", "predict_proba", "decision_function"))


class TrainedModelConfig(ConfigModel):
    """A trained model. Use its name like a branch."""

    main_key = "file"

    file: Text | None = Field(
        default=None,
        description="An XGBoost, LightGBM or ONNX file, or TMVA's weights XML. From Python, also a `function`.",
    )
    inputs: Inputs = Field(
        default=(),
        description="Its inputs, in the order of the training, or for ONNX a mapping from the graph's names to them. "
        "Default: the names in the file.",
    )
    feeds: Annotated[tuple[Text, ...], Field(max_length=2000), OneOrMore()] = Field(
        default=(), description="The ONNX name of each input. Not needed if `inputs` is a mapping."
    )
    per_object: bool | None = Field(
        default=None,
        description="`true` if a list input has one value per object, such as a jet; `false` if it holds one entry's "
        "features. Default: inferred from the model and the lists.",
    )
    outputs: Annotated[tuple[ColumnName, ...], Field(max_length=2000), OneOrMore()] = Field(
        default=(), description="Names for its outputs, in order. Each is read as `NAME.output`."
    )
    function: InMemory = Field(
        default=None, description="From Python, in place of `file`: a callable or a fitted estimator."
    )

    @classmethod
    def long_form(cls, value: Any) -> Any:
        """Move a callable or an estimator, given alone or as the file, to ``function``, and list named inputs."""
        if isinstance(value, Mapping) and isinstance(named := value.get("inputs"), Mapping) and "feeds" not in value:
            lists = {name: texts if isinstance(texts, list | tuple) else [texts] for name, texts in named.items()}
            feeds = [name for name, texts in lists.items() for _ in texts]
            value = {**value, "inputs": [text for texts in lists.values() for text in texts], "feeds": feeds}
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
        if model.feeds and len(model.feeds) != len(model.inputs):
            problems.add((*location, "feeds"), "Give a name for each of `inputs`, or give those as a mapping.")
        if model.feeds and model.per_object is not None:
            problems.add(
                (*location, "per_object"), "With named inputs, the graph's shapes decide this. Remove the key."
            )
        if len(set(model.outputs)) < len(model.outputs):
            problems.add((*location, "outputs"), "A name is repeated. Give each output its own.")
        if name in defined:
            problems.add(location, f"{show(name)} is also the name of an alias or a friend. Rename one of them.")
