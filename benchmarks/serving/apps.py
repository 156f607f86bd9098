"""What Demur is compared with. Neither stores anything."""

from typing import Any

import numpy as np
import onnxruntime
from fastapi import FastAPI
from pydantic import BaseModel
from starlette.types import Receive, Scope, Send

from benchmarks.serving.model import graph


class Question(BaseModel):
    instances: list[list[float]]


class Answer(BaseModel):
    probabilities: list[list[float]]


def plain() -> FastAPI:
    """The model behind an ordinary route."""
    app, options = FastAPI(), onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(graph().SerializeToString(), options)

    @app.post("/", response_model=Answer)
    async def predict(question: Question) -> dict[str, Any]:
        (scores,) = session.run(None, {"x": np.array(question.instances, np.float32)})
        return {"probabilities": scores.tolist()}

    return app


async def empty(_: Scope, receive: Receive, send: Send) -> None:
    """What uvicorn takes by itself."""
    while (await receive()).get("more_body"):
        pass
    await send({"type": "http.response.start", "status": 200, "headers": [(b"content-length", b"2")]})
    await send({"type": "http.response.body", "body": b"{}"})
