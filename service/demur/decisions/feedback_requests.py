"""Taking a request's feedback, which names decisions by masked ids or by references."""

from collections import defaultdict
from collections.abc import Sequence

from demur.auth.roles import Principal
from demur.auth.scopes import Scope
from demur.db.async_database import AsyncDatabase
from demur.decisions import by_reference, feedback
from demur.decisions.reading import Located
from demur.decisions.shapes import FeedbackAnswer, TrueLabel
from demur.errors import InvalidInput, show
from demur.metrics import Metrics
from demur.records.ids import IdMask

_REFERENCES_AT_ONCE = 200
_MOST_LABELLED = 20_000  # decisions, by one request


class FeedbackRequests:
    def __init__(self, database: AsyncDatabase, metrics: Metrics, mask: IdMask) -> None:
        self._database, self._metrics, self._mask = database, metrics, mask

    async def add(self, who: Principal, labels: Sequence[TrueLabel]) -> FeedbackAnswer:
        """All are stored, or none. Where several labels name one decision, the last counts."""
        referenced = await self._find_referenced(who.scope, labels)
        pairs, places, unknown = [], [], {}
        for i, true in enumerate(labels):
            if true.id is not None:
                decisions = [self._mask(true.id)]
            elif found := referenced.get((true.model, true.reference)):
                # A version that lacks the class is passed over. If all lack it, storing the label reports that.
                decisions = [each.id for each in found if true.label in each.bundle.classes] or [found[0].id]
            else:
                decisions, unknown[i] = [], str(true.reference)
            pairs += [(decision, true.label) for decision in decisions]
            places += [i] * len(decisions)
            if len(pairs) > _MOST_LABELLED:
                raise _too_many(true.reference or true.id)
        missing, new_labels = await self._database.write(feedback.add, pairs, who.name, who.scope, places)
        self._metrics.count_labels(new_labels)
        public = set(map(self._mask, missing))
        unknown |= {i: true.id for i, true in enumerate(labels) if true.id in public and true.id is not None}
        labelled = len({decision for decision, _ in pairs} - set(missing))
        by_ids = all(true.reference is None for true in labels)
        return FeedbackAnswer(unknown=[unknown[i] for i in sorted(unknown)], decisions=None if by_ids else labelled)

    async def _find_referenced(
        self, scope: Scope, labels: Sequence[TrueLabel]
    ) -> dict[tuple[str | None, str | None], list[Located]]:
        by_model = defaultdict(list)
        for model, reference in dict.fromkeys((true.model, true.reference) for true in labels):
            if model is not None and reference is not None:
                by_model[model].append(reference)
        found: dict[tuple[str | None, str | None], list[Located]] = {}
        room = _MOST_LABELLED
        for model, references in by_model.items():
            for start in range(0, len(references), _REFERENCES_AT_ONCE):
                part = references[start : start + _REFERENCES_AT_ONCE]
                named = await self._database.read(by_reference.find, scope, model, part, room)
                found |= {(model, reference): decisions for reference, decisions in named.items()}
                if (room := room - sum(map(len, named.values()))) < 0:
                    raise _too_many(max(found.items(), key=lambda item: len(item[1]))[0][1])
        return found


def _too_many(name: str | None) -> InvalidInput:
    return InvalidInput(
        f"these name more than {_MOST_LABELLED:,} decisions, which is the most for one request; "
        f"send fewer at a time, or give ids in place of {show(name)}",
        "labels",
    )
