"""Finds a pretrained model's files, in a folder or on the Hugging Face hub."""

import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from huggingface_hub import errors, metadata_load, snapshot_download
from pydantic import JsonValue

from demur.errors import InvalidInput, show
from demur_training.messages import say

# Settings, vocabularies and safetensors. Other formats of weights can run code when they are loaded.
_FILES = ["*.json", "*.txt", "*.model", "README.md", "model*.safetensors", "*_Dense/model.safetensors"]
_OTHER_EXPORTS = ["onnx/*", "openvino/*", "coreml/*"]


@dataclass(frozen=True)
class Pretrained:
    name: str  # on the hub, or the folder's own name
    folder: Path
    revision: str | None  # the hub's commit; None for a folder
    option: str  # the command-line option that named it

    @cached_property
    def digest(self) -> str:
        """Of every file that is read, so that a changed folder counts as another model."""
        whole = hashlib.sha256()
        patterns = [*_FILES, "[0-9]_*/config.json"]
        for path in sorted({path for pattern in patterns for path in self.folder.glob(pattern)}):
            with path.open("rb") as file:
                whole.update(path.name.encode() + hashlib.file_digest(file, "sha256").digest())
        return whole.hexdigest()

    @cached_property
    def card(self) -> dict[str, Any]:
        """The metadata at the top of its README.md."""
        with suppress(Exception):  # A card is optional, and its YAML can be wrong in many ways.
            return metadata_load(self.folder / "README.md") or {}
        return {}

    @property
    def origin(self) -> dict[str, JsonValue]:
        """For the manifest."""
        licence = self.card.get("license_name") or self.card.get("license")
        licence = None if licence is None else str(licence)
        return {"source": self.name, "revision": self.revision, "licence": licence, "sha256": self.digest}

    def settings(self, name: str) -> Any:
        """One of its JSON files, or an empty dict if it has no such file."""
        try:
            return json.loads((self.folder / name).read_bytes())
        except FileNotFoundError:
            return {}
        except (OSError, ValueError) as error:
            raise self.problem(f"has a {name} that cannot be read: {error}") from None

    def problem(self, cause: str) -> InvalidInput:
        return InvalidInput(f"{show(self.name)} {cause}", self.option)


def fetch(name: str, option: str = "--encoder", otherwise: str = "") -> Pretrained:
    """`name` is a folder, or OWNER/MODEL on the hub with an optional @REVISION.

    `otherwise` is a further way out, for the message when the hub cannot be reached.
    """
    if (folder := Path(name).expanduser()).is_dir():
        model = Pretrained(folder.resolve().name, folder, None, option)
    else:
        repository, _, revision = name.partition("@")
        folder = _download(repository, revision or None, option, otherwise)
        model = Pretrained(repository, folder, folder.name, option)
    if not (folder / "config.json").is_file():
        raise model.problem("has no config.json, so it is not a model that transformers has saved")
    if not any(folder.glob("model*.safetensors")):
        raise model.problem(
            "has no model.safetensors. Other formats can run code when they are loaded, so Demur does not read them. "
            "If you trust the model, load it with transformers, call save_pretrained(FOLDER), and give that folder"
        )
    origin = model.origin
    at = f" at revision {model.revision[:10]}" if model.revision else ""
    say(f"Using {model.name}{at} (licence: {origin['licence'] or 'not stated'}).")
    return model


def _download(repository: str, revision: str | None, option: str, otherwise: str) -> Path:
    """Without the hub, a model that was downloaded before is taken from its cache."""
    name = show(repository)

    def snapshot(cached: bool) -> Path:
        return Path(
            snapshot_download(
                repository,
                revision=revision,
                allow_patterns=_FILES,
                ignore_patterns=_OTHER_EXPORTS,
                local_files_only=cached,
            )
        )

    try:
        return snapshot(cached=False)
    except errors.HFValidationError:
        cause = f"{name} is not a folder, nor a name on the Hugging Face hub, which has the form OWNER/MODEL"
    except errors.RevisionNotFoundError:
        cause = f"{name} has no revision {show(revision)} on the Hugging Face hub"
    except errors.RepositoryNotFoundError:
        cause = (
            f"{name} is not a folder, and the Hugging Face hub shows no such model. Check its name; "
            "if it is private or gated, set HF_TOKEN"
        )
    except Exception as error:  # The hub's client passes on the errors of the disk, of HTTP and of proxies.
        # The client turns to its cache by itself only if the hub has not named a newer revision.
        with suppress(errors.LocalEntryNotFoundError, OSError):
            return snapshot(cached=True)
        reason = str(error.__cause__ or error).strip().partition("\n")[0] or type(error).__name__
        ways = [
            "check the connection, and HTTPS_PROXY if you need a proxy; or set HF_ENDPOINT to a mirror",
            f"run `hf download {repository} --local-dir FOLDER` elsewhere, copy the folder, and give {option} FOLDER",
            *filter(None, [otherwise]),
        ]
        cause = f"cannot download {name} from the Hugging Face hub ({reason}). You can:"
        cause += "".join(f"\n  - {way}" for way in ways)
    raise InvalidInput(cause, option)
