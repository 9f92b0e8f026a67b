"""The command: arguments, progress and exit codes. Each command imports only what it calls."""

from __future__ import annotations

import gc
import json
import os
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from heppr.allocator import tune_own_process
from heppr.errors import ConfigError, HepprError, HepprWarning, counted
from heppr.version import __version__

if TYPE_CHECKING:
    from heppr.workflow.results import Results

_INTERRUPTED = 130

_config = click.argument("config", type=click.Path(path_type=Path))
_output = click.option("-o", "--output", type=click.Path(path_type=Path), metavar="DIR", help="The output folder.")
_workers = click.option(
    "-j", "--workers", type=click.IntRange(1), metavar="N", help="Default: as cores and memory allow."
)


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            with warnings.catch_warnings():
                # Notices are printed after the summary.
                warnings.simplefilter("ignore", HepprWarning)
                return super().invoke(ctx)
        except HepprError as error:
            click.echo(f"Error: {error}", err=True)
            ctx.exit(2 if isinstance(error, ConfigError) else 1)
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            # A worker that waits on a server or a long read must not hold up the exit.
            os._exit(_INTERRUPTED)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="heppr")
def commands() -> None:
    """How good is a classifier, and where to cut: from ROOT trees to metrics, intervals and figures."""


@commands.command()
@_config
@_output
@_workers
@click.option("--scheduler", metavar="ADDRESS", help="Read on the workers of this Dask scheduler.")
@click.option("--no-plots", is_flag=True, help="Draw no figures.")
@click.option("--refill", is_flag=True, help="Read the files even if the stored histograms would do.")
@click.option("--max-entries", type=click.IntRange(1), metavar="N", help="Read at most N entries of each sample.")
def run(config: Path, **options: Any) -> None:
    """Read the samples, and write results, tables and figures."""
    from heppr.workflow.run import run

    with _progress() as progress:
        results = run(config, progress=progress, **options)
    if results.reused:
        click.echo(
            "Reused the stored histograms, since nothing that they hold has changed (--refill reads again).", err=True
        )
    _show(results)


@commands.command()
@_config
def check(config: Path) -> None:
    """Check all that can be checked without reading entries."""
    from heppr.workflow.check import check

    count, skipped = check(config)
    for reason in skipped:
        click.echo(f"Notice: would be skipped: {reason}", err=True)
    click.echo(f"{config} is ready to run, on {counted(count - len(skipped), 'file')}.")


@commands.command()
@_config
@_output
@_workers
def plot(config: Path, **options: Any) -> None:
    """Make tables and figures again, from the stored histograms."""
    from heppr.workflow.run import replot

    with _progress() as progress:
        results = replot(config, progress=progress, **options)
    _show(results)


@commands.command()
@_config
@click.option("-o", "--output", type=click.Path(path_type=Path), metavar="DIR", required=True, help="Their folder.")
@_workers
def apply(config: Path, output: Path, workers: int | None) -> None:
    """Write the scores of every entry, as a friend tree for each input file."""
    from heppr.workflow.apply import apply

    with _progress() as progress:
        applied = apply(config, output.expanduser(), workers=workers, progress=progress)
    if applied.files:
        branches = [branch if branch == name else f"{branch} (for {name})" for name, branch in applied.branches.items()]
        click.echo(f"Wrote {counted(len(applied.files), 'file')} in {output}, with the scores {', '.join(branches)}.")
    else:
        click.echo("Wrote no file.")
    for reason in applied.left_out:
        click.echo(f"Notice: {reason}", err=True)


@commands.command()
@click.argument("file")
def inspect(file: str) -> None:
    """List a file's trees, entries, branches and types, or a model's inputs and outputs."""
    from heppr.starter import describe_file

    click.echo(describe_file(file))


@commands.command()
@click.argument("paths", nargs=-1, required=True, metavar="FILE [FILE] [MODEL]...")
def init(paths: tuple[str, ...]) -> None:
    """Print a configuration for one labelled file, or for a signal and a background file, and any trained models."""
    from heppr.starter import propose_config

    click.echo(propose_config(*paths), nl=False)


@commands.command()
@click.argument("folder", type=click.Path(path_type=Path), metavar="DIR")
def example(folder: Path) -> None:
    """Write simulated ROOT files and configurations that run on them."""
    from heppr.example import write_example

    write_example(folder)
    click.echo(f"Wrote the simulated example. Next: heppr run {folder / 'quickstart.yaml'}")


@commands.command()
def schema() -> None:
    """Print the configuration's JSON Schema, for editors."""
    from heppr.config import schema

    click.echo(json.dumps(schema(), indent=2))


@contextmanager
def _progress() -> Iterator[Callable[[str, float], None] | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, auto_refresh=False) as bar:
        task, shown = bar.add_task("Starting", total=1), ["Starting"]

        def update(stage: str, fraction: float) -> None:
            if stage != shown[-1]:
                shown.append(stage)
                bar.reset(task, description=stage)
            bar.update(task, completed=fraction, refresh=True)

        yield update


def _show(results: Results) -> None:
    from heppr.report.terminal import notice_lines, print_lines, terminal_width

    print_lines(results.summary_lines(terminal_width()))
    click.echo(f"Output: {results.output}")
    for line in notice_lines(results.notices):
        click.echo(line, err=True)


def main() -> None:
    """Run the command."""
    # The workers are the threads. Those of linear algebra would only compete with them, and take time to start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    tune_own_process()
    try:
        commands(prog_name="heppr")
    finally:
        gc.freeze()
