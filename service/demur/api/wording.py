"""/v1's answer to predict, joined from pieces of JSON. A dict for each decision took a tenth of a large request."""

from collections.abc import Iterable
from functools import lru_cache
from itertools import chain, repeat
from math import nan

import orjson

from demur.api.checks import Reply
from demur.api.shapes import MOST_INSTANCES
from demur.bundle.decisions import NO_CLASS, Reason, describe
from demur.rejection.arrays import Floats
from demur.serving.answers import Answer
from demur.store import results
from demur.store.models import StoredBundle

_INDICES = [b'%d",' % index for index in range(MOST_INSTANCES)]


class _Phrases(dict[tuple[int, int], bytes]):
    """By reason and suggestion: what a decision says between its id and its confidence's value."""

    def __init__(self, bundle: StoredBundle) -> None:
        self._classes = bundle.classes
        self.opening = orjson.dumps({"model": bundle.model, "version": bundle.version})[:-1] + b',"policy":'

    def __missing__(self, key: tuple[int, int]) -> bytes:
        said = describe(*key, nan, self._classes)
        phrase = orjson.dumps({name: said[name] for name in ("outcome", "label", "suggestion")})[1:-1]
        return self.setdefault(key, phrase + b',"confidence":')


def _endings(queued: bool) -> list[bytes]:
    """By reason."""
    names = (describe(reason, NO_CLASS, nan, ())["reason"] for reason in Reason)
    return [orjson.dumps({"reason": name, "queued": queued and name is not None})[1:] + b"," for name in names]


_ENDINGS = _endings(False), _endings(True)
_phrases_of = lru_cache(maxsize=256)(_Phrases)


def write(answer: Answer) -> Reply:
    phrases = _phrases_of(answer.bundle)
    reasons, suggestions, confidences, _, _, _ = zip(*results.fields(answer.results), strict=True)
    columns: list[Iterable[bytes]] = [
        repeat(b'{"id":"%b-' % answer.request.encode()),
        _INDICES,
        map(phrases.__getitem__, zip(reasons, suggestions, strict=True)),
        orjson.dumps(confidences)[1:-1].split(b","),  # NaN is written as null
        *([repeat(b",")] if answer.probabilities is None else _probabilities(answer.probabilities)),
        map(_ENDINGS[answer.queued].__getitem__, reasons),
    ]
    pieces = [phrases.opening, answer.policy.encode(), b',"decisions":[']
    pieces += chain.from_iterable(zip(*columns, strict=False))
    pieces[-1] = pieces[-1][:-1] + b"]}"
    return b"application/json", b"".join(pieces), {}


def _probabilities(shares: Floats) -> list[Iterable[bytes]]:
    """Two columns, the second of which ends with a comma."""
    text = orjson.dumps(shares, option=orjson.OPT_SERIALIZE_NUMPY)
    rows = text.split(b"[")[2:]
    rows[-1] = rows[-1][:-1] + b","
    if b"n" not in text:
        return [repeat(b',"probabilities":['), rows]
    return [repeat(b',"probabilities":'), [b"null," if b"null" in row else b"[" + row for row in rows]]
