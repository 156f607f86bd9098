"""Bytes → text, a piece at a time."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO, TextIO, cast

from charset_normalizer import from_bytes

from demur.errors import show
from demur_training.tables.table import Source

_SAMPLE_BYTES = 1 << 18
_WIDE = ["utf_16", "utf_16_le", "utf_16_be", "utf_32", "utf_32_le", "utf_32_be"]
_WINDOWS = ["cp1251", "cp1253", "cp1255", "cp1256", "cp874", "cp932", "cp949", "cp950", "gb18030"]


@contextmanager
def open_text(source: Source) -> Iterator[TextIO]:
    """Plain or gzipped, without its byte-order mark, and with any kind of line end."""
    encoding = source.options.encoding
    try:
        with _open(source) as raw:
            encoding = encoding or _encoding(source, raw)
            raw.seek(0)
            try:
                text = io.TextIOWrapper(raw, encoding)
            except LookupError:
                raise source.problem(f"cannot be read as {show(encoding)}: there is no such encoding") from None
            with text:
                if text.read(1) != "\ufeff":
                    text.seek(0)
                yield text
    except UnicodeError as error:
        cause = getattr(error, "reason", error)
        raise source.problem(f"cannot be read as {show(encoding)} ({cause}); name its --encoding") from None
    except (OSError, EOFError, zlib.error) as error:
        raise source.problem(f"cannot be read: {getattr(error, 'strerror', None) or error}") from None


def _open(source: Source) -> BinaryIO:
    with source.content.open("rb") as file:
        zipped = file.read(2) == b"\x1f\x8b"
    return cast(BinaryIO, gzip.open(source.content)) if zipped else source.content.open("rb")


def _encoding(source: Source, raw: BinaryIO) -> str:
    sample = raw.read(_SAMPLE_BYTES)
    if sample.count(0) > len(sample) / 16 or sample.startswith((b"\xff\xfe", b"\xfe\xff")):
        if (match := from_bytes(sample, cp_isolation=_WIDE, threshold=1.0).best()) is None:
            raise source.problem("is not text in a usual encoding; if it is a table, give --encoding")
        return match.encoding
    while sample and sample.isascii():  # which tells nothing
        sample = raw.read(_SAMPLE_BYTES)
    sample += raw.readline(_SAMPLE_BYTES)
    with suppress(UnicodeError):
        sample.decode()
        return "utf-8"
    # Western text has an accent here and there. Whole words of them are another script, and a guess may be wrong.
    runs = re.findall(rb"[\x80-\xff]+", sample)
    if sum(len(run) for run in runs if len(run) > 2) > sum(map(len, runs)) / 2:
        match = from_bytes(sample, cp_isolation=_WINDOWS).best()
        hint = f", such as {match.encoding}" if match else ""
        raise source.problem(f"is neither Unicode nor Windows-1252; name its --encoding{hint}")
    source.say(f"{source.path} is read as Windows-1252; give --encoding if that is wrong")
    return "cp1252"
