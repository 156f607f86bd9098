"""The `simulate` command."""

import json
from pathlib import Path
from typing import Annotated

from typer import Option

from demur.outputs import utf8_stdout, writing
from demur_training.opening import label_column, model_and_policy
from demur_training.options import Data, DateOrder, Decimal, Encoding, Label, Missing, ModelPath, PolicyText, Sheet


def simulate(
    model: ModelPath,
    data: Data,
    label: Label = None,
    policy: PolicyText = None,
    live: Annotated[
        bool | None, Option(help="Hold the bound by live control.", show_default="the model's setting")
    ] = None,
    delay: Annotated[int, Option(metavar="ROWS", min=0, help="How many rows pass before a label arrives.")] = 0,
    rows_per_day: Annotated[
        int | None, Option(metavar="N", min=1, help="Your traffic, so that audits_per_day can be applied.")
    ] = None,
    seed: Annotated[int, Option(min=0, help="The same seed audits the same rows.")] = 0,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    report: Annotated[Path | None, Option(metavar="FILE.html", help="Also write a page with pictures.")] = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    date_order: DateOrder = None,
    missing: Missing = None,
    sheet: Sheet = None,
) -> None:
    """Play a labelled table as traffic: what would a policy cost, and would it hold?"""
    from demur_training.evaluation.offline import evaluate
    from demur_training.simulating import simulation, summary
    from demur_training.simulating.playing import Pace
    from demur_training.tables.table import ReadOptions

    opened, chosen = model_and_policy(model, policy)
    reading = ReadOptions(encoding, decimal, date_order, missing or (), sheet)
    evaluation = evaluate(opened, data, label_column(data, label), chosen, reading)
    is_live = opened.settings.live if live is None else live
    run = simulation.simulate(evaluation, is_live, Pace(delay, rows_per_day), seed)
    figures = run.as_json()
    if report is not None:
        from demur_training.simulating.report import render

        page = render(run, figures, data.name)
        with writing(report, "--report", data) as file:
            file.write(page)
    print(json.dumps(figures, indent=2) if as_json else summary.as_text(run, figures), file=utf8_stdout(), flush=True)
