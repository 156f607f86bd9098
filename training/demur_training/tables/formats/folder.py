"""A folder of images as a table: a column of paths, and a column with the name of each one's subfolder."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from demur.bundle.values import tidy
from demur.errors import show_all
from demur_training.tables.images import problem_with
from demur_training.tables.table import Source, Table

# Some of these formats are not supported. Such a file is then listed as unreadable, and not passed over in silence.
_IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".apng", ".webp", ".gif", ".bmp", ".tif", ".tiff", ".mpo"}
    | {".heic", ".heif", ".avif", ".jxl", ".jp2", ".svg", ".dng", ".dcm", ".ppm", ".pgm", ".psd"}
)
_SYSTEM_NAMES = frozenset({"__macosx", "@eadir", "$recycle.bin", "thumbs.db", "desktop.ini"})
_SPLITS = frozenset({"train", "training", "test", "testing", "val", "valid", "validation"})


def read_folder(source: Source) -> Table:
    """An image at any depth belongs to the subfolder at the top. One that lies in no subfolder has no label."""
    source.row_name, images, others = "image", list[Path](), list[str]()
    for path in _files(source):
        relative = path.relative_to(source.path)
        if path.suffix.lower() in _IMAGE_SUFFIXES or problem_with(path) is None:
            images.append(relative)
        else:
            others.append(_text(relative.as_posix()))
    if not images:
        raise source.problem("is a folder with no images in it; give a table, or a folder with a subfolder per class")
    if others:
        source.say(f"{source.path}: ignored {len(others):,} files that are not images: {show_all(others)}")
    labels = [tidy(_text(path.parts[0])) if len(path.parts) > 1 else "" for path in images]
    tops = {label.lower() for label in labels if label}
    if tops and tops <= _SPLITS and any(len(path.parts) > 2 for path in images):
        raise source.problem(f"its subfolders {show_all(sorted(tops))} are not classes; give one of them instead")
    image_column, label_column = source.options.folder_columns
    cells = {image_column: [_text(path.as_posix()) for path in images], label_column: labels}
    return Table(source, {name: pl.Series(column) for name, column in cells.items()}, np.arange(len(images)) + 1, {})


def _files(source: Source) -> Iterator[Path]:
    """In the order of their names. Links to folders are followed, but no folder is read twice."""

    def refuse(error: OSError) -> None:
        raise source.problem(f"{error.filename} cannot be read: {error.strerror}")

    seen = set()
    for folder, subfolders, names in os.walk(source.path, onerror=refuse, followlinks=True):
        if (real := Path(folder).resolve()) in seen:
            subfolders.clear()
            continue
        seen.add(real)
        subfolders[:] = sorted(filter(_is_users, subfolders))
        yield from (Path(folder, name) for name in sorted(filter(_is_users, names)))


def _is_users(name: str) -> bool:
    return not name.startswith(".") and name.lower() not in _SYSTEM_NAMES


def _text(name: str) -> str:
    """A file's name may hold bytes that are not text."""
    return os.fsencode(name).decode(errors="replace")
