"""Writes the example into a folder, without harming what is there."""

from collections.abc import Mapping
from pathlib import Path

from heppr.errors import OutputError
from heppr.example.simulation import Tree, simulate
from heppr.example.tagger import tagger_files
from heppr.example.trigger import trigger_files

# The key by which a later run knows that a ROOT file is the example's own, and may be replaced.
_MARK = "simulated_by_heppr_example"


def write_example(folder: Path) -> list[Path]:
    """Write the example's configurations into a folder, and its simulated ROOT files into ``data/`` there.

    Returns
    -------
    list of Path
        The configurations, and then the ROOT files.

    Raises
    ------
    OutputError
        If the folder cannot be written, or holds other files of the same names, such as an edited configuration. In
        that case nothing is written.
    """
    folder = Path(folder)
    configurations = {folder / path.name: path.read_bytes() for path in sorted(_configurations().glob("*.yaml"))}
    files = simulate() | tagger_files() | trigger_files()
    simulated = {folder / "data" / name: trees for name, trees in files.items()}
    try:
        foreign = [path for path, text in configurations.items() if path.exists() and path.read_bytes() != text]
        foreign += [path for path in simulated if path.exists() and not _is_simulated(path)]
        if foreign:
            raise OutputError(
                f"The example would overwrite {', '.join(map(str, foreign))}, whose content is not the example's. "
                "Choose another folder, or move what is in the way."
            )
        (folder / "data").mkdir(parents=True, exist_ok=True)
        for path, text in configurations.items():
            path.write_bytes(text)
        for path, trees in simulated.items():
            _write_trees(path, trees)
    except OSError as error:
        raise OutputError(f"Cannot write the example to {folder}: {error}. Choose another folder.") from None
    return [*configurations, *simulated]


def _configurations() -> Path:
    """The configurations lie beside this module in a wheel, and at the top level in a checkout."""
    packaged = Path(__file__).with_name("configs")
    return packaged if packaged.is_dir() else Path(__file__).parents[2] / "configs"


def _is_simulated(path: Path) -> bool:
    import uproot

    try:
        with uproot.open({path: None}) as file:
            return _MARK in file
    except Exception:  # uproot has no one type for a file that it cannot read, and no such file is ours.
        return False


def _write_trees(path: Path, trees: Mapping[str, Tree]) -> None:
    import uproot

    # An open file keeps uproot from reading a colon in the folder's name as a URL or an object.
    with path.open("w+b") as stream, uproot.recreate(stream) as file:
        file[_MARK] = "Random numbers that imitate a search. They describe no experiment."
        for name, branches in trees.items():
            file.mktree(name, {branch: values.dtype for branch, values in branches.items()}).extend(branches)
