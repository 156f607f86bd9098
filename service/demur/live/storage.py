"""A promise's rows: its account, and each version's memory."""

from dataclasses import fields
from typing import Any

import numpy as np
import orjson

from demur.db.database import Transaction, hashed_id
from demur.registry.bundles import StoredBundle
from demur.rejection.live.account import Account
from demur.rejection.live.control import Control, Progress
from demur.rejection.live.tracker import Memory
from demur.rejection.policy import Policy
from demur.stats.ledger import Ledger

_PROGRESS = """SELECT steps, account, (SELECT memory FROM promise_versions WHERE promise = id AND bundle = ?)
               FROM promises WHERE id = ?"""


class Storage:
    """A promise is a model and a bound. It goes on across versions, and across times when it was not in force."""

    def __init__(self, bundle: StoredBundle, policy: Policy, control: Control) -> None:
        self._bundle, self._policy, self._control = bundle, policy, control
        classes = bundle.own_classes if control.excess.by_class else ()  # Their debts are kept in this order.
        self.promise = hashed_id(bundle.model, policy.text, classes)
        self._first = control.start()
        self._memory_bytes = len(_pack(self._first.memory))

    def open(self, tx: Transaction) -> None:
        row = (self.promise, self._bundle.model, self._policy.text, tx.now(), 0, _dump(self._first.account))
        tx.insert("promises", "id, model, policy, started_at, steps, account", [row], "ON CONFLICT DO NOTHING")

    def lock(self, tx: Transaction, wait: bool) -> bool:
        """False if another transaction is taking a step. Its changes are visible to a `load` that follows a lock."""
        query = "SELECT 1 FROM promises WHERE id = ? FOR UPDATE" + ("" if wait else " SKIP LOCKED")
        return tx.one(query, self.promise) is not None

    def steps(self, tx: Transaction) -> int:
        return int(tx.value("SELECT steps FROM promises WHERE id = ?", self.promise))

    def load(self, tx: Transaction) -> tuple[int, Progress]:
        ((steps, account, memory),) = tx.run(_PROGRESS, self._bundle.id, self.promise)
        if memory is None or len(memory) != self._memory_bytes:  # A release may change a memory; it is soon relearnt.
            return steps, self._control.start(load_account(account))
        return steps, Progress(load_account(account), _unpack(memory, self._first.memory))

    def save(self, tx: Transaction, steps: int, progress: Progress) -> None:
        save_account(tx, self.promise, steps, progress.account)
        tx.insert(
            "promise_versions",
            "promise, bundle, memory",
            [(self.promise, self._bundle.id, _pack(progress.memory))],
            "ON CONFLICT (promise, bundle) DO UPDATE SET memory = excluded.memory",
        )


def copy_thresholds(tx: Transaction, old: StoredBundle, version: int) -> None:
    """A version that gives the same scores as `old` starts from its thresholds, and need not learn them again."""
    tx.run(
        """INSERT INTO promise_versions (promise, bundle, memory)
           SELECT promise, bundles.id, memory FROM promise_versions, bundles
           WHERE promise_versions.bundle = ? AND bundles.model = ? AND bundles.version = ? ON CONFLICT DO NOTHING""",
        *(old.id, old.model, version),
    )


def save_account(tx: Transaction, promise: int, steps: int, account: Account) -> None:
    tx.send("UPDATE promises SET steps = ?, account = ? WHERE id = ?", steps, _dump(account), promise)


def _dump(account: Account) -> str:
    return orjson.dumps(account, option=orjson.OPT_SERIALIZE_NUMPY).decode()


def load_account(text: str) -> Account:
    values = orjson.loads(text)
    values["ledger"] = Ledger(**_with_arrays(values["ledger"], Ledger))
    return Account(**_with_arrays(values, Account))


def _with_arrays(values: dict[str, Any], kind: type[Account | Ledger]) -> dict[str, Any]:
    own = {field.name: values[field.name] for field in fields(kind)}
    return {name: np.array(value, float) if isinstance(value, list) else value for name, value in own.items()}


def _pack(memory: Memory) -> bytes:
    return np.concatenate(list(memory.values()), axis=None).astype("<f8").tobytes()


def _unpack(packed: bytes, like: Memory) -> Memory:
    values, memory, start = np.frombuffer(packed, "<f8").astype(float), {}, 0
    for name, array in like.items():
        memory[name] = values[start : (start := start + array.size)].reshape(array.shape)
    return memory
