"""Where the commands write their results."""

import io
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from demur.errors import InvalidInput


def utf8_stdout() -> TextIO:
    """Results hold users' text, which the locale's encoding may lack."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    return sys.stdout


@contextmanager
def writing(path: Path, option: str, data: Path, private: bool = False) -> Iterator[TextIO]:
    """The file appears whole or not at all, so that a bad row far down the table costs no earlier result.

    A new `private` file is for its owner only.
    """
    try:
        if path.exists() and data.exists() and path.samefile(data):
            raise InvalidInput("is the input file, which would be lost", f"{option} {path}")
        if path.exists() and not path.is_file():  # a pipe or a device
            with _open(path) as file:
                yield file
            return
        target = path.resolve()
        draft = target.with_name(f".draft-{secrets.token_hex(8)}")
        try:
            with _open(draft) as file:
                if target.exists():
                    shutil.copymode(target, draft)
                elif private:
                    draft.chmod(0o600)
                yield file
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InvalidInput(f"cannot be written: {error.strerror}", f"{option} {path}") from None


def _open(path: Path) -> TextIO:
    return path.open("w", encoding="utf-8", errors="replace", newline="")
