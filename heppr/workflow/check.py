"""Everything about a job that can be checked without reading entries."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from typing import Any

import numpy as np

from heppr import io
from heppr.columns import Column, Jagged
from heppr.config import load_config
from heppr.errors import BadFileError, ConfigError, HepprError, InputError
from heppr.fill.pieces import Readers, present
from heppr.fill.requests import Request
from heppr.fill.selection import Block
from heppr.gather.passes import plan_of
from heppr.workflow.data_samples import found_in_files, with_readings
from heppr.workflow.inputs import Demand, Inputs, Skipping, demands_of, inspect
from heppr.workflow.models import with_models
from heppr.workflow.output import check_output
from heppr.workflow.refusals import check_overlaps, check_size
from heppr.workflow.run import ConfigSource
from heppr.workflow.stored_inputs import read_stored

_MOST_PROBLEMS = 20


def check(config: ConfigSource) -> tuple[int, list[str]]:
    """Check the configuration, its labels, every file, and the expressions against the files' columns.

    Return the number of files, and why any would be skipped. All problems are raised together.
    """
    loaded = with_models(load_config(config))
    # A missing file is reported below, with the other problems.
    with suppress(InputError):
        loaded = with_readings(loaded, found_in_files(loaded))
    plan = plan_of(loaded, whole=True)
    check_output(plan.config, None, plots=True)
    check_size(plan, in_memory=False)
    inputs, demands, paths = Inputs(plan.config), demands_of(plan, plan.wanted), set[str]()
    problems: dict[str, HepprError] = {}

    @contextmanager
    def noting() -> Iterator[None]:
        try:
            yield
        except Skipping:
            problems.update({reason: BadFileError(reason) for reason in inputs.skipped.values()})
        except HepprError as error:
            problems[str(error)] = error

    by_source: dict[Any, list[Any]] = {}
    for key, wanted in plan.wanted.items():
        by_source.setdefault(wanted.source, []).append(key)
    for source, keys in by_source.items():
        with noting():
            files = inputs.all_files(source)
            paths |= {file.path for file in files}
            if source.histogram:
                for key in keys:
                    read_stored(plan, key, inputs)
                continue
            for position, file in enumerate(files):
                requests = [plan.wanted[key].request for key in keys] if position == 0 else []
                with noting():
                    _check_file(file, demands[source], requests)
    if not problems:
        check_overlaps(plan, inputs)
    skipped = [
        text for text, error in problems.items() if plan.config.skip_bad_files and isinstance(error, BadFileError)
    ]
    if fatal := [text for text in problems if text not in skipped]:
        more = [f"... and {len(fatal) - _MOST_PROBLEMS} more."] if len(fatal) > _MOST_PROBLEMS else []
        kind = ConfigError if isinstance(problems[fatal[0]], ConfigError) else InputError
        raise kind("\n".join(fatal[:_MOST_PROBLEMS] + more))
    return len(paths), skipped


def _check_file(file: io.InputFile, demand: Demand, requests: list[Request]) -> None:
    with closing(Readers(1 + len(file.friends))) as readers:
        inspect(file, replace(demand, counted=False), readers, skip=False)
        with readers.lend(file) as reader:
            wanted = present(reader, demand.columns)
            if not requests or not set(wanted) <= (types := reader.types()).keys():
                return
            # Columns without entries are enough to show what mixes objects with events, or text with numbers.
            block = Block(io.Chunk(0, 0, {name: _empty(types[name]) for name in wanted}), str(reader))
    for request in requests:
        selection = block.select(request.cut, request.value)
        for expression in request.expressions:
            if expression is not request.cut:
                selection.values(expression)


def _empty(kind: str) -> Column:
    if kind.endswith("[]"):
        return Jagged(np.zeros(1, np.int64), _empty(kind[:-2]))
    return np.zeros(0, "U1" if kind == "string" else kind)
