"""What ``heppr inspect`` says of a model."""

from __future__ import annotations

from pathlib import Path

from heppr.io.models import formats
from heppr.io.models.predictor import shown
from heppr.io.models.trained import count_outputs, name_outputs


def describe(path: str | Path) -> str:
    """Return the model's kind, its inputs in their order, and its outputs, as lines of plain text."""
    with formats.blaming(f"the model in {path}"):
        predictor = formats.read(Path(path)).predictor
        count = predictor.input_count
        named = predictor.named_arrays
        shapes = named.shapes if named and (named.are_needed or (len(named.shapes) > 1 and not count)) else {}
        outputs = {}
        if count or shapes:
            outputs = name_outputs("model", (), predictor, count_outputs(predictor, count or 0, list(shapes)))
    lines = [f"{path}: {predictor.kind}"]
    if shapes:
        lines += [f"Inputs ({len(shapes)}):", *(f"  {name}: {shown(shape)}" for name, shape in shapes.items())]
    elif predictor.input_names:
        lines.append(f"Inputs ({count}):")
        labels = predictor.input_labels or predictor.input_names
        for name, label in zip(predictor.input_names, labels, strict=True):
            lines.append(f"  {name}" if label == name else f"  {name} (or the column {label})")
    else:
        lines.append(f"Inputs ({count or 'any number'}): not named in the file, so list them under 'inputs'")
    if outputs:
        lines += [f"Outputs ({len(outputs)}), if it is named 'model':", *(f"  {output}" for output in outputs)]
    return "\n".join(lines)
