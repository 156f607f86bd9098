"""What a training is given and what it reports. The learner and its child exchange these as files in one folder."""

from typing import Any, Literal, NamedTuple

from pydantic import BaseModel

from demur.bundle.manifest import LEARNT, Manifest
from demur.bundle.settings import Settings

JOB, ROWS, BUNDLE, RESULT = "job.json", "rows.jsonl", "bundle", "result.json"

Method = Literal["retrained", "recalibrated"]


class Job(BaseModel):
    model: str
    base: str  # the folder of the served version
    version: int
    settings: Settings
    seed: int


class TrainingRow(NamedTuple):
    """One labelled row. The examples come first, and then the decisions, oldest first."""

    cells: list[Any]  # as a caller sent them, in the served version's order; an image is the path of its file
    label: int
    copies: int  # 0 for a decision; else how many equal examples it stands for
    stands_for: float  # how many decisions; 0 unless it is part of a fair sample of traffic


class Learnt(BaseModel):
    """What a version was learnt from."""

    method: Method
    base: int  # the version that was served
    root: int  # the last one before it that the learner did not make
    examples: int
    decisions: int  # Of these two, `calibrated_on` fitted nothing.
    calibrated_on: int
    half_life: int | None  # In labels. None: old labels count as much as new ones.


class JobResult(BaseModel):
    learnt: Learnt | None = None
    failure: str | None = None


def method_for(manifest: Manifest) -> Method:
    return "recalibrated" if manifest.trained_outside else "retrained"


def root_of(manifest: Manifest, version: int) -> int:
    return Learnt.model_validate(manifest.origin[LEARNT]).root if manifest.is_learnt else version
