"""The listing of `heppr inspect`."""

from collections.abc import Iterator
from pathlib import Path

from heppr.io import InputFile, find_files, list_contents, models, open_input

_WIDEST_NAME = 60


def describe_file(file: str) -> str:
    """List a file's trees with their entries, branches and types, and its histograms; or a model's inputs and outputs.

    Parameters
    ----------
    file
        A path or URL, ``file.root:tree`` for one tree alone, or a glob, whose first file is listed.
    """
    first, *others = find_files([file], Path.cwd(), None)
    if models.is_model(first.path):
        return _printable(models.describe(first.path).split("\n"))
    lines = [str(InputFile(first.path)) + (f" (the first of {len(others) + 1:,} files)" if others else "")]
    contents = list_contents(first.path)
    trees = [first.tree] if first.tree else contents.trees
    for tree in trees:
        lines += ["", *_tree(InputFile(first.path, tree))]
    if contents.histograms and not first.tree:
        lines += ["", _count(len(contents.histograms), "histogram", "histograms")]
        lines += [f"  {name}" for name in contents.histograms]
    if len(lines) == 1:
        lines.append("It holds no tree and no one-dimensional histogram.")
    return _printable(lines)


def _printable(lines: list[str]) -> str:
    return "\n".join(line if line.isprintable() else repr(line)[1:-1] for line in lines)


def _tree(file: InputFile) -> Iterator[str]:
    with open_input(file) as reader:
        types = reader.types()
        facts = [_count(reader.entries, "entry", "entries"), _count(len(types), "column", "columns")]
        if reader.weight != 1:
            facts.append(f"tree weight {reader.weight:g}")
    yield (f"{file.tree}: " if file.tree else "") + ", ".join(facts)
    width = min(max(map(len, types), default=0), _WIDEST_NAME)
    yield from (f"  {name:{width}}  {kind}" for name, kind in types.items())


def _count(number: int, one: str, several: str) -> str:
    return f"{number:,} {one if number == 1 else several}"
