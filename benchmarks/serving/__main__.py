"""The speed of the service beside other servers, for docs/figures. Needs Linux, two cores and wrk.

python -m benchmarks.serving [--against NAME=URL]...
python -m benchmarks.serving --beside bbecf07
python -m benchmarks.serving --shadow
python -m benchmarks.serving --live
python -m benchmarks.serving --learner
python -m benchmarks.serving --replicas
python -m benchmarks.serving --soak 10
"""

import argparse
import os
import shutil
import tempfile
from contextlib import ExitStack
from pathlib import Path

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

from benchmarks.serving import model, servers
from benchmarks.serving.compare import compare
from benchmarks.serving.learner import training_cost
from benchmarks.serving.live import live_cost
from benchmarks.serving.load import LOAD_CORE, SERVER_CORE, Endpoint, as_infer, as_rows
from benchmarks.serving.replicas import scaling
from benchmarks.serving.shadow import shadow_cost
from benchmarks.serving.soak import soak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rounds", type=int, default=15, help="turns that each server gets at each workload")
    parser.add_argument(
        "--against",
        action="append",
        default=[],
        metavar="NAME=URL",
        help=f"a server that you started on core {SERVER_CORE}. A URL that ends in /infer gets the Open Inference "
        'Protocol, and any other gets {"rows": [[...], ...]}',
    )
    parser.add_argument("--beside", metavar="COMMIT", help="instead, compare this checkout with an earlier commit")
    parser.add_argument("--shadow", action="store_true", help="instead, measure what a shadow of the same size costs")
    parser.add_argument("--live", action="store_true", help="instead, measure what live control costs")
    parser.add_argument("--learner", action="store_true", help="instead, measure what a training costs")
    parser.add_argument("--replicas", action="store_true", help="instead, compare two replicas with one")
    parser.add_argument("--write-model", type=Path, metavar="FILE", help="write the ONNX graph for such a server")
    parser.add_argument("--soak", type=int, metavar="MINUTES", help="instead, load one worker for so long")
    arguments = parser.parse_args()
    if arguments.write_model:
        arguments.write_model.write_bytes(model.graph().SerializeToString())
        return
    if not shutil.which("wrk") or not {SERVER_CORE, LOAD_CORE} <= os.sched_getaffinity(0):
        parser.error(f"needs wrk (Debian: apt-get install wrk), and cores {SERVER_CORE} and {LOAD_CORE}")
    if arguments.rounds < 1 or not all("=" in given for given in arguments.against):
        parser.error("--rounds must be at least 1, and --against takes NAME=URL")
    named = (given.split("=", 1) for given in arguments.against)
    others = {name: Endpoint(url, as_infer if url.endswith("/infer") else as_rows) for name, url in named}

    os.sched_setaffinity(0, {LOAD_CORE})
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="demur-speed-")))
        if arguments.soak:
            soak(arguments.soak, scratch)
        elif arguments.shadow:
            shadow_cost(stack, arguments.rounds, scratch)
        elif arguments.live:
            live_cost(arguments.rounds, scratch)
        elif arguments.learner:
            training_cost(arguments.rounds, scratch)
        elif arguments.replicas:
            scaling(stack, arguments.rounds, scratch)
        elif arguments.beside:
            compare(servers.start_beside(stack, scratch, arguments.beside) | others, arguments.rounds, scratch)
        else:
            compare(servers.start_all(stack, scratch) | others, arguments.rounds, scratch)


if __name__ == "__main__":
    main()
