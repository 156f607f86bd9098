"""The `simulate` command."""

import json
import math
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option

from demur.errors import InvalidInput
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
    learn: Annotated[bool, Option("--learn", help="Also learn from the labels, as `demur learn` would.")] = False,
    examples: Annotated[
        Path | None,
        Option(metavar="DATA", help="With --learn: labelled rows to start from, such as the training rows."),
    ] = None,
    delay: Annotated[int, Option(metavar="ROWS", min=0, help="How many rows pass before a label arrives.")] = 0,
    audit_rate: Annotated[
        float | None,
        Option(
            metavar="SHARE",
            min=0,
            max=1,
            help="The chance that an accepted row is audited.",
            show_default="the model's setting",
        ),
    ] = None,
    rows_per_day: Annotated[
        int | None, Option(metavar="N", min=1, help="Your traffic, so that audits_per_day can be applied.")
    ] = None,
    seed: Annotated[int, Option(min=0, help="The same seed audits the same rows.")] = 0,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    report: Annotated[Path | None, Option(metavar="FILE.html", help="Also write a page with plots.")] = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    date_order: DateOrder = None,
    missing: Missing = None,
    sheet: Sheet = None,
) -> None:
    """Play a labelled table as traffic: what would a policy cost, and would it hold?"""
    from demur.bundle.folder import model_folder
    from demur.bundle.live import check_live
    from demur_training.evaluation.offline import evaluate
    from demur_training.messages import say
    from demur_training.simulating import simulation, summary
    from demur_training.simulating.learning import Loop, read_examples
    from demur_training.simulating.playing import Pace
    from demur_training.tables.table import ReadOptions

    if examples and not learn:
        raise InvalidInput("goes with --learn", "--examples")
    opened, chosen = model_and_policy(model, policy, live)
    if audit_rate is not None and math.isnan(audit_rate):
        raise InvalidInput("expected a share from 0 to 1", "--audit-rate")
    changes = {"policy": chosen, "audit_rate": opened.settings.audit_rate if audit_rate is None else audit_rate}
    opened = replace(opened, settings=opened.settings.model_copy(update=changes))
    if opened.settings.live:
        check_live(opened.bundle, chosen, opened.settings)
    reading = ReadOptions(encoding, decimal, date_order, missing or (), sheet)
    evaluation = evaluate(opened, data, label_column(data, label), chosen, reading)
    loop = None
    if learn:
        given = read_examples(opened, examples, label_column(examples, label), reading) if examples else None
        folder = model_folder(model) / str(opened.version)
        loop = Loop(
            opened, folder, evaluation.table, evaluation.truth, given, lambda run, _: say(summary.run_line(run))
        )
    run = simulation.simulate(evaluation, Pace(delay, rows_per_day), seed, loop)
    figures = run.as_json()
    if report is not None:
        from demur_training.simulating.report import render

        page = render(run, figures, data.name)
        with writing(report, "--report", data) as file:
            file.write(page)
    print(json.dumps(figures, indent=2) if as_json else summary.as_text(run, figures), file=utf8_stdout(), flush=True)
