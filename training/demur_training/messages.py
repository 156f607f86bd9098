"""Progress, summaries and warnings. They go to stderr, and users' text in them is never read as markup."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from rich.table import Table

_SECONDS_BETWEEN_LINES = 20


def console() -> Console:
    return Console(stderr=True, markup=False, emoji=False, highlight=False)


def say(message: str) -> None:
    print(message, file=sys.stderr)


def warn(message: str) -> None:
    say(f"warning: {message}")


@contextmanager
def progress(title: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yields a function that counts finished rows. A terminal shows a bar, and a log gets a line now and then."""
    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    said_at = time.monotonic()

    def advance(rows: int) -> None:
        nonlocal said_at
        bar.advance(task, rows)
        if not bar.console.is_terminal and time.monotonic() - said_at > _SECONDS_BETWEEN_LINES:
            say(f"{title}: {bar.tasks[0].completed:,.0f} of {total:,}")
            said_at = time.monotonic()

    with Progress(*columns, console=console()) as bar:
        task = bar.add_task(title, total=total)
        yield advance


def printable(text: str) -> str:
    """Escapes control characters, so that text from a file cannot send commands to the terminal."""
    return text if text.isprintable() else repr(text)[1:-1]


def grid(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Aligned columns, as plain text."""
    table = Table(*header, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*map(printable, row))
    plain = Console(markup=False, emoji=False, highlight=False, color_system=None, width=200)
    with plain.capture() as capture:
        plain.print(table)
    return "\n".join(line.rstrip() for line in capture.get().splitlines())
