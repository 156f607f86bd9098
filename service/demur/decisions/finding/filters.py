"""What a list of decisions can be narrowed by."""

from dataclasses import dataclass

from demur.decisions.shapes import ListedDecision, Outcome, Status


@dataclass(frozen=True)
class Filters:
    """The model and the caller are not here, since they narrow the scope."""

    reference: str | None = None
    name: int | None = None  # The console's short name, as a number.
    outcome: Outcome | None = None
    status: Status | None = None
    label: str | None = None
    since: float = 0.0
    until: float | None = None
    reason: str | None = None

    def keep(self, decision: ListedDecision) -> bool:
        """The name and the time are checked before a decision is read."""
        return (
            self.reference in (None, decision.reference)
            and self.outcome in (None, decision.outcome)
            and self.status in (None, decision.status)
            and self.label in (None, decision.label)
            and self.reason in (None, decision.reason)
        )
