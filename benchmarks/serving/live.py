"""What live control costs callers. Two servers with one policy take turns on one core, and one of them is live."""

from contextlib import ExitStack
from pathlib import Path
from statistics import median

from benchmarks.serving import servers
from benchmarks.serving.load import WORKLOADS, Endpoint, Rows
from benchmarks.splits import markdown

# The model meets this error rate with nothing rejected, so both servers store the same, though no audit is answered.
_POLICIES = ("max_reject_rate = 0.1", "max_error_rate = 0.99")


def live_cost(rounds: int, scratch: Path) -> None:
    """Each figure is the median over the rounds; a ratio is taken within each."""
    rows = []
    for number, policy in enumerate(_POLICIES):
        with ExitStack() as pair:
            fixed, live = (
                _start(pair, scratch / f"{number}-{on}", f"policy = {{ {policy} }}\nlive = {on}")
                for on in ("false", "true")
            )
            for workload in WORKLOADS:
                turns = [(fixed.load(workload, 1).rate, live.load(workload, 1).rate) for _ in range(rounds + 1)][1:]
                rates = (f"{median(each):,.0f}" for each in zip(*turns, strict=True))
                rows.append([f"`{policy}`", str(workload), *rates, f"{median(1 - b / a for a, b in turns):.0%}"])
    print(markdown(["policy", "workload", "requests a second", "live", "rate lost"], rows))


def _start(stack: ExitStack, folder: Path, settings: str) -> Endpoint:
    server = servers.demur(folder)
    with (server.models / "mlp" / "serving.toml").open("a") as file:
        file.write(f"\n{settings}\n")
    return Endpoint(stack.enter_context(server).url + servers.PREDICT, _without_policy)


def _without_policy(rows: Rows) -> dict[str, object]:
    return {"instances": rows, "probabilities": True}
