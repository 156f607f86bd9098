"""train, import, evaluate and predict. They join the `demur` command through an entry point.

Heavy modules are imported inside each command, so that `--help` is quick and a missing extra gets a plain message.
"""

import csv
import json
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from demur.errors import InvalidInput, show
from demur.outputs import utf8_stdout, writing
from demur.rejection.links import Link
from demur_training.choices import IMAGE_ENCODER, MULTILINGUAL_ENCODER, TEXT_ENCODER, CalibratorName, Loss, RecipeName
from demur_training.examples import commands as examples
from demur_training.feedback import commands as feedback
from demur_training.opening import label_column, model_and_policy
from demur_training.options import Data, DateOrder, Decimal, Encoding, Label, Missing, ModelPath, PolicyText, Sheet
from demur_training.simulating.command import simulate

if TYPE_CHECKING:
    from demur.bundle.choices import FeatureType
    from demur_training.calibrating.selection import CorrectionOptions

app = typer.Typer()
app.add_typer(examples.app, name="examples")
app.add_typer(feedback.app)

Out = Annotated[Path, Option(metavar="models/NAME", help="The model's folder; the bundle becomes its next version.")]
Ignore = Annotated[list[str] | None, Option(metavar="COL", help="A column that is not a feature. May be repeated.")]
Calibrator = Annotated[CalibratorName, Option(help="How to correct the probabilities.")]
ClassShares = Annotated[
    str | None, Option(metavar="A=0.02,B=0.98", help="Each class's share of real traffic, if the data was rebalanced.")
]


@app.command()
def train(
    data: Data,
    out: Out,
    label: Label = None,
    loss: Annotated[Loss, Option(help="What the network minimises.")] = Loss.CE,
    cost: Annotated[
        float | None, Option(help="The one rejection cost that an ova-hinge, APC or MPC model is trained for.")
    ] = None,
    beta: Annotated[float | None, Option(help="β of an APC or MPC loss.", show_default="by validation")] = None,
    recipe: Annotated[RecipeName, Option(help="The network and how it is fitted.")] = RecipeName.BEST,
    seed: Annotated[int, Option(min=0, max=2**32 - 1, help="The same seed gives the same bundle.")] = 0,
    ignore: Ignore = None,
    category: Annotated[
        list[str] | None, Option(metavar="COL", help="A column of categories that look like numbers. May be repeated.")
    ] = None,
    number: Annotated[list[str] | None, Option(metavar="COL", help="A column of numbers. May be repeated.")] = None,
    date: Annotated[
        list[str] | None, Option(metavar="COL", help="A column of dates, such as 20250331. May be repeated.")
    ] = None,
    boolean: Annotated[
        list[str] | None, Option(metavar="COL", help="A column of booleans, such as 0 and 1. May be repeated.")
    ] = None,
    text: Annotated[list[str] | None, Option(metavar="COL", help="A column of free text. May be repeated.")] = None,
    image: Annotated[
        list[str] | None, Option(metavar="COL", help="A column of image paths, relative to the table. May be repeated.")
    ] = None,
    encoder: Annotated[
        str | None,
        Option(
            metavar="NAME|FOLDER|none",
            help="A pretrained model from the Hugging Face hub or a folder. With none, text is read as n-grams alone, "
            f"and nothing is downloaded. For languages other than English: {MULTILINGUAL_ENCODER}",
            show_default=f"for text, {TEXT_ENCODER}; for images, {IMAGE_ENCODER}",
        ),
    ] = None,
    image_encoder: Annotated[
        str | None, Option(metavar="NAME|FOLDER", help="The encoder of the images, where --encoder is for the texts.")
    ] = None,
    holdout: Annotated[
        float | None, Option(help="The share of rows kept for calibration; 0 trains on all.", show_default="0.2")
    ] = None,
    calibration: Annotated[Path | None, Option(help="Labelled rows to calibrate on, instead of a holdout.")] = None,
    calibrator: Calibrator = CalibratorName.AUTO,
    class_shares: ClassShares = None,
    weight: Annotated[str | None, Option(metavar="COL", help="A column of weights for the training rows.")] = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    date_order: DateOrder = None,
    missing: Missing = None,
    sheet: Sheet = None,
) -> None:
    """Train a model on a labelled table or a folder of images, and write a bundle."""
    if holdout is not None and calibration is not None:
        raise InvalidInput("give --holdout or --calibration, not both")
    if holdout is not None and not 0 <= holdout < 1:
        raise InvalidInput(f"expected a share from 0 to under 1, got {holdout}", "--holdout")
    from demur.bundle.folder import check_writable
    from demur_training.earlier import EarlierVersions
    from demur_training.networks import from_table
    from demur_training.networks.trainer import ModelOptions
    from demur_training.publishing import publish
    from demur_training.tables.table import ReadOptions

    check_writable(out)
    options = from_table.TrainOptions(
        label=label_column(data, label),
        ignore=ignore or (),
        types=_types(
            {"category": category, "number": number, "date": date, "boolean": boolean, "text": text, "image": image}
        ),
        holdout=from_table.TrainOptions.holdout if holdout is None else holdout,
        calibration=calibration,
        weight=weight,
        encoder=encoder,
        image_encoder=image_encoder,
        earlier=EarlierVersions.of(out),
        model=ModelOptions(loss, recipe, seed, cost, beta, _correction(calibrator, class_shares)),
    )
    reading = ReadOptions(encoding, decimal, date_order, missing or (), sheet)
    print(publish(from_table.train(data, options, reading), out))


@app.command("import")
def import_(
    calibration: Annotated[Path, Option(help="Labelled rows that the model was not trained on.")],
    out: Out,
    link: Annotated[
        Link | None, Option(metavar="LINK", help="The scores: probabilities, softmax (logits) or an OVA loss.")
    ] = None,
    label: Label = None,
    graph: Annotated[
        Path | None, Argument(metavar="[MODEL.onnx]", help="Without it, callers send their own model's scores.")
    ] = None,
    pretrained: Annotated[
        str | None, Option(metavar="NAME|FOLDER", help="A Hugging Face text or image classifier, instead of a graph.")
    ] = None,
    text: Annotated[str | None, Option(metavar="COL", help="With --pretrained: the column of texts.")] = None,
    image: Annotated[str | None, Option(metavar="COL", help="With --pretrained: the column of image paths.")] = None,
    classes: Annotated[str | None, Option(metavar="A,B", help="The classes, in the order of the scores.")] = None,
    calibrator: Calibrator = CalibratorName.NONE,
    class_shares: ClassShares = None,
    ignore: Ignore = None,
    output: Annotated[str | None, Option(help="The graph's output that holds the scores, if it has several.")] = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    date_order: DateOrder = None,
    missing: Missing = None,
    sheet: Sheet = None,
) -> None:
    """Make a bundle from an ONNX graph, from a Hugging Face classifier, or from a model's scores alone."""
    if pretrained is None:
        if link is None:
            raise InvalidInput("is required: probabilities, softmax (for logits) or an OVA loss", "--link")
        if text or image or calibration.is_dir():
            raise InvalidInput("--text, --image and a folder of images go with --pretrained")
    elif graph or output or link not in (None, Link.SOFTMAX):
        raise InvalidInput("takes no graph, --output or --link: the model says what its scores are", "--pretrained")
    elif bool(text) == bool(image or calibration.is_dir()):
        raise InvalidInput("needs one of --text COL, --image COL and a folder of images", "--pretrained")
    from demur.bundle.folder import check_writable
    from demur_training.earlier import EarlierVersions
    from demur_training.importing.importer import ImportOptions, import_model
    from demur_training.publishing import publish
    from demur_training.tables.table import FOLDER_IMAGE, ReadOptions

    check_writable(out)
    names = None if classes is None else _items(classes)
    correction = _correction(calibrator, class_shares)
    options = ImportOptions(
        label_column(calibration, label),
        link or Link.SOFTMAX,
        names,
        ignore or (),
        output,
        correction,
        EarlierVersions.of(out),
    )
    reading = ReadOptions(encoding, decimal, date_order, missing or (), sheet)
    if pretrained is None:
        parts = import_model(graph, calibration, options, reading)
    else:
        from demur_training.importing.pretrained import import_pretrained

        column = text or image or FOLDER_IMAGE
        parts = import_pretrained(pretrained, "text" if text else "image", column, calibration, options, reading)
    print(publish(parts, out))


@app.command()
def evaluate(
    model: ModelPath,
    data: Data,
    label: Label = None,
    policy: PolicyText = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    report: Annotated[
        Path | None, Option(metavar="FILE.html", help="Also write a page with plots, and other policies to compare.")
    ] = None,
    group_by: Annotated[
        list[str] | None,
        Option(metavar="COL", help="Also give rates by this column. May be repeated. Default: the model's group_by."),
    ] = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    date_order: DateOrder = None,
    missing: Missing = None,
    sheet: Sheet = None,
) -> None:
    """Measure reject and error rates on a labelled table."""
    from demur_training.evaluation import offline, summary
    from demur_training.evaluation.groups import groups_of
    from demur_training.evaluation.policy_line import policy_line
    from demur_training.messages import say
    from demur_training.tables.table import ReadOptions

    opened, chosen = model_and_policy(model, policy)
    reading = ReadOptions(encoding, decimal, date_order, missing or (), sheet)
    evaluation = offline.evaluate(opened, data, label_column(data, label), chosen, reading)
    groups = groups_of(evaluation, group_by)
    if report is not None:
        from demur_training.evaluation.report import render

        page = render(evaluation, data.name, groups)
        with writing(report, "--report", data) as file:
            file.write(page)
    result = (
        json.dumps(summary.as_json(evaluation, groups), indent=2) if as_json else summary.as_text(evaluation, groups)
    )
    print(result, file=utf8_stdout(), flush=True)
    if opened.settings.live:
        say("\nThese figures are for fixed thresholds. `demur simulate` shows what live control would do.")
    if policy is None and not as_json:
        say("\nThe settings are the folder's. A change made through the service's API or console does not show here.")
    if chosen != opened.policy and not as_json:
        say(f"\nTo serve this policy, put this line in the model's serving.toml:\n{policy_line(chosen)}")


@app.command()
def predict(
    model: ModelPath,
    data: Data,
    policy: PolicyText = None,
    out: Annotated[Path | None, Option(help="Write the CSV here instead of to stdout.")] = None,
    probabilities: Annotated[bool, Option("--probabilities", help="Add a column p_CLASS per class.")] = False,
    keep: Annotated[
        list[str] | None, Option(metavar="COL", help="Copy this column, such as an id, to the output. May be repeated.")
    ] = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    date_order: DateOrder = None,
    missing: Missing = None,
    sheet: Sheet = None,
) -> None:
    """Decide a table's rows as the service would, and write a CSV row for each. Nothing is queued."""
    from demur_training.evaluation import offline
    from demur_training.evaluation.decisions_csv import write_decisions
    from demur_training.tables.table import ReadOptions

    opened, chosen = model_and_policy(model, policy)
    reading = ReadOptions(encoding, decimal, date_order, missing or (), sheet)
    if data.is_dir() and not keep:  # Without its path, a row would not say which image it is for.
        keep = [opened.bundle.manifest.features[0].name]
    parts = offline.predict(opened, data, chosen, reading, keep or ())
    with nullcontext(utf8_stdout()) if out is None else writing(out, "--out", data) as file:
        write_decisions(file, parts, opened.bundle.manifest.classes, probabilities, keep or ())


def _types(columns: "dict[FeatureType, list[str] | None]") -> "dict[str, FeatureType]":
    types: dict[str, FeatureType] = {}
    for kind, names in columns.items():
        for name in names or ():
            if types.setdefault(name, kind) != kind:
                raise InvalidInput(f"{show(name)} is also given as --{types[name]}", f"--{kind}")
    return types


def _items(text: str) -> list[str]:
    """Splits a list at its commas. An item that contains a comma is quoted, as in a CSV file."""
    return [item.strip() for row in csv.reader(text.splitlines()) for item in row]


def _correction(calibrator: CalibratorName, class_shares: str | None) -> "CorrectionOptions":
    from demur_training.calibrating.selection import CorrectionOptions

    if class_shares is None:
        return CorrectionOptions(calibrator)
    shares: dict[str, float] = {}
    for item in _items(class_shares):
        name, _, share = (part.strip() for part in item.rpartition("="))  # a class may be called "<=50K"
        if name in shares:
            raise InvalidInput(f"{show(name)} is named twice", "--class-shares")
        with suppress(ValueError):
            shares[name] = float(share)
        if not name or name not in shares:
            raise InvalidInput(f"expected CLASS=SHARE, as in fraud=0.02; got {show(item)}", "--class-shares")
    return CorrectionOptions(calibrator, shares)


app.command()(simulate)
