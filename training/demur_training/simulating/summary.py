"""A simulation's figures as text."""

from typing import Any

from demur.bundle.settings import Learning
from demur.rounding import percent
from demur_training.messages import printable
from demur_training.simulating.learning import SimulatedRun
from demur_training.simulating.simulation import Simulation

COLUMNS = {"reject_rate": "rejected", "review_rate": "to people", "error_rate": "wrong among accepted"}


def as_text(simulation: Simulation, figures: dict[str, Any]) -> str:
    table = _aligned([("", *COLUMNS.values()), *table_rows(figures)])
    if by_class := class_rows(simulation, figures):
        table += ["", *_aligned(by_class)]
    heading = f"{figures['model']}, version {figures['version']}, under {simulation.policy.text}"
    runs = ["", *map(run_line, simulation.runs)] if simulation.runs else []
    return "\n".join([heading, "", *table, *runs, "", *findings(figures), "", *conditions(simulation)])


def _aligned(rows: list[tuple[str, ...]]) -> list[str]:
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return ["  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in rows]


def class_rows(simulation: Simulation, figures: dict[str, Any]) -> list[tuple[str, ...]]:
    """Under a bound for each class, the rate that it limits. The first row has the headings."""
    policy, classes = simulation.policy, simulation.evaluation.classes
    if not policy.by_class:
        return []
    key = policy.kind.removeprefix("max_")
    runs = {"rejected" if key == "class_reject_rates" else "accepted and wrong": figures}
    if figures["fixed"] and not figures["without_learning"]:
        runs["with fixed thresholds"] = figures["fixed"]
    rows = [
        (printable(name), percent(bound), *(percent(run[key][name]) for run in runs.values()))
        for name, bound in zip(classes, policy.class_bounds(classes), strict=True)
    ]
    return [("class", "bound", *runs), *rows]


def run_line(run: SimulatedRun) -> str:
    name = f"version {run.version}" if run.version else "no version"
    served = f", served from row {run.promoted_at_row + 1:,}" if run.promoted_at_row is not None else ""
    state = run.state.replace("_", " ")
    reason = run.reason and f" {run.reason}"
    return f"After row {run.trained_at_row:,}, {name} from {run.labels:,} labels{served}: {state}.{reason}"


def table_rows(figures: dict[str, Any]) -> list[tuple[str, ...]]:
    named, start = [], 0
    for part in figures["series"]:
        if part["rows"]:
            named.append((f"rows {start + 1:,} to {(start := start + part['rows']):,}", part))
    named.append((f"all {figures['rows']:,} rows", figures))
    if figures["without_learning"]:
        named.append(("the same, without learning", figures["without_learning"]))
    elif figures["fixed"]:
        named.append(("the same, with fixed thresholds", figures["fixed"]))
    return [(name, *(percent(rates[key]) for key in COLUMNS)) for name, rates in named]


def findings(figures: dict[str, Any]) -> list[str]:
    """Whether the bound held."""
    highest, live = figures["highest_excess"], figures["live"]
    if highest is None:
        return ["A cost promises no rate. Give a bound, such as max_error_rate, to see whether it would hold."]
    worst = f"At its worst, the bound was exceeded by {highest:,.0f} cases"
    if figures["reject_rate"] == 1 and not live:
        return ["Every row went to people."]
    if not live:
        return [f"{worst}. Add --live to see what it would cost to hold it."]
    fixed = "" if figures["runs"] else f"; with fixed thresholds, by {figures['fixed']['highest_excess']:,.0f}"
    found = [f"The promise {'held' if live['held'] else 'did NOT hold'}. {worst}{fixed}.", live["promise"]]
    if fixed and figures["fixed"]["highest_excess"] <= live["allowance"]:
        ways = "Play more rows to see whether they would go on doing so."
        if "max_reject_rate" not in figures["policy"]:
            ways += " More labels make the allowance smaller: try a higher --audit-rate."
        found.append(f"Fixed thresholds stayed within that allowance too. {ways}")
    return found


def conditions(simulation: Simulation) -> list[str]:
    settings, pace = simulation.evaluation.model.settings, simulation.pace
    late = f"{pace.delay:,} rows late" if pace.delay else "at once"
    lines = [f'"To people" includes audits, from audit_rate = {settings.audit_rate:g}.']
    lines.append(f"Verdicts are simulated: they are the table's labels, and arrive {late}.")
    if simulation.runs is not None:
        every = (settings.learning or Learning()).every_labels
        lines.append(f"It trains after every {every:,} labels, in no time, and promotes without asking an owner.")
    elif simulation.evaluation.model.bundle.manifest.no_model:
        lines.append("This version has no model. Add --learn to see how it would learn.")
    if pace.rows_per_day is None:
        lines.append(f"audits_per_day = {settings.audits_per_day:,} was not applied. Give --rows-per-day to apply it.")
    if settings.review_everything:
        lines.append("review_everything is on in serving.toml, so every row is rejected.")
    return lines
