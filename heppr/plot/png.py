"""Pixels as a PNG file.

Pillow tries several filters on every row. For a figure's flat colours that takes ten times as long, and saves nothing.
"""

import struct

import numpy as np
from isal import isal_zlib
from PIL import Image

_COLOR_TYPES = {"RGB": 2, "P": 3, "RGBA": 6}
_METRES_PER_INCH = 0.0254


def png_of(image: Image.Image, mode: str, dpi: float) -> bytes:
    """Return the file of an image, in its own `mode`, or in ``RGB`` if that is ``RGBA``."""
    pixels = np.frombuffer(image.tobytes("raw", mode), np.uint8).reshape(image.height, -1)
    resolution = round(dpi / _METRES_PER_INCH)
    palette = np.array(image.getpalette("RGBA") or [], np.uint8).reshape(-1, 4)
    chunks = (
        b"IHDR" + struct.pack(">2I5B", *image.size, 8, _COLOR_TYPES[mode], 0, 0, 0),
        b"pHYs" + struct.pack(">2IB", resolution, resolution, 1),
        *[b"PLTE" + palette[:, :3].tobytes(), b"tRNS" + palette[:, 3].tobytes()] * (mode == "P"),
        # Each row starts with the number of its filter, and 0 is none.
        b"IDAT" + isal_zlib.compress(np.pad(pixels, ((0, 0), (1, 0))).data),
        b"IEND",
    )
    framed = ((len(each) - 4).to_bytes(4) + each + isal_zlib.crc32(each).to_bytes(4) for each in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)
