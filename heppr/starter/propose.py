"""The configuration of `heppr init`: the first layout that fits the files."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from heppr.errors import InputError
from heppr.io import find_files, same_tables
from heppr.io.models import is_model
from heppr.starter import flavour, guess, histograms, models, samples, tmva, weaver
from heppr.starter.draft import BLANK, Draft
from heppr.starter.preview import Preview
from heppr.starter.survey import Survey, survey

_KNOWN_LAYOUTS = (tmva.propose, weaver.propose, flavour.propose)


def propose_config(*paths: str | None) -> str:
    """Return a commented configuration that runs wherever it is saved, once any blank in it is filled.

    Parameters
    ----------
    *paths
        One path, URL, glob or ``file.root:tree`` with all the classes; or two, the signal and then the background.
        Trained models may stand anywhere among them.

    Raises
    ------
    InputError
        If nothing in the files looks like something to judge.
    """
    given = [(path, find_files([path], Path.cwd(), None)) for path in paths if path is not None]
    model_files = [file.path for _, files in given if is_model(files[0].path) for file in files]
    surveys = [survey(path, files) for path, files in given if files[0].path not in model_files]
    if len(surveys) not in (1, 2):
        raise InputError("Name one file with all the classes, or a signal and a background file. Put a glob in quotes.")
    columns = {name for preview in surveys[0].previews for name in preview.types} if model_files else set()
    trained = models.read_models(model_files, columns)
    draft = _for_one(surveys[0], trained) if len(surveys) == 1 else _for_two(*surveys)
    if trained:
        if not any(map(draft.find, ("discriminants", "classes", "predictions"))):
            raise InputError(f"A model needs entries to work on, but {surveys[0].pattern} was read as {draft.title}.")
        models.add_models(draft, trained)
    body = draft.text()
    advice = {
        BLANK: f"Replace each {BLANK}: the files give no clue to it.",
        "guessed": "Check the lines that are marked as guessed.",
        "${URL_LOGIN}": "Set URL_LOGIN to the URL's user:password.",
        "${URL_QUERY}": "Set URL_QUERY to what follows the URL's question mark.",
    }
    head = [f"Read as {draft.title}.", *(line for mark, line in advice.items() if mark in body)]
    head.append("Save this as config.yaml, and then: heppr run config.yaml")
    return "".join(f"# {line}\n" for line in head) + f"\n{body}\n"


def _for_one(given: Survey, trained: list[models.ProposedModel]) -> Draft:
    is_regression = any(model.is_regression for model in trained)
    draft = (
        _in_one_tree(given, *_KNOWN_LAYOUTS)
        or (_in_one_tree(given, models.propose_target) if is_regression else None)
        or samples.in_named_trees(given)
        or _in_one_tree(given, guess.propose)
        or (None if given.file.tree else histograms.propose(given.file, given.contents.histograms))
        or samples.in_unnamed_trees(given)
        or _in_one_tree(given, partial(guess.propose_unlabelled, has_model=bool(trained)))
    )
    if draft:
        return draft.with_first_key("files", given.pattern)
    _require_entries(given)
    missing = "no label with a score, and no target with a prediction" if given.previews else "no signal and background"
    raise InputError(
        f"Found {missing} in {given.pattern}. If it holds one class, name two files: `heppr init SIGNAL BACKGROUND`. "
        "`heppr inspect` lists the names for a configuration of your own."
    )


def _in_one_tree(given: Survey, *layouts: Callable[[Preview], Draft | None]) -> Draft | None:
    for layout in layouts:
        for preview in given.previews:
            if draft := layout(preview):
                return (
                    draft.with_first_key("tree", preview.file.tree, given.note(preview)) if preview.file.tree else draft
                )
    return None


def _for_two(signal: Survey, background: Survey) -> Draft:
    if both := same_tables(signal.files, background.files):
        raise InputError(f"{both[0]} would be both signal and background. Name a file with both classes only once.")
    if draft := samples.in_two_files(signal, background):
        return draft
    names = sorted(set(signal.contents.histograms) & set(background.contents.histograms))
    if name := histograms.shared(signal.file, background.file, names):
        draft = Draft("stored histograms of the score, with signal at the high end")
        for role, side in (("signal", signal), ("background", background)):
            draft.add(role, {"files": side.pattern, "histogram": name}, "guessed: the histogram")
        return draft
    _require_entries(signal, background)
    raise InputError(
        f"{signal.pattern} and {background.pattern} share no column or histogram that could be a score. "
        "`heppr inspect` lists what each holds."
    )


def _require_entries(*inputs: Survey) -> None:
    for given in inputs:
        if not given.previews and (given.file.tree or not given.contents.histograms):
            raise InputError(f"{given.pattern} has no entries to look at. Name a file that has some.")
