"""The rules that a bundle has solved lately."""

import threading
from collections import OrderedDict

from demur.rejection.rules import Rule


class RuleCache:
    """Bounded, and safe to use from several threads.

    A rule that is asked for again moves to a shelf of its own, so that a caller who sends a new policy with every
    request cannot push out the rules that others rely on.
    """

    def __init__(self, per_shelf: int) -> None:
        self._once: OrderedDict[str, Rule] = OrderedDict()
        self._again: OrderedDict[str, Rule] = OrderedDict()
        self._per_shelf = per_shelf
        self._lock = threading.Lock()

    def get(self, policy: str) -> Rule | None:
        with self._lock:
            rule = self._again.pop(policy, None) or self._once.pop(policy, None)
            if rule is not None:
                self._shelve(self._again, policy, rule)
            return rule

    def add(self, policy: str, rule: Rule) -> None:
        with self._lock:
            self._shelve(self._once, policy, rule)

    def _shelve(self, shelf: OrderedDict[str, Rule], policy: str, rule: Rule) -> None:
        shelf[policy] = rule
        if len(shelf) > self._per_shelf:
            shelf.popitem(last=False)
