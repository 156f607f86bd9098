"""A column of images. A cell is a path, relative to the table, or the file itself as a data: URL."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import overload
from unicodedata import normalize

import numpy as np
import polars as pl

from demur.arrays import Mask
from demur.bundle.images.files import check_size, file_of
from demur.bundle.manifest import ImageFeature
from demur.errors import InvalidInput, show
from demur_training.messages import printable, say, warn
from demur_training.tables.table import Table
from demur_training.tables.texts import text_feature

Place = Path | str  # a file, or a data: URL

_LOOKED_AT = 9


@dataclass(frozen=True)
class ImageFiles(Sequence[bytes | None]):
    """Each row's file, or None for an empty cell. A file is read when it is asked for, so few are in memory at once."""

    places: Sequence[Place | None]

    def __len__(self) -> int:
        return len(self.places)

    @overload
    def __getitem__(self, rows: int) -> bytes | None: ...
    @overload
    def __getitem__(self, rows: slice) -> "ImageFiles": ...
    def __getitem__(self, rows: int | slice) -> "bytes | ImageFiles | None":
        if isinstance(rows, slice):
            return ImageFiles(self.places[rows])
        place = self.places[rows]
        return None if place is None else _read(place)


def image_feature(name: str, cells: pl.Series) -> ImageFeature | None:
    """None if every cell is empty. An image is missing in the same way as a text."""
    if (like := text_feature(name, cells)) is None:
        return None
    return ImageFeature(name=name, encoder="image", had_missing=like.had_missing, histogram=like.histogram)


def names_images(table: Table, column: str) -> bool:
    """Whether a column's first values are paths of images."""
    first = table.keep(np.arange(len(table)) < _LOOKED_AT)
    return (
        sum(place is not None and not problem_with(place) for place in image_files(first, column).places)
        > len(first) / 2
    )


def image_files(table: Table, column: str) -> ImageFiles:
    source = table.source
    folder = source.path if source.path.is_dir() else source.path.parent if source.path.is_file() else Path()
    return ImageFiles([_place(cell, folder) if cell else None for cell in table.feature_cells(column)])


def with_readable_images(table: Table, columns: Sequence[str]) -> Table:
    """Leaves out the rows that have an unreadable image, and lists them."""
    unreadable = unreadable_rows(table, columns, "their rows are left out")
    if unreadable.all():
        where = "" if table.path.is_dir() else "; a path is taken from the folder that the table is in"
        raise table.source.problem(f"none of its images can be read{where}")
    return table.keep(~unreadable)


def unreadable_rows(table: Table, columns: Sequence[str], consequence: str) -> Mask:
    """Decodes every image, since a file that was cut short has a good header. Lists each one that fails."""
    table.require(columns, "a column of images")
    unreadable, lines = np.zeros(len(table), bool), []
    for column in columns:
        for row, place, cause in _problems(image_files(table, column)):
            unreadable[row] = True
            line = "" if table.path.is_dir() else f"{table.source.row_name} {table.lines[row]}, "
            name = printable(str(place))[:500] if isinstance(place, Path) else f"column {show(column)}"
            lines.append(f"  {line}{name}: {cause}")
    if lines:
        warn(f"{table.path}: {len(lines):,} images cannot be read, and {consequence}:")
        say("\n".join(lines))
    return unreadable


def without_images(table: Table, columns: Sequence[str], rows: Mask) -> Table:
    """The same table, with these rows' image cells emptied."""
    emptied = {name: table.cells[name].set(pl.Series(rows), "") for name in columns}
    return Table(table.source, table.cells | emptied, table.lines, table.stored)


def problem_with(place: Place) -> str | None:
    from demur.bundle.images.decoding import upright  # Pillow is in an extra.

    try:
        with upright(_read(place), least_side=1):
            return None
    except InvalidInput as error:
        return error.cause


def _problems(files: ImageFiles) -> Iterator[tuple[int, Place, str]]:
    for row, place in enumerate(files.places):
        if place is not None and (cause := problem_with(place)):
            yield row, place, cause


def _place(cell: str, folder: Path) -> Place:
    if cell.startswith("data:") or "://" in cell[:20]:
        return cell
    # A table from Windows has backslashes. A cell's accents are composed, but a Mac keeps a file name's apart.
    spellings = (form for text in (cell, cell.replace("\\", "/")) for form in (text, normalize("NFD", text)))
    return next((folder / form for form in spellings if _is_file(folder / form)), folder / cell)


def _is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:  # The name is too long, or the folder is closed to this user.
        return False


def _read(place: Place) -> bytes:
    if isinstance(place, str):
        return file_of(place)
    if not _is_file(place):
        raise InvalidInput("there is no such file", str(place))
    try:
        check_size(place.stat().st_size)
        return place.read_bytes()
    except OSError as error:
        raise InvalidInput(f"cannot be read: {error.strerror}", str(place)) from None
