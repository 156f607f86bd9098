"""Reads a file of any supported format, or a folder of images, as a table, whole or in parts."""

import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path
from tempfile import NamedTemporaryFile

import numpy as np
import polars as pl

from demur.bundle.cells import from_cell
from demur.errors import InvalidInput, show, show_all
from demur_training.tables.exported import added_columns, unguarded
from demur_training.tables.formats.delimited import read_delimited
from demur_training.tables.formats.folder import read_folder
from demur_training.tables.formats.grid import Grid
from demur_training.tables.formats.json_lines import is_json, read_json_lines
from demur_training.tables.formats.parquet import read_parquet
from demur_training.tables.formats.text import open_text
from demur_training.tables.table import ReadOptions, Source, Table

_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel file",
    b"%PDF": "a PDF file",
    b"\x28\xb5\x2f\xfd": "compressed with zstd",
    b"\xfd7zX": "compressed with xz",
    b"BZh9": "compressed with bzip2",
}


def read_table(path: Path, expected: Sequence[str], options: ReadOptions) -> Table:
    """`expected` names the columns that the caller needs. They help to find the header row and the separator."""
    if path.is_dir():
        return read_folder(Source(path, path, options))
    with _opened(path, options) as source:
        parts = list(_parts(source, expected))
    cells = {name: pl.concat([part.cells[name] for part in parts]) for name in parts[0].cells}
    stored = {
        name: np.concatenate([part.stored.get(name, np.zeros(len(part), dtype=bool)) for part in parts])
        for name in {name for part in parts for name in part.stored}
    }
    return Table(source, cells, np.concatenate([part.lines for part in parts]), stored)


def read_parts(path: Path, expected: Sequence[str], options: ReadOptions) -> Iterator[Table]:
    """Like `read_table`, but yields a few thousand rows at a time. Both give the same values."""
    if path.is_dir():
        yield read_table(path, expected, options)
        return
    with _opened(path, options) as source:
        source.parts = lambda: _parts(source, expected)
        yield from source.parts()


@contextmanager
def _opened(path: Path, options: ReadOptions) -> Iterator[Source]:
    with ExitStack() as stack:
        content = path
        try:
            with path.open("rb") as file:
                if not path.is_file():
                    content = Path(stack.enter_context(NamedTemporaryFile()).name)
                    with content.open("wb") as copy:
                        shutil.copyfileobj(file, copy)
        except OSError as error:
            raise InvalidInput(f"cannot be read: {error.strerror}", str(path)) from None
        yield Source(path, content, options)


@contextmanager
def _grid(source: Source, expected: Sequence[str]) -> Iterator[Grid]:
    """Chooses the reader by the file's first bytes, not by its name."""
    with source.content.open("rb") as file:
        start = file.read(6)
    if start[:4] == b"PK\x03\x04":
        from demur_training.tables.formats.workbook import open_workbook  # slow to import

        with open_workbook(source, expected) as grid:
            yield grid
    elif start[:4] == b"PAR1" and not start[4:].decode("latin-1").isprintable():  # a CSV header may start so too
        yield read_parquet(source)
    elif kind := _OTHER_FORMATS.get(start[:4]):
        raise source.problem(f"is {kind}; save it as CSV, xlsx or Parquet")
    else:
        with open_text(source) as (head, rest):
            if is_json(source, head):
                yield read_json_lines(source, chain(head, rest))
            else:
                yield read_delimited(source, head, rest, expected)


def _parts(source: Source, expected: Sequence[str]) -> Iterator[Table]:
    with _grid(source, expected) as grid:
        header, empty = _names(source, grid.header, expected), True
        for block in grid.blocks:
            cells, stored = {}, {}
            for i, (name, column) in enumerate(zip(header, block.columns, strict=True)):
                if name:
                    cells[name] = unguarded(column) if source.extras else column
                    if block.stored is not None and block.stored[:, i].any():
                        stored[name] = block.stored[:, i]
                elif (column != "").any():
                    source.say(f"warning: {source.path}: column {i + 1} has no name, and is left out")
            empty = False
            _refuse_machine_labels(source, cells)
            yield Table(source, cells, block.lines, stored)
    if empty:
        raise source.problem("has a header but no rows")


def _refuse_machine_labels(source: Source, cells: dict[str, pl.Series]) -> None:
    for name in source.extras:
        if name.lstrip("_") == "label_source" and name in cells and (cells[name] == "machine").any():
            cause = "holds labels of machine reviewers, which are not truth; export it again without --machine-labels"
            raise source.problem(cause)


def _names(source: Source, header: list[str], expected: Sequence[str]) -> list[str]:
    """The column names. If an expected name is absent, a name that differs only in case is renamed to it."""
    if added := added_columns(header):
        header, source.extras = list(map(from_cell, header)), frozenset(added.values())
        extras = show_all(name for usual, name in added.items() if usual != "label")
        source.say(f"{source.path} comes from `demur export-labels`, so {extras} are not features")
    absent = {name.casefold(): name for name in set(expected) - set(header)}
    names = [name if name in expected else absent.get(name.casefold(), name) for name in header]
    for name, count in Counter(filter(None, names)).items():
        if count > 1:
            raise source.problem(f"{count} columns are named {show(name)}, spaces aside; rename one")
    return names
