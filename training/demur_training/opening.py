"""Turning a command's options into the model, policy and label column that they name."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from demur.errors import InvalidInput

if TYPE_CHECKING:
    from demur.bundle.folder import Model
    from demur.rejection.policy import Policy


def label_column(data: Path, label: str | None) -> str:
    from demur_training.tables.table import FOLDER_LABEL

    if label is None and not data.is_dir():
        cause = "is required for a table: name the column that holds the true class"
        raise InvalidInput(cause, "--label") if data.exists() else InvalidInput("does not exist", str(data))
    return FOLDER_LABEL if label is None else label


def model_and_policy(path: Path, policy: str | None, live: bool | None = None) -> "tuple[Model, Policy]":
    """`live` replaces the setting."""
    from demur.bundle.folder import open_model
    from demur.bundle.preview import warnings_of
    from demur.rejection.policy import Policy
    from demur_training.messages import warn

    asked = None if policy is None else Policy.parse(policy)
    model = open_model(path)
    chosen = asked or model.policy
    if live is not None:
        model = replace(model, settings=model.settings.model_copy(update={"live": live, "policy": chosen}))
    for warning in warnings_of(model, chosen):
        warn(warning)
    return model, chosen
