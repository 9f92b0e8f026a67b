"""From files to columns. Nothing here knows of expressions or configurations."""

from heppr.io import formats
from heppr.io.copies import share_entries
from heppr.io.files import InputFile, size
from heppr.io.formats import has_trees, is_splittable
from heppr.io.friends import with_friends, with_tree
from heppr.io.identity import identity_of, same_tables
from heppr.io.patterns import find_files
from heppr.io.reader import CHUNK_SIZE, Reader, open_input
from heppr.io.stamps import remote_stamp, stamp
from heppr.io.table import Chunk, FileContents, StoredHistogram
from heppr.io.urls import KeepingSecrets, is_url, without_secrets

__all__ = [
    "CHUNK_SIZE",
    "Chunk",
    "FileContents",
    "InputFile",
    "Reader",
    "StoredHistogram",
    "find_files",
    "has_trees",
    "identity_of",
    "is_splittable",
    "is_url",
    "list_contents",
    "open_input",
    "read_histogram",
    "remote_stamp",
    "same_tables",
    "share_entries",
    "size",
    "stamp",
    "with_friends",
    "with_tree",
    "without_secrets",
]


def list_contents(path: str) -> FileContents:
    """The trees and one-dimensional histograms in a file and its folders."""
    with KeepingSecrets(path):
        return formats.list_contents(path)


def read_histogram(file: InputFile, name: str) -> StoredHistogram:
    """Read a TH1, with its flow bins."""
    with KeepingSecrets(file.path):
        return formats.read_histogram(file, name)
