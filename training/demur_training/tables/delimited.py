"""CSV and its relatives, plain or gzipped."""

import csv
import gzip
import io
import unicodedata
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl
from charset_normalizer import from_bytes

from demur.errors import InvalidInput, show
from demur_training.messages import say, warn
from demur_training.tables.table import DecimalMark, Table

_SEPARATORS = ",;\t|"
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
_OTHER_FORMATS = {
    b"PK\x03\x04": "an Excel or zip file",
    b"PAR1": "a Parquet file",
    b"\xd0\xcf\x11\xe0": "an Excel file",
}
_HEADER_WITHIN_ROWS = 30
_CHUNK_ROWS = 10_000  # as Python strings, a whole large file would take ten times its size

csv.field_size_limit(1 << 30)


@dataclass(frozen=True)
class ReadOptions:
    """What the user said about a file; None is worked out from the file."""

    encoding: str | None = None
    decimal_mark: DecimalMark | None = None


def read_table(path: Path, expected: Sequence[str], options: ReadOptions) -> Table:
    """`expected` are column names that the caller needs. They tell the header from a title, and the separator."""
    text = _decode(path, _content(path), options.encoding)
    separator, header_row = _layout(path, text, expected)
    records = islice(_records(path, text, separator, strict=True), header_row, None)
    header = _header(next(records)[1], expected)
    for name, count in Counter(filter(None, header)).items():
        if count > 1:
            raise InvalidInput(f"{count} columns are named {show(name)}, spaces aside; rename one", str(path))

    frames, lines = [], []
    schema = dict.fromkeys(map(str, range(len(header))), pl.String)
    while chunk := list(islice(records, _CHUNK_ROWS)):
        rows = [_fitted(path, line, record, header) for line, record in chunk]
        frames.append(pl.DataFrame(rows, schema, orient="row").select(pl.all().str.strip_chars()))
        lines += [line for line, _ in chunk]
    if not frames:
        raise InvalidInput("has a header but no rows", str(path))

    cells = {}
    for number, (name, column) in enumerate(zip(header, pl.concat(frames), strict=True), start=1):
        if name:
            cells[name] = column
        elif (column != "").any():
            warn(f"{path}: column {number} has no name, and is left out")
    return Table(path, cells, np.array(lines), separator, options.decimal_mark)


def _content(path: Path) -> bytes:
    try:
        content = path.read_bytes()
        if content.startswith(b"\x1f\x8b"):
            content = gzip.decompress(content)
    except (OSError, EOFError, zlib.error) as error:
        raise InvalidInput(f"cannot be read: {getattr(error, 'strerror', None) or error}", str(path)) from None
    if kind := _OTHER_FORMATS.get(content[:4]):
        raise InvalidInput(f"is {kind}; save it as CSV", str(path))
    return content


def _decode(path: Path, content: bytes, encoding: str | None) -> str:
    if encoding is None:
        match = from_bytes(content, cp_isolation=_ENCODINGS, threshold=1.0).best()
        if match is None:
            raise InvalidInput("is not text in a usual encoding; if it is a table, give --encoding", str(path))
        if (encoding := match.encoding) == "cp1252":
            say(f"{path} is read as Windows-1252; give --encoding if that is wrong")
    try:
        # One spelling for accented letters, however the file's system composes them.
        return unicodedata.normalize("NFC", content.decode(encoding).lstrip("\ufeff").rstrip("\x1a"))
    except (LookupError, UnicodeError) as error:
        raise InvalidInput(f"cannot be read as {show(encoding)}: {error}", str(path)) from None


def _records(path: Path, text: str, separator: str, strict: bool) -> Iterator[tuple[int, list[str]]]:
    """Each record that is not empty, with the line that it starts on."""
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for record in reader:
            if any(map(str.strip, record)):
                yield line, record
            line = reader.line_num + 1
    except csv.Error as error:
        raise InvalidInput(f"a quotation mark is out of place ({error})", f"{path}, line {line}") from None


def _layout(path: Path, text: str, expected: Sequence[str]) -> tuple[str, int]:
    """The separator and the header's place: where most expected names appear, else in the first row."""
    wanted, candidates = {name.casefold() for name in expected}, []
    for separator in _SEPARATORS:
        head = islice(_records(path, text[: 1 << 22], separator, strict=False), _HEADER_WITHIN_ROWS)
        for place, (_, record) in enumerate(head):
            found = len(wanted.intersection(cell.strip().casefold() for cell in record))
            if found or not place:
                candidates.append(((found, len(record), -place), separator, place))
    if not candidates:
        raise InvalidInput("is empty", str(path))
    _, separator, place = max(candidates, key=lambda candidate: candidate[0])
    return separator, place


def _header(record: list[str], expected: Sequence[str]) -> list[str]:
    """A name that differs from an absent, expected one only in case is taken for it."""
    names = [name.strip() for name in record]
    absent = {name.casefold(): name for name in set(expected) - set(names)}
    return [name if name in expected else absent.get(name.casefold(), name) for name in names]


def _fitted(path: Path, line: int, record: list[str], header: list[str]) -> list[str]:
    """Empty cells at the end may come or go where no column is named; any other difference would shift values."""
    width = len(header)
    if len(record) == width:
        return record
    if any(map(str.strip, record[width:])) or any(header[len(record) :]):
        raise InvalidInput(f"has {len(record)} values, but the header has {width}", f"{path}, line {line}")
    return record[:width] + [""] * (width - len(record))
