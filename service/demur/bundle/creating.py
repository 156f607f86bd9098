"""Starting a model's folder: a version with no model, and a serving.toml that turns learning on."""

import re
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import tomlkit

from demur.bundle.bundle import Bundle
from demur.bundle.files import read_bundle
from demur.bundle.folder import Model, add_version, check_writable, model_name, versions, write_settings
from demur.bundle.new_model import NewModel
from demur.bundle.settings import SETTINGS_FILE, TEMPLATE, Settings, parse_file, read_settings
from demur.errors import BundleError


def create(folder: Path, new: NewModel) -> Settings:
    """Writes nothing unless the version can serve the settings."""
    check_writable(folder)
    if folder.is_dir() and (present := versions(folder)):
        raise BundleError(f"{folder} has versions already ({present}); name a new folder")
    files, content = new.files(), _settings_file(folder, new.settings)
    settings = parse_file(folder / SETTINGS_FILE, content)
    try:
        with TemporaryDirectory() as scratch:
            tried(model_name(folder), Path(scratch), files, settings)
        folder.mkdir(parents=True, exist_ok=True)
        write_settings(folder, content)  # This comes first, so that a running service never serves without it.
    except OSError as error:
        raise BundleError(f"cannot write {folder}: {error.strerror}") from None
    add_version(folder, files)
    return settings


def tried(name: str, scratch: Path, files: Mapping[str, bytes], settings: Settings) -> Model:
    """Writes a version's files into this folder, loads it, and checks that it can serve the settings."""
    model = Model(name, 1, written(scratch, files), settings)
    model.check()
    return model


def written(scratch: Path, files: Mapping[str, bytes]) -> Bundle:
    """Writes a version's files into this folder, and reads them back. An error does not name the folder."""
    scratch.mkdir(exist_ok=True)
    for file, content in files.items():
        (scratch / file).write_bytes(content)
    try:
        return read_bundle(scratch)
    except BundleError as error:
        raise BundleError(str(error).removeprefix(f"{scratch}: ")) from None


def _settings_file(folder: Path, values: Mapping[str, Any]) -> bytes:
    """The folder's own serving.toml, or else the template, with these values. A [learning] table that it has stays."""
    if (path := folder / SETTINGS_FILE).exists():
        read_settings(folder)
        text = path.read_text("utf-8-sig")
    else:
        keys = "|".join([*values.keys() - {"learning"}, *values["learning"]])
        text = re.sub(rf"(?m)^# (\[learning\]|(?:{keys}) =)", r"\1", TEMPLATE.read_text("utf-8"))
    document = tomlkit.parse(text)
    document["version"] = 1
    if "policy" in values:
        (policy := tomlkit.inline_table()).update(values["policy"])
        document.update(policy=policy, live=values["live"])
    if "learning" not in document:
        document["learning"] = values["learning"]
    return document.as_string().encode()
