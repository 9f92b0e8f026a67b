"""The table of formats. Each is a module with ``open_table(file)``, imported when its first file is opened."""

from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from types import ModuleType

from heppr.errors import InputError
from heppr.io.faults import blaming, needing
from heppr.io.files import InputFile, is_url
from heppr.io.table import FileContents, StoredHistogram


@dataclass(frozen=True)
class Format:
    """A format's module, its file endings, and the extra that it needs with that extra's libraries."""

    module: str
    endings: tuple[str, ...] = ()
    extra: str = ""
    libraries: str = ""
    splittable: bool = True
    has_trees: bool = False

    def load(self) -> ModuleType:
        """Import the module."""
        if not self.extra:
            return import_module(f"heppr.io.{self.module}")
        with needing(self.extra, self.libraries):
            return import_module(f"heppr.io.{self.module}")


ROOT = Format("root.file", has_trees=True)
MEMORY = Format("memory")
HDF5 = Format("hdf5", (".h5", ".hdf5", ".hdf"), "hdf5", "h5py", has_trees=True)
FORMATS = (
    Format("parquet", (".parquet", ".parq", ".pq"), "parquet", "pyarrow"),
    HDF5,
    Format("feather", (".feather", ".arrow", ".ipc"), "parquet", "pyarrow"),
    Format("numpy_files", (".npy",)),
    Format("numpy_files", (".npz",), splittable=False),
    Format(
        "delimited",
        tuple(ending + packing for ending in (".csv", ".tsv", ".txt") for packing in ("", ".gz")),
        "csv",
        "pyarrow",
        splittable=False,
    ),
)


def format_of(file: InputFile) -> Format:
    """Tell the format by the name's ending. ROOT takes the rest, since grid files have endings such as ``.root.1``."""
    if file.data is not None:
        return MEMORY
    name = (file.path.partition("?")[0] if is_url(file.path) else file.path).lower()
    return next((known for known in FORMATS if name.endswith(known.endings)), ROOT)


def is_splittable(file: InputFile) -> bool:
    """Whether parts of a file can be read cheaply side by side. The file is not opened."""
    return format_of(file).splittable and all(is_splittable(friend) for _, friend in file.friends)


def has_trees(file: InputFile) -> bool:
    """Whether the format holds named tables, so that ``tree`` has a meaning. The file is not opened."""
    return format_of(file).has_trees


def dependencies(file: InputFile) -> list[str]:
    """The other files that hold a local file's content, whether they exist or not. Friends are not among them."""
    if format_of(file) is HDF5 and not is_url(file.path):
        # What keeps a file from being opened is reported when it is read.
        with suppress(InputError), blaming(file.path):
            return HDF5.load().dependencies(file.path)
    return []


def list_contents(path: str) -> FileContents:
    """The trees and one-dimensional histograms in a file and its folders."""
    with blaming(path):
        module = format_of(InputFile(path)).load()
        return module.list_contents(path) if hasattr(module, "list_contents") else FileContents([None], [])


def read_histogram(file: InputFile, name: str) -> StoredHistogram:
    """Read a TH1, with its flow bins."""
    if format_of(file) is not ROOT:
        raise InputError(f"{file.path} is not a ROOT file, so it cannot hold the histogram {name!r}.")
    with blaming(file.path):
        return ROOT.load().read_histogram(file.path, name)
