"""A text encoder and a linear head behind an ordinary route. It stores nothing, and has no n-grams."""

import os
from typing import Any

import numpy as np
import onnxruntime
from fastapi import FastAPI
from pydantic import BaseModel
from tokenizers import Tokenizer


class Question(BaseModel):
    instances: list[str]


def app() -> FastAPI:
    made, options = FastAPI(), onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session, tokenizer = (
        onnxruntime.InferenceSession(os.environ["GRAPH"], options),
        Tokenizer.from_file(os.environ["TOKENIZER"]),
    )
    head = np.random.default_rng(0).normal(size=(384, 77)).astype(np.float32)

    @made.post("/")
    async def predict(question: Question) -> dict[str, Any]:  # On one core, this is faster than a `def` in threads.
        ids = np.array([tokenizer.encode(text).ids for text in question.instances])
        (embedding,) = session.run(["embedding"], {"input_ids": ids, "attention_mask": np.ones_like(ids)})
        return {"labels": (embedding @ head).argmax(axis=1).tolist()}

    return made
