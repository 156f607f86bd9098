"""The images of an export: files in a folder beside the table, which holds their paths."""

import hashlib
import re
from pathlib import Path

from demur.bundle.images.files import as_base64, file_of

_SUFFIXES = {b"\xff\xd8": "jpg", b"\x89P": "png", b"RI": "webp", b"GI": "gif", b"BM": "bmp", b"II": "tif", b"MM": "tif"}
_OWN_NAME = re.compile(r"[0-9a-f]{32}\.[a-z]{3,4}")


class ExportedImages:
    def __init__(self, table: Path | None) -> None:
        """Without a `table` to put the folder beside, each image goes into its cell as a data: URL."""
        self.folder = table and table.with_name(f"{table.stem}-images")
        self.names: set[str] = set()

    def cell(self, value: object) -> str | None:
        """Writes the file as it was sent, once however often it was sent."""
        if not value:
            return None
        file = file_of(value)
        if self.folder is None:
            return f"data:;base64,{as_base64(file)}"
        name = f"{hashlib.sha256(file).hexdigest()[:32]}.{_SUFFIXES.get(file[:2], 'img')}"
        if name not in self.names:
            self.folder.mkdir(mode=0o700, exist_ok=True)
            (self.folder / name).write_bytes(file)
            self.names.add(name)
        return f"{self.folder.name}/{name}"

    def remove_others(self) -> None:
        """Removes what an earlier export to the same table wrote, so that an image that was erased since is gone."""
        for path in self.folder.iterdir() if self.folder and self.folder.is_dir() else ():
            if _OWN_NAME.fullmatch(path.name) and path.name not in self.names:
                path.unlink()
