"""Reading decisions back in bulk, with a transaction for each page, so that a running service is not delayed."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, Literal, NamedTuple

from pydantic_core import from_json

from demur.db.database import Database, Transaction
from demur.records import attachments, chances, ids, payloads, references, results
from demur.records.labels import Source
from demur.registry.bundles import StoredBundle
from demur.stats.sampling import Chances

_PAGE = 2000  # decisions, or labels
_PAGE_BYTES = 32 << 20  # of large texts and images
_SMALL_PAGE = 256  # where a row may be tens of kilobytes
_TRUE_LABELS = "SELECT decision, source, label, weight FROM labels WHERE"
_ONLY_BY_MACHINE = """SELECT decision, 'machine', label, 0 FROM machine_labels own
                      WHERE (SELECT count(*) FROM labels WHERE decision = own.decision) = 0 AND"""


class BestLabel(NamedTuple):
    source: Source | Literal["machine"]  # The last one is no true label, and comes only if it is asked for.
    label: int
    weight: float


@dataclass(frozen=True)
class Page:
    """Decisions of one bundle, in order. An instance is None once it was erased or has passed its retention."""

    results: list[results.Result]
    instances: list[list[Any] | None]
    audit_floors: list[float]  # The lowest audit chance in each decision's batch.
    labels: Mapping[int, BestLabel]  # by place in the page
    first_labelled_at: float | None
    by_machine: Mapping[int, float]  # By place: the audit chance of each decision that a machine answered.


@dataclass(frozen=True)
class Labelled:
    decision: str
    bundle: StoredBundle
    true: BestLabel
    even_chance: float | None  # Its chance of being in the even sample of all traffic, or None if it is not in it.
    instance: list[Any] | None
    context: Any
    reference: str | None
    sampled_weight: float  # How many decisions its review or audit stands for; 0 if it had neither.


def pages(database: Database, bundle: StoredBundle, since: float) -> Iterator[Page]:
    """Stops at the time of the call. Under traffic it would otherwise never end."""
    after, end = ids.first_id_at(since), ids.first_id_at(database.read(lambda tx: tx.now()) + 1)
    while found := database.read(_page, bundle.id, after, end):
        page, after = found
        yield page


def labelled(
    database: Database, bundles: Sequence[StoredBundle], since: float, contexts: bool, machines: bool = False
) -> Iterator[Labelled]:
    """Every decision of these bundles that has a label, oldest first. With `machines`, those with only a machine's."""
    after, by_id = ids.first_id_at(since), {bundle.id: bundle for bundle in bundles}
    while found := database.read(_labelled, by_id, after, contexts, machines):
        rows, after = found
        for row in rows:  # Attachments are read one decision at a time, since each may be megabytes.
            if attachments.has_stand_ins(row.instance):
                row = replace(row, instance=database.read(attachments.whole, row.decision, row.instance))
            yield row


def has_requests(tx: Transaction, bundle: int, since: float) -> bool:
    query = "SELECT 1 FROM requests WHERE bundle = ? AND id > ? ORDER BY id LIMIT 1"
    return tx.one(query, bundle, ids.first_id_at(since)) is not None


def count_drawn(database: Database, bundle: StoredBundle, since: float) -> int:
    """How many decisions are in the even sample of all traffic, with a label or without."""
    query = f"SELECT id, results, {chances.COLUMNS} FROM requests WHERE bundle = ? AND id > ? ORDER BY id LIMIT ?"
    after, drawn = ids.first_id_at(since), 0
    while True:
        with database.transaction(write=False) as tx:
            rows = tx.run(query, bundle.id, after, _SMALL_PAGE)
        drawn += sum(
            chances.in_even_sample(ids.decision_id(request, i), Chances(*stored), results.result_at(packed, i))
            for request, packed, *stored in rows
            for i in results.columns(packed)["drawn"].nonzero()[0].tolist()
        )
        if len(rows) < _SMALL_PAGE:
            return drawn
        after = rows[-1][0]


def _page(tx: Transaction, bundle: int, after: str, end: str) -> tuple[Page, str] | None:
    query = f"""SELECT id, length(results), {attachments.SIZE_OF_REQUEST} FROM requests
                WHERE bundle = ? AND id > ? AND id < ? ORDER BY id LIMIT ?"""
    wanted, size, attached = [], 0, 0
    for request, length, its_attached in tx.run(query, bundle, after, end, _PAGE):
        if size < _PAGE * results.SIZE and attached < _PAGE_BYTES:
            wanted.append(request)
            size, attached = size + length, attached + its_attached
    if not wanted:
        return None

    made: list[results.Result] = []
    floors: list[float] = []
    starts: dict[str, int] = {}
    query = f"SELECT id, results, {chances.COLUMNS} FROM requests WHERE id IN (...) ORDER BY id"
    for request, packed, *stored in tx.run_in(query, wanted):
        starts[request] = len(made)
        made += results.unpack(packed)
        floors += [Chances(*stored).floor] * results.count(packed)
    # The reviews' copies are not used. Where retention left only those, the sample would be all rejected decisions.
    instances: list[list[Any] | None] = [None] * len(made)
    for request, start, part in payloads.instances_of(tx, wanted):
        rows, at = from_json(part), starts[request] + start
        instances[at : at + len(rows)] = rows

    query = "SELECT decision, source, label, weight, created_at FROM labels WHERE decision > ? AND decision < ?"
    own = [row for row in tx.run(query, wanted[0], ids.decisions_of(wanted[-1])[1]) if ids.split(row[0])[0] in starts]
    labels = {starts[request] + i: true for (request, i), true in _best([row[:4] for row in own]).items()}
    query = "SELECT decision, audit_chance FROM machine_labels WHERE decision > ? AND decision < ?"
    answered = ((ids.split(row[0]), row[1]) for row in tx.run(query, wanted[0], ids.decisions_of(wanted[-1])[1]))
    by_machine = {starts[request] + i: chance for (request, i), chance in answered if request in starts}
    return Page(made, instances, floors, labels, min((row[4] for row in own), default=None), by_machine), wanted[-1]


def _labelled(
    tx: Transaction, bundles: Mapping[int, StoredBundle], after: str, contexts: bool, machines: bool
) -> tuple[list[Labelled], str] | None:
    table = "machine_labels" if machines else "labels"
    query = (
        f"SELECT max(decision) FROM (SELECT decision FROM {table} WHERE decision > ? ORDER BY decision LIMIT ?) page"
    )
    if (last := tx.value(query, after, _SMALL_PAGE if contexts else _PAGE)) is None:
        return None
    query = f"{_ONLY_BY_MACHINE if machines else _TRUE_LABELS} decision > ? AND decision <= ?"
    rows = tx.run(query, after, last)
    labels = sorted(_best(rows).items())
    sampled = {decision: weight for decision, source, _, weight in rows if source in ("review", "audit")}
    query = f"""SELECT id, bundle, results, {chances.COLUMNS} FROM requests
                WHERE bundle + 0 IN ({", ".join(map(str, bundles))}) AND id IN (...)"""  # + 0 avoids that index
    requests = {request: rest for request, *rest in tx.run_in(query, list({request for (request, _), _ in labels}))}

    reference_of = references.of(tx, [ids.decision_id(*place) for place, _ in labels if place[0] in requests])
    found = []
    for request, own in groupby(labels, lambda pair: pair[0][0]):
        if request in requests:
            bundle, packed, *stored = requests[request]
            batch = Chances(*stored)
            truths = {index: true for (_, index), true in own}
            sent = payloads.read_some(tx, request, list(truths), contexts)
            for index, true in truths.items():
                decision = ids.decision_id(request, index)
                instance, context = sent.get(index) or _reviews_copy(tx, decision)
                even = chances.in_even_sample(decision, batch, results.result_at(packed, index))
                chance, reference = batch.floor if even else None, reference_of.get(decision)
                own_weight = sampled.get(decision, 0.0)
                found.append(
                    Labelled(decision, bundles[bundle], true, chance, instance, context, reference, own_weight)
                )
    return found, last


def _reviews_copy(tx: Transaction, decision: str) -> tuple[Any, Any]:
    """The review's copy of the instance and context, which retention keeps for longer."""
    row = tx.one("SELECT instance, context FROM reviews WHERE decision = ?", decision) or (None, None)
    return from_json(row[0] or b"null"), from_json(row[1] or b"null")


def _best(rows: Sequence[tuple[Any, ...]]) -> dict[tuple[str, int], BestLabel]:
    """Each decision's most trusted label: feedback outranks a verdict. Feedback has a weight of 1, since it needed no
    audit. The audits then represent only the decisions without feedback.
    """
    in_order = sorted(rows, key=lambda row: (row[1] == "feedback", row[1] == "audit"))
    return {ids.split(decision): BestLabel(*rest) for decision, *rest in in_order}
