"""Signal and background that are kept apart: in two files, or in trees of one."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from heppr.starter import guess
from heppr.starter.clues import BACKGROUND, SCORE, SIGNAL, suggests
from heppr.starter.draft import BLANK, Draft, listed, title
from heppr.starter.preview import Preview
from heppr.starter.survey import Survey
from heppr.starter.weights import sample_weights

_BACKGROUND_TREE = re.compile(rf"{BACKGROUND.pattern}|\bb$")
_NO_SAMPLE = re.compile(r"\b(?:data|obs\w*|train\w*|up|down)\b")


@dataclass(frozen=True)
class _ProposedSample:
    preview: Preview
    keys: dict[str, str]
    note: str


def in_two_files(signal: Survey, background: Survey) -> Draft | None:
    """Return the first pair of trees that share a score, or None."""
    for ours in signal.previews:
        same_name = (theirs for theirs in background.previews if theirs.file.tree == ours.file.tree)
        if theirs := next(same_name, next(iter(background.previews), None)):
            first = _ProposedSample(ours, signal.keys(ours), signal.note(ours))
            if draft := _propose([first], [_ProposedSample(theirs, background.keys(theirs), background.note(theirs))]):
                return draft
    return None


def in_named_trees(given: Survey) -> Draft | None:
    """Return the trees that are named as signal against the others, or None if there are none."""
    trees = {preview.file.tree: preview for preview in given.previews if preview.file.tree}
    trees = {name: preview for name, preview in trees.items() if not suggests(name, _NO_SAMPLE)}
    signals = [name for name in trees if suggests(name, SIGNAL) and not suggests(name, BACKGROUND)]
    if not signals:
        return None
    # A tree of bookkeeping shares few columns with one of events.
    columns = set(trees[signals[0]].types)
    backgrounds = [
        name
        for name, preview in trees.items()
        if name not in signals
        and (suggests(name, _BACKGROUND_TREE) or 2 * len(columns & set(preview.types)) > len(columns))
    ]
    sides = [
        [
            _ProposedSample(trees[name], {"name": title(name), "tree": name}, "guessed from the trees' names")
            for name in names
        ]
        for names in (signals, backgrounds)
    ]
    return _propose(*sides) if backgrounds else None


def in_unnamed_trees(given: Survey) -> Draft | None:
    """Return blanks for two trees, if several hold the same score and nothing says which is signal."""
    if not given.previews:
        return None
    score = next((name for name in given.previews[0].types if suggests(name, SCORE)), None)
    trees = [preview for preview in given.previews if score in preview.types]
    if len(trees) < 2:
        return None
    note = f"one of {listed(str(preview.file.tree) for preview in trees)}"
    return _propose(*([_ProposedSample(preview, {"tree": BLANK}, note)] for preview in trees[:2]), is_order_known=False)


def _propose(
    signals: Sequence[_ProposedSample], backgrounds: Sequence[_ProposedSample], *, is_order_known: bool = True
) -> Draft | None:
    others = [table.preview for table in (*signals[1:], *backgrounds[1:])]
    scores = guess.propose_pair(signals[0].preview, backgrounds[0].preview, others, is_order_known=is_order_known)
    if scores is None:
        return None
    weights = sample_weights([(table.preview, table in signals) for table in (*signals, *backgrounds)])
    is_shared = len(set(weights)) == 1
    draft, own_weights = Draft(scores.title), iter(weights)
    for role, samples in (("signal", signals), ("background", backgrounds)):
        draft.add_list(role, [])
        for sample in samples:
            weight, note = (None, "") if is_shared else next(own_weights)
            weight = BLANK if weight and not is_order_known else weight
            draft.add_item(
                sample.keys | ({"weight": weight} if weight else {}), "; ".join(filter(None, (sample.note, note)))
            )
    weight, note = weights[0]
    if is_shared and weight:
        draft.add("weight", weight, note)
    elif is_shared and note:
        draft.remark(note)
    draft.keys += scores.keys
    return draft
