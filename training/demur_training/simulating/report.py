"""A simulation as one HTML page that needs no network and no script."""

from typing import Any

from demur.rounding import percent
from demur_training.pages.rendering import render_page
from demur_training.simulating import summary
from demur_training.simulating.plots import pictures
from demur_training.simulating.simulation import Simulation


def render(simulation: Simulation, figures: dict[str, Any], data_name: str) -> str:
    return render_page(
        "simulation.html",
        model=simulation.evaluation.model,
        data=data_name,
        policy=simulation.policy.text,
        figures=figures,
        percent=percent,
        findings=summary.findings(figures),
        conditions=summary.conditions(simulation),
        columns=summary.COLUMNS.values(),
        rows=summary.table_rows(figures),
        class_rows=summary.class_rows(simulation, figures),
        runs=[summary.run_line(run) for run in simulation.runs or ()],
        pictures=pictures(simulation),
    )
