"""Turns and limits of the queue, with a runtime that works only when the test lets it."""

import asyncio
import threading

import numpy as np
import pytest

from demur.bundle.instances import ContentScores, Instances
from demur.errors import InvalidInput, Overloaded
from demur.predict.content_queue import ContentQueue


class Echo:
    """A row's score is its value, and a negative one is a damaged picture."""

    has_images = False

    def __init__(self):
        self.turns, self.may_work = [], threading.Event()

    def work(self, batch):
        return [100] * len(batch.values)

    def read(self, batch, first=0):
        assert threading.current_thread() is not threading.main_thread()
        assert self.may_work.wait(30)
        self.turns.append(batch.values[:, 0].tolist())
        if (damaged := batch.values[:, 0] < 0).any():
            raise InvalidInput("damaged", f"instances[{first + damaged.argmax()}]")
        return ContentScores(batch.values, damaged, batch.values)


def outcomes(requests, sizes=None):
    """All requests arrive before any is scored. Returns each one's scores or error, and the turns."""

    async def run():
        queue = ContentQueue("m", runtime)
        batches = [Instances(np.array(values, float)[:, None]) for values in requests]
        tasks = [
            asyncio.create_task(queue.score(*each)) for each in zip(batches, sizes or [1] * len(batches), strict=True)
        ]
        await asyncio.sleep(0)
        runtime.may_work.set()
        return await asyncio.gather(*tasks, return_exceptions=True)

    runtime = Echo()
    return [o if isinstance(o, Exception) else o.raw[:, 0].tolist() for o in asyncio.run(run())], runtime.turns


def test_small_requests_share_a_turn_with_a_large_one_that_came_first():
    large = list(range(10, 3000))
    answers, turns = outcomes([large, [1], [2, 3]])
    assert answers == [large, [1], [2, 3]]
    assert {1, 2, 3, 10} <= set(turns[0])
    assert max(map(len, turns)) <= 512


def test_a_damaged_row_fails_only_its_own_request_and_keeps_its_number():
    (good, early, late), _ = outcomes([[1, 2], [3, -1], [*range(900), -1]])
    assert (good, early.field, late.field) == ([1, 2], "instances[1]", "instances[900]")


@pytest.mark.parametrize(
    ("requests", "sizes", "refused"),
    [
        ([[1]] * 4, [13 << 20, 13 << 20, 13 << 20, 100], [2]),
        ([[1] * 5000, [1] * 5000, [1]], None, [1]),
        ([[1]] * 514, None, [512, 513]),
    ],
    ids=["bytes", "work", "requests"],
)
def test_a_full_queue_refuses_what_does_not_fit(requests, sizes, refused):
    answers, _ = outcomes(requests, sizes)
    assert [i for i, answer in enumerate(answers) if isinstance(answer, Overloaded)] == refused
