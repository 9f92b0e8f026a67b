"""The configuration of `heppr init`: choosing the tree, and the first layout that fits it."""

import glob
import re
from dataclasses import dataclass
from pathlib import Path

from heppr.errors import InputError
from heppr.io import Contents, InputFile, find_files, list_contents
from heppr.starter import flavour, guess, histograms, tmva, weaver
from heppr.starter.draft import Draft
from heppr.starter.preview import Preview

_LAYOUTS = (tmva.propose, weaver.propose, flavour.propose, guess.propose)
_MAIN_TREE = re.compile("(?:.*/)?(?:test|testtree|events|nominal|jets)", re.IGNORECASE)


@dataclass(frozen=True)
class _Input:
    """What the user named: its absolute pattern, and the trees with entries of one of its files, likeliest first."""

    pattern: str
    file: InputFile
    contents: Contents
    previews: list[Preview]

    def keys(self, preview: Preview) -> dict[str, str]:
        tree = preview.file.tree
        return {"files": self.pattern} | ({"tree": tree} if tree else {})

    def note(self, preview: Preview) -> str:
        return "guessed among its trees" if len(self.previews) > 1 and not _is_main(preview) else ""


def propose_config(file: str, background: str | None = None) -> str:
    """Return a commented configuration that runs as it is, wherever it is saved.

    Parameters
    ----------
    file
        A path, URL, glob or ``file.root:tree``, with labelled entries or histograms; with `background`, the signal.
    background
        Likewise, the background.

    Raises
    ------
    InputError
        If nothing in the files looks like something to judge.
    """
    head = Draft("")
    draft = _for_one(head, _survey(file)) if background is None else _for_two(head, _survey(file), _survey(background))
    lines = [f"# Read as {draft.title}.", "# Save this as config.yaml, and then: heppr run config.yaml", ""]
    if any("guessed" in line for line in head.lines + draft.lines):
        lines.insert(1, "# Check the lines that are marked as guessed.")
    return "\n".join([*lines, *head.lines, *draft.lines, ""])


def _for_one(head: Draft, given: _Input) -> Draft:
    head.add("files", given.pattern)
    for layout in _LAYOUTS:
        for preview in given.previews:
            if draft := layout(preview):
                if preview.file.tree:
                    head.add("tree", preview.file.tree, given.note(preview))
                return draft
    if not given.file.tree and (draft := histograms.propose(given.file, given.contents.histograms)):
        return draft
    _require_entries(given)
    missing = "no label with a score, and no target with a prediction" if given.previews else "no signal and background"
    raise InputError(
        f"Found {missing} in {given.pattern}. If it holds one class, name two files: `heppr init SIGNAL BACKGROUND`. "
        "`heppr inspect` lists the names for a configuration of your own."
    )


def _for_two(head: Draft, signal: _Input, background: _Input) -> Draft:
    sides = {"signal": signal, "background": background}
    if signal.file == background.file:
        raise InputError(f"Signal and background are both {signal.pattern}. Name a labelled file only once.")
    for ours in signal.previews:
        same_name = (theirs for theirs in background.previews if theirs.file.tree == ours.file.tree)
        theirs = next(same_name, next(iter(background.previews), None))
        if theirs and (draft := guess.propose_pair(ours, theirs)):
            for (role, side), preview in zip(sides.items(), (ours, theirs), strict=True):
                head.add(role, side.keys(preview), side.note(preview))
            return draft
    names = sorted(set(signal.contents.histograms) & set(background.contents.histograms))
    if name := histograms.shared(signal.file, background.file, names):
        for role, side in sides.items():
            head.add(role, {"files": side.pattern, "histogram": name}, "guessed: the histogram")
        return Draft("stored histograms of the score, with signal at the high end")
    _require_entries(signal, background)
    raise InputError(
        f"{signal.pattern} and {background.pattern} share no column or histogram that could be a score. "
        "`heppr inspect` lists what each holds."
    )


def _require_entries(*inputs: _Input) -> None:
    for given in inputs:
        if not given.previews and (given.file.tree or not given.contents.histograms):
            raise InputError(f"{given.pattern} has no entries to look at. Name a file that has some.")


def _survey(pattern: str) -> _Input:
    files = find_files([pattern], Path.cwd(), None)
    # A batch of jobs often leaves some empty files.
    for file in files:
        contents = list_contents(file.path)
        trees = [file.tree] if file.tree else contents.trees
        previews = [each for tree in trees if (each := Preview(InputFile(file.path, tree), contents)).entries]
        if previews or not trees:
            break
    previews.sort(key=lambda preview: (not _is_main(preview), -preview.entries))
    return _Input(file.path if len(files) == 1 else _absolute(pattern, file.tree), file, contents, previews)


def _is_main(preview: Preview) -> bool:
    return _MAIN_TREE.fullmatch(preview.file.tree or "") is not None


def _absolute(pattern: str, tree: str | None) -> str:
    pattern = pattern.removesuffix(f":{tree}").removeprefix("file://")
    return pattern if pattern.startswith(("~", "${")) else str(Path(glob.escape(str(Path.cwd())), pattern))
