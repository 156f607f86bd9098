"""A clock that stands still while this process does. So a run that is stopped and continued misses no deadline."""

import threading
import time
from functools import cache

PATIENCE_SECONDS = 120
_TICK, _LONGEST_TICK = 0.05, 1.0
_seconds = 0.0


def now():
    _start()
    return _seconds


def comes_true(condition, seconds=PATIENCE_SECONDS, pause=_TICK):
    """Returns the condition's first true value, or its last false one."""
    deadline = now() + seconds
    while not (value := condition()) and now() < deadline:
        time.sleep(pause)
    return value


def wait_for(what, condition):
    assert comes_true(condition), f"waited {PATIENCE_SECONDS} s in vain for {what}"


@cache
def _start():
    threading.Thread(target=_tick, daemon=True).start()


def _tick():
    global _seconds
    last = time.monotonic()
    while True:
        time.sleep(_TICK)
        before, last = last, time.monotonic()
        _seconds += min(last - before, _LONGEST_TICK)
