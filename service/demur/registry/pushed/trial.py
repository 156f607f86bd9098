"""Unpacking and loading a pushed bundle in a child process, so that a bad one cannot stall or kill a worker.

This module is also the child's program. It reads a `BundleTrial` from stdin, and writes its outcome to stdout.
"""

import asyncio
import json
import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from demur.archives.contents import size_of
from demur.archives.unpacking import unpack
from demur.bundle.files import read_bundle
from demur.bundle.folder import Model
from demur.bundle.settings import parse_settings
from demur.errors import BundleError, InvalidBundle, InvalidInput, TooLarge
from demur.registry.patches import Values

_COPIES = 4  # While onnxruntime loads a graph, it holds the file's bytes and up to three more copies of the weights.
_OUT_OF_MEMORY = re.compile("bad_alloc|Failed to allocate|Cannot allocate memory")
_LONGEST_CAUSE = 1000


@dataclass(frozen=True)
class BundleTrial:
    archive: str
    folder: str  # The bundle is left here.
    settings: Values | None  # Those that it must be able to serve, if it is to be served at once.
    max_size: int  # MiB
    memory: int  # MiB, beside the copies of the bundle itself
    seconds: int


async def run(trial: BundleTrial) -> str:
    """Returns the bundle's digest, or raises the cause."""
    child = _start()
    try:
        output, complaints = await asyncio.to_thread(child.communicate, json.dumps(asdict(trial)).encode())
    finally:
        child.kill()
    if child.returncode == -signal.SIGALRM:
        raise InvalidBundle(f"the bundle took more than {trial.seconds} s to load; see `serve --trial-seconds`")
    if child.returncode < 0:
        ended = signal.strsignal(-child.returncode)
        raise InvalidBundle(f"loading the bundle ended the process that tried it ({ended}); it may need more memory")
    if child.returncode:
        raise RuntimeError(f"the trial of a bundle could not run: {complaints[-_LONGEST_CAUSE:]!r}")
    match json.loads(output.splitlines()[-1]):
        case "passed", digest:
            return str(digest)
        case "disk", number:
            raise OSError(number, os.strerror(number))
        case code, cause:
            raise (TooLarge if code == TooLarge.code else InvalidBundle)(cause)
        case outcome:
            raise AssertionError(outcome)


def _start() -> "subprocess.Popen[bytes]":
    """The child gets none of the service's variables, which hold its keys and secrets."""
    kept = {name: value for name, value in os.environ.items() if name.startswith(("PYTHON", "LD_", "HOME"))}
    return subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=kept | {"OPENBLAS_NUM_THREADS": "1"},
        start_new_session=True,  # Ctrl-C lets a worker finish its requests.
    )


def _in_child(trial: BundleTrial) -> tuple[str, object]:
    signal.alarm(trial.seconds)  # It has no handler, so it ends the process even in native code, or without a parent.
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")  # If the machine runs out, this goes before any worker.
    folder, allowed = Path(trial.folder), trial.memory << 20
    try:
        _limit_memory(allowed)
        digest = unpack(Path(trial.archive), folder, trial.max_size << 20)
        _limit_memory(allowed := allowed + _COPIES * size_of(folder))
        _load(folder, trial.settings)
    except Exception as error:
        cause = str(error).removeprefix(f"{folder}: ")[:_LONGEST_CAUSE]
        if isinstance(error, MemoryError) or _OUT_OF_MEMORY.search(cause):
            cause = f"the bundle needs more than {allowed >> 20} MiB of memory to load; see `serve --trial-memory`"
        elif isinstance(error, OSError) and error.errno:
            return "disk", error.errno
        elif not isinstance(error, InvalidInput | BundleError):
            cause = f"the bundle cannot be loaded: {type(error).__name__}: {cause}"
        return getattr(error, "code", InvalidBundle.code), cause
    return "passed", digest


def _limit_memory(size: int) -> None:
    """Linux counts all private memory under this limit. Other systems may count less, or refuse it."""
    import resource  # Only the child needs it, and Windows lacks it.

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):  # The process has a lower limit already.
        resource.setrlimit(resource.RLIMIT_DATA, (size, resource.getrlimit(resource.RLIMIT_DATA)[1]))


def _load(folder: Path, settings: Values | None) -> None:
    bundle = read_bundle(folder)
    try:
        Model("", 0, bundle, parse_settings(settings or {})).check()
    except InvalidInput as error:
        raise InvalidBundle(f"the bundle cannot serve the model's settings: {error}") from None


if __name__ == "__main__":
    print(f"\n{json.dumps(_in_child(BundleTrial(**json.load(sys.stdin))))}")
