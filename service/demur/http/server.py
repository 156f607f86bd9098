"""Running the application under uvicorn, in one process or several."""

import asyncio
import errno
import gc
import json
import logging.config
import multiprocessing
import os
import signal
import socket
import tempfile
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, asynccontextmanager
from dataclasses import asdict
from types import FrameType

import uvicorn
from fastapi import FastAPI
from starlette.types import ASGIApp

from demur import logs, metrics
from demur.errors import InvalidInput
from demur.http import workers
from demur.http.app import create_app
from demur.http.connections import Connection
from demur.jobs import schedule
from demur.jobs.loops import repeat
from demur.options import Options
from demur.service import Service
from demur.startup import prepare

WORKER_OPTIONS = "DEMUR_WORKER_OPTIONS"  # Workers are new processes, and read their options from this variable.
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_DRAIN_SECONDS = 20


def serve(options: Options, starting: Callable[[], None] = lambda: None) -> None:
    """Returns once the service was told to stop and has drained. `starting` is called after the checks pass."""
    logging.config.dictConfig(logs.CONFIG)
    _check_address(options)  # This comes first, so that a second start by mistake replaces no admin key.
    prepare(options)
    starting()
    os.environ[WORKER_OPTIONS] = json.dumps(asdict(options))
    os.environ.pop(metrics.SHARED_FOLDER, None)
    # After draining, uvicorn raises the signal again under the handler from before. A clean stop should exit with 0.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with ExitStack() as stack:
        if options.workers > 1:
            os.environ[metrics.SHARED_FOLDER] = stack.enter_context(
                tempfile.TemporaryDirectory(prefix="demur-metrics-")
            )
        config = uvicorn.Config(
            f"{__name__}:worker",
            factory=True,
            host=options.host,
            port=options.port,
            workers=options.workers,
            http=Connection,
            ws="none",
            lifespan="on",
            log_config=logs.CONFIG,
            access_log=False,
            server_header=False,
            proxy_headers=False,
            timeout_keep_alive=options.keep_alive,
            timeout_graceful_shutdown=_DRAIN_SECONDS,
            timeout_worker_healthcheck=30,
        )
        workers.run(config)


def worker() -> ASGIApp:
    service = Service(Options(**json.loads(os.environ[WORKER_OPTIONS])))

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        _drain_on_signal(service)
        async with schedule.running(service):
            watching = asyncio.create_task(repeat("watching the parent", _stop_if_orphaned, 0.2))
            # A garbage collection that walks everything loaded so far would make some requests very slow.
            gc.freeze()
            gc.set_threshold(20_000, 20, 100)
            options = service.options
            logs.info("serving", host=options.host, port=options.port, open=service.keyring.is_open)
            yield
            watching.cancel()
        service.close()
        logs.info("stopped")

    return create_app(service, lifespan)


def _check_address(options: Options) -> None:
    family = socket.AF_INET6 if ":" in options.host else socket.AF_INET
    try:
        with socket.socket(family) as probe:
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            probe.bind((options.host, options.port))
    except OSError as error:
        hint = "; choose another with --port" if error.errno == errno.EADDRINUSE else ""
        raise InvalidInput(f"cannot listen on {options.host}, port {options.port}: {error.strerror}{hint}") from None


def _drain_on_signal(service: Service) -> None:
    """Ends long polls at the signal. uvicorn would tell the application only after every request has ended."""
    uvicorns = {number: signal.getsignal(number) for number in _STOP_SIGNALS}

    def drain(number: int, frame: FrameType | None) -> None:
        service.polls.draining = True
        if callable(handler := uvicorns[signal.Signals(number)]):
            handler(number, frame)

    for number in _STOP_SIGNALS:
        signal.signal(number, drain)


async def _stop_if_orphaned() -> None:
    """Workers whose parent was killed would keep the port, and no new service could start."""
    parent = multiprocessing.parent_process()
    if parent and not parent.is_alive():
        signal.raise_signal(signal.SIGTERM)
