"""Showing with strace that nothing leaves the service before SQLite has synced it. A kill cannot show that.

Each answer carries a mark that is also in its row. The trace must show, in this order: the mark written to the log
(WAL), a commit written there, a sync of the log from its call to its return, and only then the mark sent on a socket.
"""

import codecs
import re
import signal
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import psutil

from tests.support.bundles import write_claims
from tests.support.chaos import clock
from tests.support.receiver import Receiver
from tests.support.server import Server

CHECK = "answers before their sync"

_STRACE = [
    *("strace", "--follow-forks", "--seccomp-bpf", "--decode-fds=path", "--string-limit=70000", "--signal=none"),
    "--trace=pwrite64,fsync,fdatasync,write,writev,sendto,sendmsg",
    "--inject=fsync,fdatasync:delay_enter=3000",  # µs; so that an answer that does not wait comes first
]
_CALL = re.compile(r"(\d+) +(?:(\w+)\(\d+<([^>]*)>|<\.\.\. \w+ resumed>)(.*)")
_MARK = re.compile(r"mark-[a-z]+-\d+\.|evt_[0-9a-f]{32}")
_WRITTEN = re.compile(r', "(.*)", (\d+), (\d+)')
_HEADER_BYTES = 24


def run(folder, cases, workers=1):
    """Returns the same as a round of faults."""
    trace, options = folder / "trace", ("--workers", workers)
    with Receiver() as receiver:
        write_claims(folder / "models" / "claims", f"audit_rate = 0\n{receiver.settings}")
        server = Server(folder, *options, env=receiver.env, under=[*_STRACE, f"--output={trace}"])
        with ExitStack() as running:
            server.launch()
            running.push(server)
            clock.wait_for("the service", lambda: len(server.workers()) == workers)
            with ThreadPoolExecutor(4) as pool:
                told = [mark for marks in pool.map(lambda n: _case(server.api, n), range(cases)) for mark in marks]
            told.append(_change_settings(server.api))
            clock.wait_for("the webhook", lambda: len(receiver.delivered) == len(server.api.events()))
            told += receiver.delivered
            psutil.Process(server.process.pid).children()[0].send_signal(signal.SIGTERM)
            clock.wait_for("the end of the trace", lambda: server.process.poll() is not None)
    with trace.open(encoding="ascii") as lines:
        synced = was_synced_when_sent(lines)
    kinds = Counter("event" if mark.startswith("evt_") else mark.split("-")[1] for mark in told)
    late = [f"{mark} was {'sent first' if mark in synced else 'not traced'}" for mark in told if not synced.get(mark)]
    return {"done": dict(kinds), "violations": {CHECK: late}}


def was_synced_when_sent(lines):
    """For each mark that was sent: whether its row was safe the first time. strace lists calls as they happen."""
    log, safe, syncing, sent = _Log(), set(), {}, {}
    for thread, name, path, rest in (found.groups() for line in lines if (found := _CALL.match(line))):
        if name == "pwrite64" and path.endswith("-wal"):
            log.write(*_WRITTEN.match(rest).groups())
        elif name in ("fsync", "fdatasync") and path.endswith("-wal"):
            syncing[thread] = set(log.committed)
        elif name and path.startswith("socket:"):
            sent = {mark: mark in safe for mark in _MARK.findall(rest)} | sent
        if thread in syncing and not rest.endswith("<unfinished ...>"):
            covered = syncing.pop(thread)
            safe |= covered if re.search(r"= 0\b", rest) else set()
    return sent


class _Log:
    """A frame is a header and a page, written in either order. The header says whether the frame ends a commit."""

    def __init__(self):
        self.committed, self._written, self._last_page, self._ending_page = set(), set(), None, None

    def write(self, escaped, size, offset):
        if int(size) != _HEADER_BYTES:
            self._written.update(_MARK.findall(escaped))
            self._last_page = int(offset)
        elif any(codecs.escape_decode(escaped)[0][4:8]):
            self._ending_page = int(offset) + _HEADER_BYTES
        if self._last_page == self._ending_page:
            self.committed |= self._written
            self._written, self._last_page, self._ending_page = set(), None, None


def _case(api, number):
    """Returns the marks that were answered. An answer repeats its request's id, and a row keeps one of its fields."""
    told = []

    def send(kind, path, body):
        mark = f"mark-{kind}-{number}."
        response = api.post(path, json=body(mark), headers={"x-request-id": mark})
        answer = {} if response.status_code == 503 else response.raise_for_status().json()  # Tracing is slow.
        told.extend([mark] if answer and answer != {"reviews": []} else [])
        return answer

    send("decision", "/v1/models/claims/predict", lambda mark: {"instances": [[0.5, "gold"]], "references": [mark]})
    for review in send("claim", "/v1/reviews/claim", lambda mark: {"reviewer": mark}).get("reviews", []):
        verdict = {"lease": review["lease"], "label": "bad"}
        send("verdict", f"/v1/reviews/{review['id']}/resolve", lambda mark, own=verdict: own | {"note": mark})
    api.get("/v1/events")
    return told


def _change_settings(api):
    mark = "mark-revision-1."
    change = {"revision": 1, "settings": {"lease_seconds": 60}, "note": mark}
    api.call("PATCH", "/v1/models/claims/settings", change, headers={"x-request-id": mark})
    return mark
