"""The results of a long experiment, a line each, so that a stopped run goes on where it was."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any


class Journal:
    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._path = path
        lines = path.read_text().split("\n") if path.exists() else [""]
        if lines.pop():  # a line that a kill cut short
            path.write_text("".join(f"{line}\n" for line in lines))
        self._results = {tuple(key): result for key, result in map(json.loads, lines)}

    def get(self, key: tuple[str | float, ...], compute: Callable[[], Any]) -> Any:
        if key not in self._results:
            self._results[key] = compute()
            with self._path.open("a") as file:
                file.write(json.dumps([key, self._results[key]]) + "\n")
        return self._results[key]
