"""What live control costs callers. Two servers with one policy share one core, and one of them is live.

They are loaded at the same time. In turns, the machine's changing speed would hide a difference of a few per cent.
"""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from benchmarks.serving import servers
from benchmarks.serving.load import WORKLOADS, Endpoint, Rows, Workload
from benchmarks.splits import markdown

# The model meets this error rate with nothing rejected, so both servers store the same, though no audit is answered.
_POLICIES = ("max_reject_rate = 0.1", "max_error_rate = 0.99")


def live_cost(rounds: int, scratch: Path) -> None:
    """The rate lost is the median over the rounds."""
    rows = []
    for number, policy in enumerate(_POLICIES):
        with ExitStack() as pair:
            fixed, live = (
                _start(pair, scratch / f"{number}-{on}", f"policy = {{ {policy} }}\nlive = {on}")
                for on in ("false", "true")
            )
            for workload in WORKLOADS:
                lost = [_rate_lost(fixed, live, workload) for _ in range(rounds + 1)][1:]
                rows.append([f"`{policy}`", str(workload), f"{median(lost):.1%}", f"{min(lost):.0%}, {max(lost):.0%}"])
    print(markdown(["policy", "workload", "rate lost", "least and most"], rows))


def _rate_lost(fixed: Endpoint, live: Endpoint, workload: Workload) -> float:
    with ThreadPoolExecutor() as pool:
        without, beside = pool.map(lambda endpoint: endpoint.load(workload, 1).rate, (fixed, live))
    return 1 - beside / without


def _start(stack: ExitStack, folder: Path, settings: str) -> Endpoint:
    server = servers.demur(folder)
    with (server.models / "mlp" / "serving.toml").open("a") as file:
        file.write(f"\n{settings}\n")
    return Endpoint(stack.enter_context(server).url + servers.PREDICT, _without_policy)


def _without_policy(rows: Rows) -> dict[str, object]:
    return {"instances": rows, "probabilities": True}
