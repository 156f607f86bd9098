"""Reading the classes that `demur create` is given."""

import csv
import json
import re
from pathlib import Path

from demur.bundle.new_model import class_name
from demur.errors import InvalidInput, show

_LARGEST_FILE = 1 << 20
_HEADING = re.compile(r"class(es)?|categor(y|ies)|(label|intent|name)s?|sep=.?|(# |```).*", re.IGNORECASE)


def split_classes(text: str) -> list[str]:
    """Separated by commas. A name that has a comma stands in double quotes."""
    try:
        return next(csv.reader([text], skipinitialspace=True, strict=True))
    except csv.Error as error:
        raise InvalidInput(f"{show(text)} is not a list with commas: {error}", "--classes") from None


def read_classes(path: Path) -> list[str]:
    """One class on each line, as an editor or a spreadsheet saves a column; or, in a .json file, a list."""
    try:
        with path.open("rb") as file:
            content = file.read(_LARGEST_FILE + 1)
        if len(content) > _LARGEST_FILE:
            raise ValueError("is larger than 1 MiB; it should hold only the names of the classes")
        text = content.decode("utf-8-sig")
        return _from_json(text) if path.suffix.lower() == ".json" else _from_lines(text)
    except OSError as error:
        raise InvalidInput(f"cannot be read: {error.strerror}", str(path)) from None
    except UnicodeDecodeError:
        raise InvalidInput('is not UTF-8 text; save it as UTF-8, or as "CSV UTF-8"', str(path)) from None
    except (ValueError, RecursionError) as error:
        raise InvalidInput(str(error), str(path)) from None


def _from_json(text: str) -> list[str]:
    if not (isinstance(names := json.loads(text), list) and all(isinstance(name, str) for name in names)):
        raise ValueError('expected a list of names, such as ["refund", "lost card"]')
    return names


def _from_lines(text: str) -> list[str]:
    cells = []
    for number, line in enumerate(text.splitlines(), 1):
        try:
            cells.append(_only_cell(line.strip()))
        except (ValueError, csv.Error) as error:
            raise ValueError(f"line {number}: {error}") from None
    names = [name for name in cells if name]
    if len(names) > 1:
        first, second = cells.index(names[0]), cells.index(names[1])
        stands_apart = second > first + 1 and all(cells[second : second + len(names) - 1]) and len(names) > 2
        if stands_apart or _HEADING.fullmatch(names[0]):
            advice = "remove it, or move it down if it is a class"
            raise ValueError(f"line {first + 1}: {show(names[0])} looks like a heading; {advice}")
    return names


def _only_cell(line: str) -> str | None:
    cells = [cell for cell in next(csv.reader([line], strict=True)) if cell.strip()]
    if len(cells) > 1 or (cells and ";" in cells[0] and not line.startswith('"')):
        advice = "write one class on each line, in double quotes if its name has a comma or a semicolon"
        raise ValueError(f"{show(line)} has several cells; {advice}")
    return class_name(cells[0]) if cells else None
