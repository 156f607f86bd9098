"""What the three kinds of live control have in common."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from demur.arrays import Floats, Ints
from demur.rejection.live.account import Account
from demur.rejection.live.cases import Cases
from demur.rejection.rules import Rule
from demur.rejection.scores import Scores

Memory = dict[str, Floats]  # Each array keeps the shape that `Tracker.start` gave it.


class Conditions(NamedTuple):
    audit_weight: float  # how many decisions an audit usually stands for; it sets the scale of the noise
    step_rows: int  # how many decisions were made under the last thresholds


class Tracker(ABC):
    """Steers one version. It holds only what the bundle fixes; all that changes is in a `Memory`."""

    slow_rule = False  # True if `rule` searches the calibration rows

    def score(self, scores: Scores) -> Floats:
        return scores.certainty

    @abstractmethod
    def start(self) -> Memory: ...

    @abstractmethod
    def add_decisions(self, memory: Memory, cases: Cases) -> None: ...

    @abstractmethod
    def add_labels(self, memory: Memory, cases: Cases, labels: Ints) -> None: ...

    @abstractmethod
    def steer(self, memory: Memory, account: Account, now: Conditions) -> None:
        """Updates `memory["setting"]`."""

    @abstractmethod
    def rule(self, setting: Floats) -> Rule: ...

    @abstractmethod
    def most_credit(self, now: Conditions) -> float:
        """A good past may pay for this much excess later, and no more."""

    def audit_factor(self, memory: Memory, account: Account, now: Conditions) -> float:
        """By how much to multiply the usual audit chance."""
        return 1.0
