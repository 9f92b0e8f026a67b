"""`heppr apply`: the scores of every entry, written as a friend tree for each input file."""

from __future__ import annotations

import posixpath
import re
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path, PurePosixPath

import numpy as np

from heppr import io
from heppr.analysis.blinding import has_blind_files
from heppr.analysis.formulas import Formulas, Value, class_score
from heppr.analysis.plan import Plan, Selected
from heppr.columns import Column, Jagged
from heppr.config import Config, Sample, load_config
from heppr.errors import BadFileError, ConfigError, ExpressionError, InputError, OutputError
from heppr.expressions import Expression, names
from heppr.expressions.candidates import event_numbers
from heppr.fill.machine import default_workers
from heppr.fill.pieces import Piece, Readers, Share, blocks_of
from heppr.fill.runners import Threads
from heppr.fill.selection import Block
from heppr.fill.totals import Totals
from heppr.io.root.friend_writer import is_written_here, write_trees
from heppr.io.table import EVENT_ID
from heppr.results.file_names import safe_stem
from heppr.store.keys import Key
from heppr.workflow import folder
from heppr.workflow.data_samples import found_in_files, with_readings
from heppr.workflow.filling import Progress
from heppr.workflow.inputs import Inputs, Skipping, demands_of
from heppr.workflow.models import with_models

_UNNAMED_TREE = "scores"
_CHUNK_ENTRIES = 1 << 17
_LONGEST_FILE_NAME = 200


@dataclass
class Applied:
    """What was written, with each branch's name by its score's. `left_out` says why anything was not."""

    files: list[Path]
    branches: dict[str, str]
    left_out: list[str]


@dataclass(frozen=True)
class _TreeToWrite:
    """One tree to write: where its entries are, and the expression of each branch."""

    share: Share
    scores: dict[str, Expression]
    event_id: Expression | None


@dataclass
class _FileToWrite:
    """One file to write, with a tree for each of the input file's that the job reads."""

    target: Path
    trees: dict[io.InputFile, _TreeToWrite] = field(default_factory=dict)


def apply(config: Path, output: Path, *, workers: int | None = None, progress: Progress | None = None) -> Applied:
    """Write ``output/SAMPLE/NAME.root`` for each input file, but for those that hold blind data."""
    loaded = with_models(load_config(config))
    if loaded.all_samples[0].histogram:
        raise ConfigError("Stored histograms have no entries, so there are no scores to write.")
    loaded = with_readings(loaded, found_in_files(loaded))
    values = _scores_of(loaded)
    branches = _branch_names(list(values))
    scores = {branches[name]: value for name, value in values.items()}

    plan, inputs, threads = Plan(loaded, []), Inputs(loaded), Threads(workers or default_workers())
    samples = loaded.all_samples + loaded.observed
    folders = dict(zip(_distinct([_file_name(sample.name) for sample in samples]), samples, strict=True))
    blind = [sample.name for sample in samples if _holds_blind_data(loaded, sample)]
    versions = [
        (output / name / subfolder, _without_absent_event_id(loaded, inputs, selected))
        for name, sample in folders.items()
        if sample.name not in blind
        for subfolder, selected in _versions(plan, sample)
    ]
    _check_inputs(plan, inputs, [selected for _, selected in versions], scores, threads)
    friends = _friends(inputs, versions, scores)
    _require_replaceable([friend.target for friend in friends], _input_paths(plan, inputs))

    left_out = [f"{name!r} is left out, since its files hold data that are blind." for name in blind]
    left_out += [f"Skipped: {reason}" for reason in inputs.skipped.values()]
    applied = Applied([], branches, left_out)
    with folder.owning(output), folder.staging(output) as staging:
        _write_all(friends, staging, threads, applied, progress, skip_bad_files=loaded.skip_bad_files)
    return applied


def _scores_of(config: Config) -> dict[str, Value]:
    """Return each score by name, as the user wrote it, also where signal is low."""
    scores: dict[str, Value] = {
        item.name: partial(Formulas.score, item=item.model_copy(update={"signal_is": "high"}))
        for item in (*config.discriminants, *config.predictions)
    }
    for classifier in config.all_classifiers:
        prefix = f"{classifier.name}_" if classifier.name else ""
        if classifier.has_scores:
            for sample in config.classes:
                scores[prefix + sample.name] = partial(class_score, classifier=classifier, name=sample.name)
        elif classifier.prediction:
            scores[f"{prefix}prediction"] = partial(Formulas.__call__, text=classifier.prediction)
    return scores


def _branch_names(scores: list[str]) -> dict[str, str]:
    """Name each score's branch. A name that ROOT takes stays as it is."""
    plain = [name for name in scores if re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name)]
    others = [name for name in scores if name not in plain]
    stems = [re.sub(r"^(?=\d|$)", "score_", safe_stem(name)) for name in others]
    branches = dict(zip([*plain, *others], _distinct([EVENT_ID, *plain, *stems], str)[1:], strict=True))
    return {name: branches[name] for name in scores}


def _distinct(texts: Sequence[str], fold: Callable[[str], str] = str.casefold) -> list[str]:
    """Number the repeats. By default letter case tells nothing apart, as on some file systems."""
    found: dict[str, str] = {}
    for text in texts:
        name, count = text, 1
        while fold(name) in found:
            count += 1
            name = f"{text}_{count}"
        found[fold(name)] = name
    return list(found.values())


def _file_name(text: str) -> str:
    return re.sub(r'[\\/:*?"<>|]+', "_", text).strip(". ")[-_LONGEST_FILE_NAME:] or "unnamed"


def _holds_blind_data(config: Config, sample: Sample) -> bool:
    """A friend has every entry, so one blind entry keeps the whole file out."""
    return has_blind_files(config) and (bool(sample.reads_observed) or config.is_observed(sample))


def _versions(plan: Plan, sample: Sample) -> Iterator[tuple[str, Selected]]:
    """Yield all that a sample reads, each after its subfolder. A variation's tree joins the nominal one in its file."""
    nominal = plan.selected(sample)
    yield "", nominal
    if plan.config.is_observed(sample):
        return
    for region in plan.regions:
        for varied in plan.variants(plan.selected(sample, region)):
            if varied.sample is sample and varied.source != nominal.source:
                yield "", varied
    for alternative in plan.alternatives(nominal):
        yield _file_name(f"{alternative.variant.name}_{alternative.variant.direction}"), alternative
    if sample.train and (training := plan.training(nominal)):
        yield "train", training


def _without_absent_event_id(config: Config, inputs: Inputs, selected: Selected) -> Selected:
    """Observed files need not have the `event_id`, which a run asks only of the simulation."""
    if selected.identity and config.is_observed(selected.sample):
        with suppress(BadFileError), io.open_input(inputs.all_files(selected.source)[0]) as reader:
            if reader.entries and not all(map(reader.has, names(selected.identity))):
                return replace(selected, event_id=None)
    return selected


def _check_inputs(
    plan: Plan, inputs: Inputs, versions: list[Selected], scores: dict[str, Value], threads: Threads
) -> None:
    """Open every file, as a run does, so that a missing column is found before anything is written."""
    for selected in versions:
        expressions = [value(selected.formulas) for value in scores.values()]
        for expression in filter(None, [*expressions, selected.identity]):
            key = Key("scores", selected.sample.name, detail=str(len(plan.wanted)))
            plan.add(key, Totals(cut=None, weight=None, value=expression), selected.source)
    with closing(Readers()) as readers:
        while True:
            with suppress(Skipping):
                return inputs.check(demands_of(plan, plan.wanted), threads, readers)


def _friends(inputs: Inputs, versions: list[tuple[Path, Selected]], scores: dict[str, Value]) -> list[_FileToWrite]:
    friends: dict[Path, _FileToWrite] = {}
    for place, selected in versions:
        expressions = {branch: value(selected.formulas) for branch, value in scores.items()}
        stems = _stems(list(dict.fromkeys(file.path for file in inputs.all_files(selected.source))))
        for share in inputs.shares(selected.source, positioned=True):
            target = place / f"{stems[share.file.path]}.root"
            friend = friends.setdefault(target, _FileToWrite(target))
            friend.trees.setdefault(share.file, _TreeToWrite(share, expressions, selected.identity))
    return list(friends.values())


def _stems(paths: list[str]) -> dict[str, str]:
    """Name each file's friend after it. If two have one name, all start with the folders that tell them apart."""
    plain = [PurePosixPath(io.without_secrets(path).removesuffix(".gz")).with_suffix("") for path in paths]
    stems = [path.name for path in plain]
    if max(Counter(map(str.casefold, stems)).values()) > 1:
        shared = len(posixpath.commonprefix([path.parent.parts for path in plain]))
        stems = ["_".join(path.parts[shared:]) for path in plain]
    return dict(zip(paths, _distinct(list(map(_file_name, stems))), strict=True))


def _input_paths(plan: Plan, inputs: Inputs) -> list[str]:
    """Return every file of entries that the configuration names, also those that are not read now."""
    config, paths = plan.config, []
    for sample in config.all_samples + config.observed:
        for _, selected in _versions(plan, sample):
            with suppress(InputError):
                for file in inputs.all_files(selected.source):
                    paths += [file.path, *(friend.path for _, friend in file.friends)]
    return paths


def _require_replaceable(targets: list[Path], input_paths: list[str]) -> None:
    def identity(path: str | Path) -> tuple[int, int]:
        status = Path(path).stat()
        return status.st_dev, status.st_ino

    inputs = {identity(path) for path in input_paths if not io.is_url(path) and Path(path).exists()}
    for target in filter(Path.exists, targets):
        if identity(target) in inputs:
            raise OutputError(f"{target} is an input of this job, and would be overwritten. Choose another folder.")
        if not is_written_here(target):
            raise OutputError(f"{target} exists, and heppr apply did not write it. Choose another folder.")


def _write_all(
    friends: list[_FileToWrite],
    staging: Path,
    threads: Threads,
    applied: Applied,
    progress: Progress | None,
    *,
    skip_bad_files: bool,
) -> None:
    """Write each file under a temporary name, and move it into place once it is whole."""
    lock, finished = threading.Lock(), []

    def write(position: int, friend: _FileToWrite) -> None:
        unfinished = staging / f"{position}.part"
        stamps = list(map(io.stamp, friend.trees))
        try:
            write_trees(unfinished, {_tree_name(file): _chunks(tree) for file, tree in friend.trees.items()})
        except BadFileError as error:
            if not skip_bad_files:
                raise
            applied.left_out.append(f"Skipped: {error}")
        else:
            if stamps != list(map(io.stamp, friend.trees)):
                raise InputError(f"{next(iter(friend.trees))} changed while it was being read. Run again.")
            friend.target.parent.mkdir(parents=True, exist_ok=True)
            unfinished.replace(friend.target)
            applied.files.append(friend.target)
        with lock:
            finished.append(friend)
            if progress:
                progress("Writing scores", len(finished) / len(friends))

    threads.map(write, list(enumerate(friends)))


def _tree_name(file: io.InputFile) -> str:
    with io.open_input(file) as reader:
        return (reader.tree_name or "").partition(";")[0].strip("/") or _UNNAMED_TREE


def _chunks(tree: _TreeToWrite) -> Iterator[dict[str, Column]]:
    """Yield the branches for each block of a file, or once without entries if it has none."""
    columns = frozenset().union(*map(names, filter(None, [*tree.scores.values(), tree.event_id])))
    is_empty = True
    with io.open_input(tree.share.file) as reader:
        for block in blocks_of(reader, Piece(tree.share), columns, _CHUNK_ENTRIES):
            is_empty = False
            branches = {branch: _score(block, expression) for branch, expression in tree.scores.items()}
            if tree.event_id:
                branches[EVENT_ID] = event_numbers(block.evaluate, tree.event_id)
            yield branches
    if is_empty:
        empty: dict[str, Column] = {branch: np.zeros(0) for branch in tree.scores}
        yield empty | ({EVENT_ID: np.zeros(0, np.int64)} if tree.event_id else {})


def _score(block: Block, expression: Expression) -> Column:
    """Return a score in float64, as it is judged."""
    column = block.evaluate(expression)
    values = column.content if isinstance(column, Jagged) else column
    if isinstance(values, Jagged) or values.dtype.kind not in "biuf":
        raise ExpressionError(f"'{expression}' must be one number for each event or object in {block.origin}.")
    numbers = values.astype(np.float64)
    return Jagged(column.offsets, numbers) if isinstance(column, Jagged) else numbers
