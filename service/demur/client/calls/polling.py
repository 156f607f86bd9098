"""The timing of long polls."""

import asyncio
import time

LONGEST_SECONDS = 25.0  # under the idle limit of common proxies


def hold(deadline: float) -> float:
    """How long the next long poll may take."""
    return round(min(max(deadline - time.monotonic(), 0), LONGEST_SECONDS), 3)


async def pace(asked: float, deadline: float, least: float = 1.0) -> None:
    """Wait until `least` seconds after the last poll, because a busy service answers a long poll at once."""
    await asyncio.sleep(min(asked + least, deadline) - time.monotonic())
