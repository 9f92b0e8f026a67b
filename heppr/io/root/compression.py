"""ROOT's compressed records, which TTree baskets and RNTuple pages share: blocks of up to 16 MB, each with a header."""

from __future__ import annotations

import lzma
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import pairwise
from typing import Any

import cramjam
import deflate
import xxhash
import zstandard
from isal import isal_zlib

from heppr.io.source import ByteSource

BLOCK_BYTES = 0xFFFFFF
PIECE_BYTES = 1 << 20
_HELD_BYTES = 48 << 20
_PREVIEW_ENTRIES = 32_768
_HEADER_BYTES = 9
_SLICE_BYTES = 1 << 18


class Decompressor:
    """Decompresses records for one read of ``columns`` columns, ``size`` entries at a time. No codec holds the GIL.

    A record over ``whole_bytes`` is to be streamed. That is a fifth slower, but memory then does not depend on how the
    file was written, and a look at a few entries costs little.
    """

    def __init__(self, source: ByteSource, columns: int = 1, size: int = 0) -> None:
        self.source = source
        self.whole_bytes = max(
            PIECE_BYTES, min(_HELD_BYTES // max(columns, 1), BLOCK_BYTES // 2) if size > _PREVIEW_ENTRIES else 0
        )
        self._zstd = zstandard.ZstdDecompressor()

    def whole(self, record: memoryview, size: int) -> Any:
        """The ``size`` bytes that a record holds."""
        if len(record) == size:
            return record
        codec, packed, unpacked = _header(record)
        if unpacked == size and _HEADER_BYTES + packed == len(record):
            return self._block(codec, record[_HEADER_BYTES:], size)
        blocks = []
        while record:
            codec, packed, unpacked = _header(record)
            blocks.append(self._block(codec, record[_HEADER_BYTES : _HEADER_BYTES + packed], unpacked))
            record = record[_HEADER_BYTES + packed :]
        data = b"".join(blocks)
        _check_size(len(data), size)
        return data

    def stream(self, offset: int, stored: int, size: int, skip: int) -> Iterator[Any]:
        """The bytes of a large record after the first ``skip``, in small pieces."""
        if stored == size:
            yield from self._slices(offset + skip, offset + size)
            return
        end, total = offset + stored, 0
        while offset < end:
            codec, packed, unpacked = _header(self.source.fetch(offset, _HEADER_BYTES))
            first, offset, total = offset + _HEADER_BYTES, offset + _HEADER_BYTES + packed, total + unpacked
            if offset >= end:
                _check_size(total, size)
            if skip >= unpacked:
                skip -= unpacked
            elif unpacked <= self.whole_bytes or codec == b"L4":
                yield memoryview(self._block(codec, self.source.fetch(first, packed), unpacked))[skip:]
                skip = 0
            else:
                for piece in self._gradually(codec, first, offset, unpacked):
                    yield memoryview(piece)[skip:]
                    skip = max(skip - len(piece), 0)

    def _block(self, codec: bytes, data: Any, size: int) -> Any:
        block: Any
        try:
            if codec == b"ZL":
                block = deflate.zlib_decompress(data, size)
            elif codec == b"ZS":
                block = self._zstd.decompress(data, size)
            elif codec == b"XZ":
                block = _lzma_decoder()(data, size)
            else:
                data = memoryview(data)
                if xxhash.xxh64_digest(data[8:]) != data[:8]:
                    raise ValueError("wrong checksum")
                block = memoryview(cramjam.lz4.decompress_block(data[8:], output_len=size))
        except Exception as error:
            raise _corrupt(error) from error
        _check_size(len(block), size)
        return block

    def _gradually(self, codec: bytes, start: int, stop: int, size: int) -> Iterator[bytes]:
        openers: dict[bytes, Any] = {
            # libdeflate cannot stream. ISA-L can, and is only a tenth slower.
            b"ZL": isal_zlib.decompressobj,
            b"ZS": lambda: zstandard.ZstdDecompressor().decompressobj(2 * _SLICE_BYTES),
            b"XZ": lzma.LZMADecompressor,
        }
        decompressor, total, held = openers[codec](), 0, b""
        # Slices that unpack to about the same size, however well the block is packed.
        for data in self._slices(start, stop, max(_SLICE_BYTES * (stop - start) // size, 256)):
            try:
                piece = decompressor.decompress(data)
            except Exception as error:
                raise _corrupt(error) from error
            # The last piece is held back until the checksum after it has been seen.
            if piece:
                yield held
                held, total = piece, total + len(piece)
        _check_size(total if decompressor.eof else -1, size)
        yield held

    def _slices(self, start: int, stop: int, step: int = _SLICE_BYTES) -> Iterator[bytes]:
        return self.source.fetch_each((first, min(step, stop - first)) for first in range(start, stop, step))


def block_starts(edges: Sequence[int], item_bytes: int) -> list[int]:
    """The items that come first in a block of the records between these edges, and the last edge.

    Reading can begin at those without unpacking what is before.
    """
    step = BLOCK_BYTES // item_bytes + 1
    # A record holds at most 2 GB, whatever a corrupt count of entries says.
    return [*(item for start, stop in pairwise(edges) for item in range(start, stop, step)[:128]), edges[-1]]


@cache
def _lzma_decoder() -> Callable[[Any, int], Any]:
    """The ``lzma`` extra has a liblzma twice as fast as the one that most systems give Python, but takes 79 MB."""
    try:
        from imagecodecs import lzma_decode
    except ImportError:
        return lambda data, size: lzma.decompress(data)
    # With room for one more byte it goes on to the checksum.
    return lambda data, size: lzma_decode(data, out=size + 1)


def _header(record: bytes | memoryview) -> tuple[bytes, int, int]:
    codec = bytes(record[:2])
    if codec == b"CS":
        raise NotImplementedError("it has the compression of ROOT 3. Convert it with `hadd -f505`")
    if codec not in (b"ZL", b"ZS", b"L4", b"XZ"):
        raise ValueError(f"a block is corrupt or has the unknown compression {codec!r}")
    sizes = int.from_bytes(record[3:_HEADER_BYTES], "little")
    return codec, sizes & BLOCK_BYTES, sizes >> 24


def _check_size(found: int, stated: int) -> None:
    if found != stated:
        raise _corrupt("it does not unpack to its stated size")


def _corrupt(cause: object) -> ValueError:
    return ValueError(f"a compressed block is corrupt ({cause})")
