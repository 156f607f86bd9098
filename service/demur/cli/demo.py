"""The demo: the bundled models, simulated weeks of a model that learns, and a database that is kept between runs."""

import csv
import os
import shutil
import sqlite3
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import httpx
import platformdirs

import demur
from demur.auth.keys import ENVIRONMENT_KEY_NAME
from demur.cli.demo_context import context_for
from demur.cli.learn import learning_beside
from demur.demo import history
from demur.http import server
from demur.options import Options

_NEXT_STEPS = """
Demur is running. {story}

Clear the queue in the review console, at {url}/review

{sent}

{kept}

The API is at {url}/docs. Try it there, or in another terminal:

  # Decide a case. At a lower cost, more cases go to a person.
  curl -s {url}/v1/models/digits/predict -d '{{"policy": {{"cost": 0.05}}, "instances": [
    {digit}]}}'

  # Take a case from the queue, and give your verdict.
  curl -s {url}/v1/reviews/claim -d '{{"reviewer": "me", "model": "digits"}}' | tee claim.json
  field() {{ python3 -c "import json; print(json.load(open('claim.json'))['reviews'][0]['$1'])"; }}
  curl -s {url}/v1/reviews/$(field id)/resolve -d '{{"lease": "'$(field lease)'", "label": "7"}}'

  # Read the final label, and the counts.
  curl -s {url}/v1/decisions/$(field id)
  curl -s {url}/metrics | grep -E '^demur_(decisions|labels|reviews)'

Stop it with Ctrl-C.
"""
_STORY = """See three simulated weeks, in which a model began with no labels and learnt from verdicts:

  {url}/review#/learning/{model}"""
_NO_STORY = "To see a model learn over three simulated weeks, run `demur demo --fresh`."


def run_demo(port: int, fresh: bool = False) -> None:
    package = Path(demur.__file__).parent
    installed = package / "demo_models"
    models = installed if installed.is_dir() else package.parents[1] / "models"  # a wheel, or a clone
    os.environ.pop(ENVIRONMENT_KEY_NAME, None)  # the commands that the demo prints have no key
    with _data_folder(fresh) as (folder, kept):
        if not (database := folder / "demo.db").exists():
            _simulate_weeks(database)
        options = Options(str(models), port=port, database=f"sqlite:///{database}")
        url = f"http://{options.host}:{port}"
        sender = threading.Thread(target=_introduce, args=(models, folder, url, kept), daemon=True)
        with learning_beside(options) as learner:

            def starting() -> None:
                sender.start()
                learner.start()

            server.serve(options, starting)


def _simulate_weeks(database: Path) -> None:
    """The file gets its name once it is whole, so a start that is interrupted leaves no half history."""
    print("Simulating three weeks of tickets and verdicts…", flush=True)
    with tempfile.TemporaryDirectory(dir=database.parent) as draft:
        history.play(Path(draft, database.name))
        Path(draft, database.name).rename(database)


@contextmanager
def _data_folder(fresh: bool) -> Iterator[tuple[Path, str]]:
    """Yields the folder for the database, and a sentence that says whether it is kept."""
    folder = platformdirs.user_data_path("demur", appauthor=False) / "demo"
    with ExitStack() as stack:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            # Two demos must not share a queue or erase each other's. SQLite's lock is portable, and a crash frees it.
            lock = stack.enter_context(closing(sqlite3.connect(folder.with_suffix(".lock"), timeout=0)))
            lock.execute("BEGIN EXCLUSIVE")
            if fresh:
                shutil.rmtree(folder)
                folder.mkdir()
            kept = f"Your verdicts are kept in {folder}. To start again, run `demur demo --fresh`."
        except (OSError, sqlite3.Error) as error:
            busy = isinstance(error, sqlite3.Error) and error.sqlite_errorcode == sqlite3.SQLITE_BUSY
            kept = (
                f"Nothing is kept from this run. {folder} cannot be used: {'another demo has it' if busy else error}."
            )
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="demur-demo-")))
        yield folder, kept


def _introduce(models: Path, folder: Path, url: str, kept: str) -> None:
    """Sends the samples that no earlier run has sent, and says what to try."""
    with httpx.Client(base_url=url, trust_env=False, timeout=30) as client:
        while not _is_ready(client):
            time.sleep(0.05)
        for sample in sorted(models.glob("*/sample.csv")):
            if not (mark := folder / f"{sample.parent.name}.sent").exists():
                _send_sample(client, sample)
                mark.touch()
        queues = client.get("/v1/queues").raise_for_status().json()["queues"]
    sent = [f"  {queue['model']}: {queue['pending']} waiting for review" for queue in queues]
    digit = (models / "digits" / "sample.csv").read_text().splitlines()[1].rpartition(",")[0]
    simulated = any(queue["model"] == history.MODEL for queue in queues)  # not in an earlier release's database
    story = _STORY.format(url=url, model=history.MODEL) if simulated else _NO_STORY
    print(_NEXT_STEPS.format(url=url, story=story, sent="\n".join(sent), kept=kept, digit=f"[{digit}]"), flush=True)


def _send_sample(client: httpx.Client, sample: Path) -> None:
    model = sample.parent.name
    with sample.open(newline="") as file:
        rows = [{name: float(v) for name, v in row.items() if name != "label"} for row in csv.DictReader(file)]
    question = {"instances": rows, "context": [context_for(model, row) for row in rows]}
    client.post(f"/v1/models/{model}/predict", json=question).raise_for_status()


def _is_ready(client: httpx.Client) -> bool:
    try:
        return client.get("/readyz").is_success
    except httpx.TransportError:
        return False
