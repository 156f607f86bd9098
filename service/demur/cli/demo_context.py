"""What the demo, as any caller would, sends along with each instance for its reviewer to read."""

import base64
import hashlib
import struct
import zlib
from collections.abc import Callable, Mapping, Sequence

Row = Mapping[str, float]

_SIDE = 8
_FULL_INK = 16


def context_for(model: str, row: Row) -> dict[str, str]:
    # A running number would let a reviewer pick out the audits, which overtake the queue.
    reference = hashlib.sha256(repr(list(row.values())).encode()).hexdigest()[:6].upper()
    return _CONTEXTS[model](row, reference) if model in _CONTEXTS else {"Reference": reference}


def _digit(row: Row, reference: str) -> dict[str, str]:
    shades = bytes(round(255 * (1 - ink / _FULL_INK)) for ink in row.values())
    picture = _grey_png([shades[start : start + _SIDE] for start in range(0, len(shades), _SIDE)])
    return {
        "Scan": f"data:image/png;base64,{base64.b64encode(picture).decode()}",
        "Task": "Which digit is this? It was written by hand, and scanned at 8 × 8 pixels. Press its key.",
        "Form": f"F-{reference}",
        "Source": "UCI handwritten digits",
    }


def _biopsy(_: Row, reference: str) -> dict[str, str]:
    return {
        "Task": "Benign or malignant? The features measure the cell nuclei in an image of a fine needle aspirate. "
        "This shows how Demur works, and is not fit for medical use.",
        "Specimen": f"S-{reference}",
        "Source": "Breast Cancer Wisconsin",
    }


_CONTEXTS: dict[str, Callable[[Row, str], dict[str, str]]] = {"digits": _digit, "breast-cancer": _biopsy}


def _grey_png(lines: Sequence[bytes]) -> bytes:
    """By hand, since the base install has no imaging library."""

    def chunk(kind: bytes, content: bytes) -> bytes:
        return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))

    header = struct.pack(">IIBBBBB", len(lines[0]), len(lines), 8, 0, 0, 0, 0)  # 8 bits of grey a pixel
    pixels = zlib.compress(b"".join(b"\0" + line for line in lines))  # each line starts with its filter: none
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", pixels) + chunk(b"IEND", b"")
