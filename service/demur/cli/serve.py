"""serve and demo."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from demur.cli.learn import learning_beside
from demur.cli.options import CacheDir, DatabaseConnections, DatabaseUrl, Port
from demur.options import Options

app = typer.Typer()


@app.command()
def serve(
    models_dir: Annotated[Path, Argument(envvar="DEMUR_MODELS_DIR", help="Holds a folder per model.")] = Path("models"),
    host: Annotated[str, Option(envvar="DEMUR_HOST", help="The address to listen on.")] = Options.host,
    port: Port = Options.port,
    workers: Annotated[
        int, Option(envvar="DEMUR_WORKERS", min=1, metavar="N", help="Processes; one uses one core.")
    ] = 1,
    database: DatabaseUrl = Options.database,
    allow_anonymous: Annotated[
        bool, Option("--allow-anonymous", envvar="DEMUR_ALLOW_ANONYMOUS", help="Listen beyond loopback without keys.")
    ] = False,
    access_log: Annotated[
        bool, Option("--access-log", envvar="DEMUR_ACCESS_LOG", help="Log every request, not only those that fail.")
    ] = False,
    database_connections: DatabaseConnections = Options.database_connections,
    keep_alive: Annotated[
        int, Option(envvar="DEMUR_KEEP_ALIVE", min=1, metavar="SECONDS", help="How long an idle client is kept.")
    ] = Options.keep_alive,
    cache_dir: CacheDir = None,
    max_bundle_size: Annotated[
        int, Option(envvar="DEMUR_MAX_BUNDLE_SIZE", min=1, metavar="MIB", help="The largest bundle to take in a push.")
    ] = Options.max_bundle_size,
    trial_memory: Annotated[
        int,
        Option(
            envvar="DEMUR_TRIAL_MEMORY",
            min=256,
            max=1 << 30,
            metavar="MIB",
            help="What loading a pushed bundle may take, plus four times its size.",
        ),
    ] = Options.trial_memory,
    trial_seconds: Annotated[
        int,
        Option(envvar="DEMUR_TRIAL_SECONDS", min=1, max=600, metavar="SECONDS", help="How long loading it may take."),
    ] = Options.trial_seconds,
    learn: Annotated[bool, Option("--learn", envvar="DEMUR_LEARN", help="Also run `demur learn`.")] = False,
) -> None:
    """Serve the models in a folder and those that were pushed, and pick up changes to them."""
    # Cores are used by running more workers. numpy reads this at import, and would spin a thread on each.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from demur.http import server

    options = Options(
        *(str(models_dir), host, port, workers, database, allow_anonymous, access_log, database_connections),
        *(keep_alive, cache_dir, max_bundle_size, trial_memory, trial_seconds),
    )
    with learning_beside(options) as learner:

        def starting() -> None:
            _say_where(options)
            if learn:
                learner.start()

        server.serve(options, starting)


def _say_where(options: Options) -> None:
    """Only on a terminal: a log that is collected stays one JSON object a line."""
    if sys.stderr.isatty():
        host = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}.get(options.host, options.host)
        url = f"http://[{host}]:{options.port}" if ":" in host else f"http://{host}:{options.port}"
        print(f"Starting. The console is at {url}/review, and the API at {url}/docs", file=sys.stderr)


@app.command()
def demo(
    port: Port = Options.port,
    fresh: Annotated[
        bool, Option("--fresh", help="Erase what earlier runs of the demo kept, and start again.")
    ] = False,
) -> None:
    """Serve three small models, with simulated weeks of learning and cases in the queue. Your verdicts are kept."""
    from demur.auth.keys import ENVIRONMENT_KEYS
    from demur.auth.sign_on.config import VARIABLES
    from demur.cli.demo import run_demo

    for name in (*ENVIRONMENT_KEYS, *VARIABLES):  # A key or a provider would close the demo.
        os.environ.pop(name, None)
    run_demo(port, fresh)
