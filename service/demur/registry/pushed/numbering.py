"""The pushed versions of each model, and giving a bundle its number."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from demur.bundle.manifest import Manifest
from demur.db.database import Row, Transaction
from demur.errors import Conflict
from demur.registry import revisions
from demur.registry.bundles import register_bundle
from demur.registry.patches import Values
from demur.registry.pushed import uploads
from demur.shapes import NUMBERS_BELOW

_HIGHEST = NUMBERS_BELOW - 1
_NUMBER = "SELECT version FROM pushed_versions WHERE model = ? AND digest = ?"


@dataclass(frozen=True)
class PushedVersion:
    number: int
    digest: str
    upload: int
    size: int
    at: float
    author: str
    note: str | None


@dataclass(frozen=True)
class NewVersion:
    """A bundle that has passed its trial."""

    model: str
    digest: str
    manifest: Manifest
    size: int
    author: str
    note: str | None


def stamp(tx: Transaction) -> Row:
    """It changes whenever a version is added or removed."""
    return tx.run("SELECT count(*), max(pushed_at) FROM pushed_versions")[0]


def every(tx: Transaction) -> dict[str, dict[int, PushedVersion]]:
    found: dict[str, dict[int, PushedVersion]] = {}
    query = "SELECT model, version, digest, upload, size, pushed_at, author, note FROM pushed_versions"
    for model, number, digest, upload, size, at, author, note in tx.run(query):
        version = PushedVersion(number, digest, upload, size, at, author, note and note.decode())
        found.setdefault(model, {})[number] = version
    return found


def is_pushed(tx: Transaction, model: str, digest: str) -> bool:
    return bool(tx.one(_NUMBER, model, digest))


def known_digests(tx: Transaction, model: str) -> dict[int, str]:
    """Of every version that was pushed, or that any replica has loaded from its folder."""
    return dict(tx.run("SELECT version, digest FROM bundles WHERE model = ?", model))


def add(
    tx: Transaction, new: NewVersion, upload: int, in_folder: Mapping[int, str | None], first: Values | None
) -> int:
    """Make the upload a version, and return its number. A bundle that has a number, in the folder too, keeps it.

    If the model has no settings yet, `first` becomes its first revision, with this version.
    """
    revisions.start(tx, new.model)
    revisions.lock(tx, new.model)  # One push at a time takes a number.
    if (number := tx.value(_NUMBER, new.model, new.digest)) is None:
        taken = {**in_folder, **known_digests(tx, new.model)}
        number = min((n for n in taken if taken[n] == new.digest), default=max(taken, default=0) + 1)
        if number > _HIGHEST:
            raise Conflict(f"{new.model} has a version {_HIGHEST}, and no number is higher")
        uploads.complete(tx, upload)
        features = [feature.model_dump(mode="json") for feature in new.manifest.features]
        register_bundle(tx, new.model, number, new.digest, new.manifest.classes, features, new.manifest.score_only)
        row = (new.model, number, new.digest, upload, new.size, tx.now(), new.author, new.note and new.note.encode())
        tx.insert("pushed_versions", "model, version, digest, upload, size, pushed_at, author, note", [row])
    if first is not None and revisions.find(tx, new.model) is None:
        revisions.add(tx, new.model, 0, {**first, "version": number}, new.author, new.note)
    return int(number)


def remove(tx: Transaction, model: str, author: str, versions: Sequence[int]) -> None:
    """Only if they are this author's. A job then removes their files. Their numbers stay taken."""
    query = "DELETE FROM pushed_versions WHERE model = ? AND author = ? AND version IN (...) RETURNING upload"
    uploads.abandon(tx, [upload for (upload,) in tx.run_in(query, versions, model, author)])
