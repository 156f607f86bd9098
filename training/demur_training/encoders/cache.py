"""Keeps what is slow to compute between runs: exported encoders, and embeddings. It can be deleted at any time."""

import hashlib
import os
import sqlite3
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from demur_training.messages import warn

FOLDER_VARIABLE = "DEMUR_TRAINING_CACHE"
_WAIT_SECONDS = 60  # for another training run that is writing


def key_of(*parts: str | bytes) -> bytes:
    digests = (hashlib.sha256(p if isinstance(p, bytes) else p.encode(errors="surrogatepass")).digest() for p in parts)
    return hashlib.sha256(b"".join(digests)).digest()


class Cache:
    """Bytes by key, in one SQLite file. If that cannot be used, training goes on without it."""

    def __init__(self, name: str) -> None:
        folder = os.environ.get(FOLDER_VARIABLE) or user_cache_path("demur") / "training"
        self.path = Path(folder, f"{name}.sqlite")
        self._usable = True

    def get(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        """Those that it has."""
        query = "SELECT key, value FROM cache WHERE key = ?"
        return dict(self._run(lambda db: [row for key in keys for row in db.execute(query, [key])]))

    def put(self, values: Mapping[bytes, bytes]) -> None:
        self._run(lambda db: db.executemany("INSERT OR REPLACE INTO cache (key, value) VALUES (?, ?)", values.items()))

    def keep_only(self, keys: Iterable[bytes]) -> None:
        """The other values are overwritten, so that nothing is left of them in the file."""
        others = {key for (key,) in self._run(lambda db: db.execute("SELECT key FROM cache"))}.difference(keys)

        def remove(db: sqlite3.Connection) -> Iterable[Any]:
            db.execute("PRAGMA secure_delete = ON")
            return db.executemany("DELETE FROM cache WHERE key = ?", [[key] for key in others])

        self._run(remove)

    def _run(self, work: Callable[[sqlite3.Connection], Iterable[Any]]) -> list[Any]:
        if not self._usable:
            return []
        try:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)  # An embedding reveals much of its text.
            with closing(sqlite3.connect(self.path, _WAIT_SECONDS)) as db, db:
                db.execute("CREATE TABLE IF NOT EXISTS cache (key BLOB PRIMARY KEY, value BLOB NOT NULL)")
                return list(work(db))
        except (OSError, sqlite3.Error) as error:
            warn(f"cannot use the cache {self.path}: {error}. Delete it, or set {FOLDER_VARIABLE} to another folder")
            self._usable = False
            return []
