"""This replica's copies of pushed versions, by digest, and room for archives that arrive. Workers share it.

It can be emptied at any time: a loaded version needs no file, and a missing or damaged copy is made again.
"""

import asyncio
import os
import re
import shutil
import tempfile
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from demur.archives.contents import verify
from demur.errors import CacheUnavailable, InvalidBundle

_UNUSED_SECONDS = 86_400
_DRAFT = ".draft-"
_OURS = re.compile(rf"[0-9a-f]{{64}}|{re.escape(_DRAFT)}\w+")


class Cache:
    def __init__(self, folder: str | None) -> None:
        self._given = folder is not None
        self._folder = Path(folder).absolute() if folder else Path(tempfile.gettempdir(), f"demur-cache-{os.getuid()}")

    def find(self, digest: str) -> Path | None:
        """The bundle's folder, if it is here and whole. This reads all of it."""
        folder = self._folder / digest
        with suppress(OSError, InvalidBundle):
            self._prepare()
            os.utime(folder)
            if verify(folder) == digest:
                return folder
        return None

    def keep(self, draft: Path, digest: str) -> Path:
        """Move a verified bundle in, unless another worker was quicker."""
        folder = self._folder / digest
        if folder.exists() and not self.find(digest):
            shutil.rmtree(folder, ignore_errors=True)
        try:
            draft.rename(folder)
        except OSError:
            if not folder.is_dir():
                raise
        return folder

    @asynccontextmanager
    async def scratch(self, name: str = "") -> AsyncIterator[Path]:
        """An empty folder. A fault of the disk within the block is raised as `CacheUnavailable`."""
        try:
            self._prepare()
            folder = Path(tempfile.mkdtemp(prefix=_DRAFT + name, dir=self._folder))
            try:
                yield folder
            finally:
                await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)
        except OSError as error:
            raise self._unavailable(error.strerror) from None

    def discard(self, name: str) -> None:
        """Remove what a killed process left in its scratch folder of this name."""
        for folder in self._folder.glob(f"{_DRAFT}{name}*"):
            shutil.rmtree(folder, ignore_errors=True)

    def sweep(self) -> None:
        """Remove the copies that nobody has read for a day, and the drafts of workers that were killed."""
        with suppress(OSError):  # There is no cache until a version is pushed.
            for entry in self._folder.iterdir():
                if _OURS.fullmatch(entry.name) and entry.stat().st_mtime < time.time() - _UNUSED_SECONDS:
                    shutil.rmtree(entry, ignore_errors=True)

    def _prepare(self) -> None:
        self._folder.mkdir(0o700, parents=True, exist_ok=True)
        if not self._given and self._folder.lstat().st_uid != os.getuid():
            raise self._unavailable("it belongs to another user")

    def _unavailable(self, cause: str | None) -> CacheUnavailable:
        return CacheUnavailable(f"the service cannot write to {self._folder}: {cause}; see `serve --cache-dir`")


def append_to(path: Path, content: bytes) -> None:
    with path.open("ab") as file:
        file.write(content)
