"""From files to columns. Nothing here knows of expressions or configurations."""

from heppr.io.files import InputFile, find_files, size, stamp
from heppr.io.formats import is_splittable, list_contents, read_histogram
from heppr.io.reader import CHUNK_SIZE, Reader, open_input
from heppr.io.table import Chunk, Contents, StoredHistogram

__all__ = [
    "CHUNK_SIZE",
    "Chunk",
    "Contents",
    "InputFile",
    "Reader",
    "StoredHistogram",
    "find_files",
    "is_splittable",
    "list_contents",
    "open_input",
    "read_histogram",
    "size",
    "stamp",
]
