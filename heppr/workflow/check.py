"""Everything about a job that can be checked without reading entries."""

import numpy as np

from heppr import io
from heppr.columns import Column, Jagged
from heppr.config import load_config
from heppr.errors import BadFileError, ConfigError, HepprError, InputError
from heppr.expressions import CONSTANTS
from heppr.fill.histograms import Histograms
from heppr.fill.requests import Request
from heppr.fill.selection import Block
from heppr.workflow.plan import plan_of
from heppr.workflow.run import Source
from heppr.workflow.stored_inputs import read_stored

_MOST_PROBLEMS = 20


def check(config: Source) -> tuple[int, list[str]]:
    """Check the configuration, its labels, every file, and the expressions against the files' columns.

    Return the number of files, and why any would be skipped. All problems are raised together.
    """
    from heppr.plot.gallery import check_options

    plan = plan_of(load_config(config))
    check_options(plan.config)
    paths: set[str] = set()
    problems: dict[str, HepprError] = {}
    for origin in dict.fromkeys(plan.origins.values()):
        keys = [key for key, each in plan.origins.items() if each == origin]
        try:
            files = origin.files(plan.config.base)
            paths |= {file.path for file in files}
            if origin.histogram:
                read_stored(plan, dict.fromkeys(keys, files), Histograms())
                continue
        except HepprError as error:
            problems[str(error)] = error
            continue
        for position, file in enumerate(files):
            try:
                _check_file(file, [plan.requests[key] for key in keys], with_types=position == 0)
            except HepprError as error:
                problems[str(error)] = error
    skipped = [
        text for text, error in problems.items() if plan.config.skip_bad_files and isinstance(error, BadFileError)
    ]
    if fatal := [text for text in problems if text not in skipped]:
        more = [f"... and {len(fatal) - _MOST_PROBLEMS} more."] if len(fatal) > _MOST_PROBLEMS else []
        kind = ConfigError if isinstance(problems[fatal[0]], ConfigError) else InputError
        raise kind("\n".join(fatal[:_MOST_PROBLEMS] + more))
    return len(paths), skipped


def _check_file(file: io.InputFile, requests: list[Request], *, with_types: bool) -> None:
    with io.open_input(file) as reader:
        wanted = {name for request in requests for name in request.columns if name not in CONSTANTS or reader.has(name)}
        reader.chunks(sorted(wanted))
        if not with_types or not wanted <= (types := reader.types()).keys():
            return
        # Columns without entries are enough to show what mixes objects with events, or text with numbers.
        block = Block(io.Chunk(0, 0, {name: _empty(types[name]) for name in wanted}), str(reader), 1)
        for request in requests:
            selection = block.select(request.cut, request.value)
            for expression in filter(None, (request.weight, request.value, request.second)):
                selection.values(expression)


def _empty(kind: str) -> Column:
    if kind.endswith("[]"):
        return Jagged(np.zeros(1, np.int64), _empty(kind[:-2]))
    return np.zeros(0, "U1" if kind == "string" else kind)
