"""What the database remembers of a model's serving.toml: enough to tell a change from an old copy."""

import json
from contextlib import suppress
from dataclasses import dataclass

from demur.bundle.settings import SETTINGS_FILE, Settings, parse_settings
from demur.db.database import Transaction
from demur.errors import BundleError, InvalidInput
from demur.registry import revisions
from demur.registry.patches import SWITCH, Values, patched
from demur.registry.revisions import Revision
from demur.registry.saved_file import SavedFile


@dataclass(frozen=True)
class LastFile:
    digest: str | None
    rest_digest: str | None
    folder: str | None
    saved_at: float
    applied: Values  # As last applied. A refused file leaves them as they were.


def states(tx: Transaction) -> dict[str, tuple[int, str | None]]:
    """For each model, the number of the revision in force and the digest of the last file."""
    rows = tx.run("SELECT model, revision, file_digest FROM model_settings")
    return {model: (revision, digest) for model, revision, digest in rows}


def read(tx: Transaction, model: str, lock: bool = False) -> LastFile:
    query = f"""SELECT file_digest, file_rest_digest, file_folder, file_saved_at, file_settings FROM model_settings
                WHERE model = ?{" FOR UPDATE" if lock else ""}"""
    digest, rest_digest, folder, saved_at, applied = tx.one(query, model) or (None, None, None, None, "{}")
    return LastFile(digest, rest_digest, folder, saved_at or 0, json.loads(applied))


def is_current(tx: Transaction, model: str, file: SavedFile, last: LastFile) -> bool:
    """For a file that a replica finds when it starts: whether it is the last file or a later one, not an old copy."""
    if last.digest in (None, file.digest):
        return True
    same_folder = file.folder == last.folder
    if tx.one("SELECT 1 FROM settings_files WHERE model = ? AND digest = ?", model, file.digest):
        return file.saved_at > last.saved_at and (same_folder or file.time_was_kept)  # It was changed back.
    return same_folder or file.saved_at >= last.saved_at


def take_up(tx: Transaction, model: str, file: SavedFile | None, edited: bool | None) -> None:
    """Make this the last file if it is a change, and obey its emergency switch. `apply` stores the rest of it.

    `edited` says whether the worker saw its content change, and is None when the worker first finds it.
    """
    revisions.start(tx, model)
    last, current = read(tx, model, lock=True), revisions.find(tx, model)
    if current:  # A replica of a release without revisions writes these rows from its own file.
        revisions.save_derived(tx, model, current.values)
    if file is None:
        return
    if edited or (edited is None and is_current(tx, model, file, last)):
        saved_at = last.saved_at if file.digest == last.digest else min(file.saved_at, tx.now())
        tx.run(
            """UPDATE model_settings SET file_digest = ?, file_rest_digest = ?, file_folder = ?, file_saved_at = ?
               WHERE model = ?""",
            *(file.digest, file.rest_digest, file.folder, saved_at, model),
        )
        if current:
            _obey_switch(tx, model, file, last, current)
    tx.insert("settings_files", "model, digest", [(model, file.digest)], "ON CONFLICT DO NOTHING")


def _obey_switch(tx: Transaction, model: str, file: SavedFile, last: LastFile, current: Revision) -> None:
    """It goes on at once. It goes off at once only if its line is the only edit: any other may be the repair."""
    on, only_its_line = file.switch, file.digest != last.digest and file.rest_digest == last.rest_digest
    if on != bool(last.applied.get(SWITCH)) and (on or only_its_line):
        patch = {SWITCH: on or None}
        _store(tx, model, current, patched(current.values, patch), patched(last.applied, patch))


def apply(tx: Transaction, model: str, last: LastFile, current: Revision | None, values: Values, given: Values) -> bool:
    """Put checked `values` in force, for a file with the keys `given`. False if something else happened first."""
    if read(tx, model, lock=True) != last or revisions.find(tx, model) != current:
        return False
    _store(tx, model, current, values, given)
    return True


def _store(tx: Transaction, model: str, current: Revision | None, values: Values, applied: Values) -> None:
    tx.run("UPDATE model_settings SET file_settings = ? WHERE model = ?", json.dumps(applied), model)
    if current is None or values != current.values:
        revisions.add(tx, model, current.number if current else 0, values, SETTINGS_FILE)


def expected_settings(tx: Transaction, model: str, file: SavedFile | None) -> Settings | None:
    """The settings in force, with any edit of this file that no service has applied yet. None if there are none."""
    if (current := revisions.find(tx, model)) is None:
        return None
    last = read(tx, model)
    if file and is_current(tx, model, file, last):
        with suppress(BundleError, InvalidInput):  # A service would refuse the edit too.
            return parse_settings(patched(current.values, file.changes_since(last.applied)))
    return parse_settings(current.values)
