"""All that the clients were told. It is kept in the harness's memory, where no fault reaches it."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple


class Answer(NamedTuple):
    """One decision, as its caller got it."""

    model: str
    version: int
    amount: float
    by_cost: bool  # The request brought its own policy.
    decision: dict
    sent_at: float  # when the attempt began that was answered


@dataclass
class Lease:
    start: float
    end: float  # A released one ends at its start.
    received_at: float


@dataclass
class Record:
    answers: dict = field(default_factory=dict)  # by decision
    verdicts: list = field(default_factory=list)  # (decision, lease, label) of each that was taken
    feedback: dict = field(default_factory=dict)  # by decision: the label
    leases: defaultdict = field(default_factory=lambda: defaultdict(list))  # by decision
    feed: list = field(default_factory=list)
    delivered: dict = field(default_factory=dict)  # the webhook's events, by id
    pushes: dict = field(default_factory=dict)  # by version: (slope, files)
    promotions: dict = field(default_factory=dict)  # by revision: the version
    served_in_the_end: list = field(default_factory=list)  # (model, version), from each replica
    failed_calls: Counter = field(default_factory=Counter)  # by what came instead of an answer
    errors: list = field(default_factory=list)  # answers, exits and log entries that no fault excuses
