"""weaver's predictions: a flag `label_X` and a score `score_label_X` for each class X."""

from heppr.expressions.lists import flatten
from heppr.starter.clues import BACKGROUND, suggests
from heppr.starter.draft import Draft, column, equals, title, variable
from heppr.starter.preview import Preview
from heppr.starter.weights import guess_weight


def propose(preview: Preview) -> Draft | None:
    """Return the classes, or signal and background if there are two; None for any other file."""
    flags = preview.read(name for name in preview.types if f"score_{name}" in preview.types)
    masks = {name: mask for name, values in flags.items() if (mask := flatten(values) == 1).any()}
    if len(flags) < 2 or not masks or any((flatten(flags[name]) != mask).any() for name, mask in masks.items()):
        return None
    draft = Draft("weaver's predictions")
    guess_weight(draft, preview, next(iter(flags.values())), masks.values())
    samples = {name: {"name": title(name.removeprefix("label_")), "cut": equals(column(name), 1)} for name in flags}
    # A class that is missing here may be in the next file.
    absent = [name for name in flags if name not in masks]
    note = f"no entry was seen of {', '.join(absent)}" if absent else ""
    if len(flags) > 2:
        scored = [sample | {"score": column(f"score_{name}")} for name, sample in samples.items()]
        draft.add_list("classes", scored, note)
        return draft
    signal, background = sorted(samples, key=lambda name: suggests(name, BACKGROUND))
    draft.add_list("signal", [samples[signal]], "guessed: the two classes may have to be swapped")
    draft.add_list("background", [samples[background]], note)
    draft.add_list("discriminants", [variable(column(f"score_{signal}"))])
    return draft
