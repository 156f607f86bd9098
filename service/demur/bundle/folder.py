"""A model's folder: numbered versions that never change, and a serving.toml that says which one is served."""

import os
import re
import secrets
import shutil
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from demur.bundle import grouping
from demur.bundle.bundle import Bundle
from demur.bundle.changes import changes_for_callers
from demur.bundle.files import MANIFEST, read_bundle, read_manifest
from demur.bundle.live import check_live
from demur.bundle.manifest import Manifest
from demur.bundle.settings import SETTINGS_FILE, Settings, read_settings, with_version
from demur.errors import BundleError, InvalidInput, show
from demur.rejection.policy import Policy
from demur.rejection.rules import Rule

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,99}")  # safe in a URL and as a metric label
_VERSION = re.compile(r"[1-9][0-9]{0,8}")


@dataclass(frozen=True)
class Model:
    """One version of a model, with its settings."""

    name: str
    version: int
    bundle: Bundle
    settings: Settings

    @property
    def policy(self) -> Policy:
        """For requests that bring none."""
        return self.settings.policy or self.bundle.default_policy

    @property
    def is_live(self) -> bool:
        """Whether it keeps a promise. With no model there is nothing to steer, so the promise has not begun."""
        return self.settings.live and not self.bundle.manifest.no_model

    def rule(self, policy: Policy | None = None) -> Rule:
        """The fixed rule of a policy, by default of its own. It may search the calibration rows.

        Under live control, the own policy's guarantee is the promise's confidence, which no calibration row certifies.
        """
        policy = policy or self.policy
        if self.settings.live and policy.guarantee and policy == self.policy:
            policy = Policy.parse(policy.as_dict() | {"guarantee": None})
        return self.bundle.rule(policy)

    def check(self) -> None:
        """Raises `InvalidInput` if this version cannot serve the settings. It may search the calibration rows."""
        self.rule()
        if self.settings.live:
            check_live(self.bundle, self.policy, self.settings)
        grouping.check(self.bundle.manifest, self.settings.group_by)
        self.settings.targets.check(self.bundle.manifest.classes)


def model_name(folder: Path) -> str:
    return checked_name(Path(os.path.abspath(folder)).name)  # noqa: PTH100 - a link's own name counts


def checked_name(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise BundleError(f"{show(name)} cannot name a model: use letters, digits, '-', '_' and '.', as in a URL")
    return name


def versions(folder: Path) -> list[int]:
    try:
        return sorted(int(path.name) for path in folder.iterdir() if _VERSION.fullmatch(path.name) and path.is_dir())
    except OSError as error:
        raise BundleError(f"{folder}: cannot read the model's folder: {error.strerror}") from None


def served_version(folder: Path, settings: Settings) -> int:
    present = versions(folder)
    if not present:
        if inner := next(iter(sorted(folder.glob(f"*/*/{MANIFEST}"))), None):
            raise BundleError(f"{folder}: holds models, not versions; name one, such as {inner.parents[1]}")
        raise BundleError(f"{folder}: holds no version; `demur train` and `demur import` write one")
    if settings.version is not None and settings.version not in present:
        raise BundleError(f"{folder / SETTINGS_FILE}: version {settings.version} does not exist; there are {present}")
    return settings.version or present[-1]


def served_manifest(folder: Path) -> Manifest | None:
    """None if the model has no version yet, or if the served one cannot be read."""
    with suppress(BundleError):
        return read_manifest(folder / str(served_version(folder, read_settings(folder))))
    return None


def model_folder(path: Path) -> Path:
    """`models/NAME`, also for `models/NAME/2`."""
    return path.parent if _VERSION.fullmatch(path.name) and (path / MANIFEST).exists() else path


def open_model(path: Path, settings: Settings | None = None) -> Model:
    """`models/NAME` is its served version; `models/NAME/2` is that one. The settings default to the folder's."""
    folder = model_folder(path)
    settings = settings or read_settings(folder)
    version = int(path.name) if folder != path else served_version(folder, settings)
    return Model(model_name(folder), version, read_bundle(folder / str(version)), settings)


def check_writable(folder: Path) -> None:
    """Fail before the work of making a bundle, if it could not be added to this folder."""
    model_name(folder)
    if (folder / MANIFEST).exists():
        raise BundleError(f"{folder} is a version, and those never change; name the model's folder, {folder.parent}")
    nearest = next(path for path in (folder.absolute(), *folder.absolute().parents) if path.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise BundleError(f"cannot write {folder}: {nearest} is not a writable folder")


def add_version(folder: Path, files: Mapping[str, bytes]) -> int:
    """Write the next version. It appears whole or not at all, also when several writers race."""
    check_writable(folder)
    draft = folder / f".draft-{secrets.token_hex(8)}"
    try:
        draft.mkdir(parents=True)
        for name, content in files.items():
            _write_synced(draft / name, content)
        read_bundle(draft)
        version = _rename_to_next(draft)
        if version == 1 and not (folder / SETTINGS_FILE).exists():
            _pin(folder, 1)
    except OSError as error:
        raise BundleError(f"cannot write {folder}: {error.strerror}") from None
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return version


def promote(folder: Path, version: int) -> list[str]:
    """Pin a version in serving.toml, after checking that it loads and can serve the folder's policy.

    Returns what changes for callers.
    """
    if version not in (present := versions(folder)):
        raise BundleError(f"{folder}: version {version} does not exist; there are {present}")
    model = Model(model_name(folder), version, read_bundle(folder / str(version)), read_settings(folder))
    changes = changes_for_callers(served_manifest(folder), model.bundle.manifest)
    try:
        model.check()
        _pin(folder, version)
    except InvalidInput as error:
        raise BundleError(f"version {version} cannot serve what {folder / SETTINGS_FILE} asks: {error}") from None
    except OSError as error:
        raise BundleError(f"cannot write {folder / SETTINGS_FILE}: {error.strerror}") from None
    return changes


def _rename_to_next(draft: Path) -> int:
    while True:
        version = max(versions(draft.parent), default=0) + 1
        target = draft.with_name(str(version))
        try:
            draft.rename(target)
        except OSError:
            if not target.is_dir():  # else another writer took the number
                raise
        else:
            return version


def _pin(folder: Path, version: int) -> None:
    write_settings(folder, with_version(folder / SETTINGS_FILE, version))


def write_settings(folder: Path, content: bytes) -> None:
    draft = folder / f".draft-{secrets.token_hex(8)}.toml"
    _write_synced(draft, content)
    draft.replace(folder / SETTINGS_FILE)


def _write_synced(path: Path, content: bytes) -> None:
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
