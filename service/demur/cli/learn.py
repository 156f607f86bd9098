"""learn, and running it beside the service."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from demur.cli.options import CacheDir, DatabaseConnections, DatabaseUrl
from demur.options import Options

app = typer.Typer()

_BESIDE_SERVICE = "DEMUR_LEARNER_PARENT"  # If it is set, the learner ends when its input does.
_RESTART_SECONDS = 5


@app.command()
def learn(
    models_dir: Annotated[Path, Argument(envvar="DEMUR_MODELS_DIR", help="The service's models folder.")] = Path(
        "models"
    ),
    once: Annotated[bool, Option("--once", help="Do all that is due, and exit: with 1 if a training failed.")] = False,
    database: DatabaseUrl = Options.database,
    database_connections: DatabaseConnections = Options.database_connections,
    cache_dir: CacheDir = None,
) -> None:
    """Train new versions on the labels that come in, try them in shadow, and promote them."""
    import asyncio
    import logging.config

    from demur import logs
    from demur.learning.learner import Learner
    from demur.startup import check_models_dir, open_for_learner

    logging.config.dictConfig(logs.CONFIG)
    check_models_dir(options := Options(str(models_dir), database=database, database_connections=database_connections))
    # asyncio ends its tasks at Ctrl-C, and so the training and its files go too.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    if os.environ.pop(_BESIDE_SERVICE, None):
        threading.Thread(target=_stop_with_input, daemon=True).start()
    with closing(Learner(open_for_learner(options), models_dir, cache_dir)) as learner:
        if once:
            raise typer.Exit(0 if asyncio.run(learner.run_once()) else 1)
        logs.info("the learner is running")
        with suppress(KeyboardInterrupt):
            asyncio.run(learner.run_forever())


@contextmanager
def learning_beside(options: Options) -> Iterator[threading.Thread]:
    """Gives a thread that keeps a learner running. Once it is started, the learner ends with the block."""
    # The database's URL may hold a password, so it is not on the command line.
    env = os.environ | {"DEMUR_DATABASE": options.database, _BESIDE_SERVICE: "1"}
    cache = ["--cache-dir", options.cache_dir] if options.cache_dir else []
    command = [sys.executable, "-P", "-m", "demur", "learn", *cache, "--", options.models_dir]
    (reading, writing), stopping = os.pipe(), threading.Event()

    def keep_running() -> None:
        from demur import logs

        while True:
            status = subprocess.run(command, env=env, stdin=reading, check=False).returncode
            if stopping.wait(_RESTART_SECONDS):
                return
            logs.error("the learner ended, and is started again", status=status)

    thread = threading.Thread(target=keep_running, daemon=True)
    try:
        yield thread
    finally:
        stopping.set()
        os.close(writing)
        if thread.is_alive():
            thread.join(_RESTART_SECONDS)


def _stop_with_input() -> None:
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)
