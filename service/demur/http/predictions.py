"""The routes that make predictions: /v1's predict and /v2's infer.

The middleware calls them directly, since FastAPI's routing would halve their rate. openapi.py describes them.
"""

import hashlib
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import lru_cache, partial

from pydantic_core import to_json
from starlette.exceptions import HTTPException

from demur.auth.roles import Principal, Role
from demur.errors import InvalidInput
from demur.http.decoding import Headers, Reply, version_number
from demur.http.v1.predict import PredictRequest
from demur.http.v2.infer import InferRequest
from demur.predict.pipeline import Prediction
from demur.records.idempotency import Key
from demur.service import Service

Decoder = Callable[[Headers, bytes], Prediction[Reply]]

_PATH = re.compile(r"/(v[12])/models/([^/]+)(?:/versions/([^/]+))?/(predict|infer)")
_DECODERS: dict[tuple[str, str], Decoder] = {("v1", "predict"): PredictRequest, ("v2", "infer"): InferRequest}
_KEY = re.compile(rb"[ -~]{1,255}")


@dataclass(frozen=True)
class PredictionRoute:
    pattern: str
    model: str
    version: str | None
    decode: Decoder

    def answer(self, service: Service, who: Principal, method: str, headers: Headers, body: bytes) -> Awaitable[Reply]:
        if method != "POST":
            raise HTTPException(405, headers={"allow": "POST"})
        who = who.acting_as(Role.CALLER, model=self.model)
        version, key = version_number(self.version), self._idempotency_key(who.name, headers, body)
        decode = partial(self.decode, headers, body)
        return service.pipeline.predict(who, self.model, version, key, len(body), decode)

    def _idempotency_key(self, caller: str, headers: Headers, body: bytes) -> Key | None:
        if (header := headers.get(b"idempotency-key")) is None:
            return None
        name = header[1:-1] if len(header) > 1 and header.startswith(b'"') and header.endswith(b'"') else header
        if not _KEY.fullmatch(name):
            raise InvalidInput("expected 1 to 255 printable ASCII characters, such as a UUID", "Idempotency-Key")
        asked = to_json((self.pattern, self.model, self.version)) + body
        return Key(caller, name.decode(), hashlib.sha256(asked).hexdigest())


@lru_cache(maxsize=32)
def prediction_route(path: str) -> PredictionRoute | None:
    match = _PATH.fullmatch(path)
    if not (match and (decode := _DECODERS.get((match[1], match[4])))):
        return None
    protocol, model, version, action = match.groups()
    pattern = f"/{protocol}/models/{{name}}{'/versions/{version}' if version else ''}/{action}"
    return PredictionRoute(pattern, model, version, decode)
