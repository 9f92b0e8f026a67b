"""Short names for contents, by which stored sums are recognised."""

import numpy as np
import xxhash


def digest(*parts: object) -> str:
    """Return 32 hexadecimal digits that change with any of the arrays, or with the text of any other part."""
    hashed = xxhash.xxh3_128()
    for part in parts:
        content = np.ascontiguousarray(part).tobytes() if isinstance(part, np.ndarray) else repr(part).encode()
        hashed.update(len(content).to_bytes(8) + content)
    return hashed.hexdigest()
