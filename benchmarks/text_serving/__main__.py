"""The speed of serving text beside a plain FastAPI route, for docs/figures. Needs Linux and two cores.

python -m benchmarks.text_serving --data FOLDER [--model models/NAME]

Every server runs on the same one core, and they take turns. Each request is one of Banking77's test texts.
"""

import argparse
import asyncio
import os
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import cycle, islice
from pathlib import Path
from statistics import median

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import numpy as np
import psutil

from benchmarks.serving.load import LOAD_CORE, on_the_servers_core
from benchmarks.serving.model import instances, write_bundle
from benchmarks.serving.servers import running
from benchmarks.splits import markdown, read
from benchmarks.text_quantising import SPLITS, in_float32
from benchmarks.text_serving.callers import send_all
from demur_training.encoders.texts import text_encoder
from tests.support.server import Client, Server


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, help="a folder with banking77.csv.gz")
    parser.add_argument(
        "--model", type=Path, help="a model that was trained on it with the defaults; else one is trained"
    )
    parser.add_argument("--rounds", type=int, default=5, help="turns that each server gets at each workload")
    parser.add_argument("--requests", type=int, default=3000, help="in one turn")
    arguments = parser.parse_args()
    training, test = (read(arguments.data, "banking77")[split] for split in SPLITS["banking77"])
    texts = test["text"].shuffle(seed=0).to_list()

    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="demur-text-speed-")))
        model = scratch / "models" / "tickets"
        if arguments.model:
            shutil.copytree(arguments.model, model)
        else:
            training.write_csv(table := scratch / "training.csv")
            options = ["--label", "label", "--text", "text", "--out", model]
            subprocess.run([sys.executable, "-m", "demur", "train", table, *options], check=True)
        write_bundle(scratch / "models" / "mlp")
        os.sched_setaffinity(0, {LOAD_CORE})
        urls = _start(stack, scratch)
        for url in urls.values():  # to warm it up
            asyncio.run(send_all(url, texts[-32:], 8))
        _compare(urls, texts, 64, arguments.requests, arguments.rounds)
        _compare(urls, texts, 1, arguments.requests // 10, arguments.rounds)
        _beside(urls["Demur"], texts[: arguments.requests])


def _start(stack: ExitStack, scratch: Path) -> dict[str, str]:
    urls = {
        "Demur": stack.enter_context(Server(scratch, preexec_fn=on_the_servers_core)).url + "/v1/models/tickets/predict"
    }
    quantised = text_encoder(None)
    (tokenizer := scratch / "tokenizer.json").write_bytes(quantised.files[quantised.spec.tokenizer_file])
    for name, encoder in {
        "plain FastAPI": in_float32(quantised),
        "plain FastAPI, Demur's 8-bit graph": quantised,
    }.items():
        (graph := scratch / f"{len(urls)}.onnx").write_bytes(encoder.files[encoder.spec.graph_file])
        command = "uvicorn --log-level warning --lifespan off --factory benchmarks.text_serving.plain:app"
        env = {"GRAPH": str(graph), "TOKENIZER": str(tokenizer), "OPENBLAS_NUM_THREADS": "1"}
        urls[name] = stack.enter_context(running(command, env))
    return urls


def _compare(urls: dict[str, str], texts: list[str], callers: int, requests: int, rounds: int) -> None:
    """In a round every server gets the same texts. Each figure is the median, and a ratio is taken within a round."""
    runs, remaining = {name: [] for name in urls}, cycle(texts)
    for turn in range(rounds):
        own = list(islice(remaining, requests))
        for name in list(urls)[:: 1 if turn % 2 else -1]:
            started, before = time.monotonic(), _servers_seconds()
            waits = asyncio.run(send_all(urls[name], own, callers))
            runs[name].append((time.monotonic() - started, _servers_seconds() - before, median(waits)))
    rows = []
    for name, own in runs.items():
        (wall, cpu, wait), ratios = np.median(own, axis=0), np.divide(own, runs["Demur"])
        by_cpu = f"{np.median(ratios[:, 1]):.2f} ({ratios[:, 1].min():.2f} to {ratios[:, 1].max():.2f})"
        by_clock = [f"{requests / wall:,.0f}", f"{np.median(ratios[:, 0]):.2f}", f"{1000 * wait:.0f} ms"]
        rows.append([name, f"{1000 * cpu / requests:.2f} ms", by_cpu, *by_clock])
    header = ["CPU a request", "over Demur's", "requests a second", "Demur's rate over this", "p50"]
    print(markdown([f"callers: {callers}", *header], rows), end="\n\n", flush=True)


def _beside(url: str, texts: list[str]) -> None:
    """How long others wait while one request of all these texts is scored."""
    base = url.partition("/v1/")[0]
    with Client(base) as api, Client(base) as other, ThreadPoolExecutor(1) as pool:
        calls = {
            "/readyz": lambda: api.get("/readyz").raise_for_status(),
            "a row of a table's model": lambda: api.predict("mlp", instances(1, 0)),
            "one text": lambda: api.predict("tickets", texts[:1]),
        }
        times, started, large = (
            {name: [] for name in calls},
            time.monotonic(),
            pool.submit(other.predict, "tickets", texts),
        )
        while not large.done():
            for name, call in calls.items():
                before = time.monotonic()
                call()
                times[name].append(1000 * (time.monotonic() - before))
    title = f"beside {len(large.result()):,} texts, which took {time.monotonic() - started:.1f} s"
    print(
        markdown([title, "p50", "slowest"], [[n, f"{median(t):.0f} ms", f"{max(t):.0f} ms"] for n, t in times.items()])
    )


def _servers_seconds() -> float:
    return sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children(recursive=True))


if __name__ == "__main__":
    main()
