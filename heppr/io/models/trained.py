"""A trained model under its name, with its inputs and the columns that it provides."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from heppr.columns import Array
from heppr.errors import ConfigError
from heppr.expressions import Expression, predicted
from heppr.expressions.providers import as_whole, indexable
from heppr.io.models import formats, functions
from heppr.io.models.formats import Content, blaming
from heppr.io.models.inputs import check_feeds, check_inputs, own_arrays, own_inputs
from heppr.io.models.predictor import Predictor, Unusable, predict_by_name, predict_in_blocks

# More levels of lists than any column has.
_ALL_DIMENSIONS = 32
# The size that is tried for a dimension of any size. A graph may look for each particle's nearest neighbours.
_TRIED_SIZE = 64


@dataclass(frozen=True, eq=False)
class TrainedModel:
    """A provider of columns. It pickles with its content, so a worker needs no access to the file.

    Attributes
    ----------
    inputs
        The texts of the expressions that feed it.
    alternatives
        For each input, the name of a column that holds it ready, as in TMVA's own trees. It is a name and no
        expression. Empty if the inputs were listed by the user.
    columns
        The names that it provides, each with the position of its output.
    feeds
        For each input, the name under which an ONNX graph takes it. Empty if the inputs fill a matrix.
    takes_arrays
        Whether an input's list is one entry's array, and not a value for each of several objects.
    """

    name: str
    inputs: tuple[str, ...]
    alternatives: tuple[str, ...]
    columns: dict[str, int]
    output_count: int
    source: Any = field(repr=False)
    """A file's `Content`, or the function that stands in for it."""
    feeds: tuple[str, ...] = ()
    takes_arrays: bool = False

    @property
    def input_count(self) -> int | None:
        """How many numbers it takes for each entry, if it says."""
        return _predictor(self.source).input_count

    @property
    def replaces_spaces(self) -> bool:
        """Whether an underscore in the name of an input may stand for a space."""
        return _predictor(self.source).replaces_spaces

    @property
    def fingerprint(self) -> str | None:
        """A hash of the content, or None for a function, which can change unseen."""
        return self.source.digest if isinstance(self.source, Content) else None

    def predict(self, columns: Sequence[Array], /) -> Array:
        """Return a row of all outputs for each entry. Threads may call it at once."""
        with blaming(f"the model {self.name!r}"):
            outputs = _outputs(_predictor(self.source), self.feeds, columns)
            if outputs.shape[1] != self.output_count:
                raise Unusable(
                    f"It gives {outputs.shape[1]} outputs for each entry, not {self.output_count}. Name each of them"
                    " under 'outputs'."
                )
        return outputs

    def expression_of(self, inputs: Sequence[Expression]) -> dict[str, Expression]:
        """Return what to substitute for the model's names. With several outputs, its own name awaits an index."""
        inputs = [as_whole(expression, self._dimensions(position)) for position, expression in enumerate(inputs)]
        outputs = {column: predicted(self, position, inputs, name=column) for column, position in self.columns.items()}
        whole = indexable(self.name, list(outputs.values())) if len(outputs) > 1 else next(iter(outputs.values()))
        return {**outputs, self.name: whole}

    def _dimensions(self, position: int) -> int:
        """How many inner levels of an input's lists belong to one entry."""
        named = _predictor(self.source).named_arrays
        if not (self.feeds and named):
            return _ALL_DIMENSIONS if self.takes_arrays else 0
        shape = named.shapes[self.feeds[position]]
        # Several inputs for one name are stacked along its first dimension.
        return len(shape) - 1 if self.feeds.count(self.feeds[position]) > 1 or shape == (1,) else len(shape)

    def check_inputs(self) -> None:
        """Refuse its inputs unless each is one of the numbers that it takes."""
        check_inputs(self.name, self.inputs, _predictor(self.source))


def load_model(
    name: str,
    file: Path | None,
    function: Any = None,
    inputs: Sequence[str] = (),
    outputs: Sequence[str] = (),
    *,
    feeds: Sequence[str] = (),
    per_object: bool | None = True,
) -> TrainedModel:
    """Load a model from a file, or take a callable or a fitted estimator, and check its inputs and outputs.

    Both default to those that the model names. With `per_object` None, fewer inputs than the model takes are held to
    be arrays.
    """
    with blaming(f"the model {name!r}" + (f" in {file}" if file else "")):
        source: Any
        if file is not None:
            source = formats.read(file)
        else:
            source = Content.of(saved) if (saved := functions.saved_booster(function)) else function
        predictor = _predictor(source)
        alternatives: tuple[str, ...] = ()
        if not feeds and predictor.named_arrays and predictor.named_arrays.are_needed:
            inputs, feeds = own_arrays(name, inputs, predictor.named_arrays)
        elif not inputs:
            inputs, alternatives = own_inputs(predictor)
        are_too_few = 0 < len(inputs) < (predictor.input_count or 0)
        takes_arrays = bool(feeds) or (are_too_few if per_object is None else bool(inputs) and not per_object)
        if feeds:
            check_feeds(name, feeds, predictor)
        elif not takes_arrays:
            check_inputs(name, inputs, predictor)
        if not isinstance(source, Content):
            count = functions.output_count(source) or len(outputs) or 1
        elif takes_arrays and not feeds and not predictor.input_count:
            count = len(outputs) or predictor.output_count or 1
        else:
            count = count_outputs(predictor, predictor.input_count or len(inputs), feeds)
    columns = name_outputs(name, outputs, predictor, count)
    return TrainedModel(name, tuple(inputs), alternatives, columns, count, source, tuple(feeds), takes_arrays)


def count_outputs(predictor: Predictor, inputs: int, feeds: Sequence[str] = ()) -> int:
    """Where it is not known, try the model on two entries, which also shows a fault before any data is read."""
    if predictor.output_count:
        return predictor.output_count
    if not (feeds and predictor.named_arrays):
        return int(predict_in_blocks(predictor, [np.zeros(2)] * inputs).shape[1])
    arrays = {}
    for name, shape in predictor.named_arrays.shapes.items():
        sizes = [size or _TRIED_SIZE for size in shape]
        if shape and shape[0] is None and feeds.count(name) > 1:
            sizes[0] = feeds.count(name)
        arrays[name] = np.ones((2, *sizes))
    return int(predictor.named_arrays.predict(arrays).shape[1])


def _outputs(predictor: Predictor, feeds: Sequence[str], columns: Sequence[Array]) -> Array:
    if feeds and predictor.named_arrays:
        return predict_by_name(predictor.named_arrays, feeds, columns)
    return predict_in_blocks(predictor, columns)


def name_outputs(model: str, outputs: Sequence[str], predictor: Predictor, count: int) -> dict[str, int]:
    """Return the columns that a model with so many outputs provides, each with its position."""
    only = 1 if predictor.is_classifier and count == 2 else 0 if count == 1 else None
    if only is not None and len(outputs) <= 1:
        return {f"{model}.{outputs[0]}" if outputs else model: only}
    own = predictor.output_names if len(predictor.output_names) == count else ()
    if not outputs:
        return {f"{model}.{own[position]}" if own else f"{model}[{position}]": position for position in range(count)}
    if len(outputs) != count:
        noun = "output" if count == 1 else "outputs"
        raise ConfigError(f"The model {model!r} has {count} {noun}, but 'outputs' lists {len(outputs)}.")
    for position, output in enumerate(outputs):
        if outputs.index(output) != position:
            raise ConfigError(f"The model {model!r} has {output!r} twice in 'outputs'.")
        if output in own and own[position] != output:
            raise ConfigError(
                f"The outputs of the model {model!r} are in another order than its own: {', '.join(own)}."
            )
    return {f"{model}.{output}": position for position, output in enumerate(outputs)}


def _predictor(source: Any) -> Predictor:
    return source.predictor if isinstance(source, Content) else functions.load(source)
