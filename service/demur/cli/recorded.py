"""Commands on recorded traffic: export-labels and replay."""

import json
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from demur.cli.options import DatabaseUrl
from demur.decisions.sampling import Sampling
from demur.errors import BundleError, InvalidInput, NotFound, show, show_all
from demur.options import DEFAULT_DATABASE
from demur.outputs import utf8_stdout, writing
from demur.rounding import percent

if TYPE_CHECKING:
    from demur.bundle.settings import Settings
    from demur.db.database import Database
    from demur.decisions.replay import Replayed, Side
    from demur.registry.bundles import StoredBundle

app = typer.Typer()

Since = Annotated[
    str | None, Option(metavar="DATE", help="Only decisions from then on: 2025-03-31, or 2025-03-31T14:00 (UTC).")
]
_NOT_CSV = {".parquet", ".xlsx", ".xls", ".json", ".jsonl", ".ndjson", ".gz", ".zip", ".tsv", ".db"}


@app.command()
def export_labels(
    name: Annotated[str, Argument(metavar="NAME", help="The model.")],
    out: Annotated[Path, Option(metavar="FILE", help="A CSV file, or - for stdout.")],
    since: Since = None,
    sample: Annotated[
        Sampling, Option(help="random: a random sample of all traffic, fit to calibrate on. rest: all the others.")
    ] = Sampling.ALL,
    context: Annotated[bool, Option("--context", help="Add each decision's context, as JSON.")] = False,
    database: DatabaseUrl = DEFAULT_DATABASE,
    machine_labels: Annotated[
        bool, Option("--machine-labels", help="Add the labels of machine reviewers, to inspect. They are not truth.")
    ] = False,
) -> None:
    """Write every decision that has a true label, as a table that `demur train` takes."""
    from demur.decisions import exporting
    from demur.decisions.exported_images import ExportedImages

    if out.suffix.lower() in _NOT_CSV:
        raise InvalidInput(f"the labels are written as CSV, not as {out.suffix}", f"--out {out}")
    if machine_labels and sample is not Sampling.ALL:
        raise InvalidInput(
            "a sample is for training and calibrating, so it takes no machine's label", "--machine-labels"
        )
    start, source = _time(since), Path(database.removeprefix("sqlite:///"))
    is_stream = str(out) == "-" or (out.exists() and not out.is_file())
    images = ExportedImages(None if is_stream else out)
    with (
        _opened(database, Path(name).name) as (opened, bundles),
        nullcontext(utf8_stdout()) if str(out) == "-" else writing(out, "--out", source, private=True) as file,
    ):
        done = exporting.export_labels(opened, bundles, file, start, sample, context, images, machine_labels)
    images.remove_others()

    sources = ", ".join(f"{number:,} from {source}" for source, number in sorted(done.by_source.items()))
    _say(f"wrote {done.by_source.total():,} labelled rows to {out}" + (f": {sources}" if sources else ""))
    if images.names:
        _say(f"wrote their {len(images.names):,} images to {images.folder}")
    if done.erased:
        _say(f"note: {done.erased:,} more were erased, or are past their retention")
    if done.incomplete:
        _say(f"note: {done.incomplete:,} rows are from versions that lacked some features; those cells are empty")
    if (done.label_column, done.weight_column) != ("label", "weight"):
        _say(f"note: features keep their names, so the columns are {done.label_column} and {done.weight_column}")
    if done.unlabelled > 0:
        _say(
            f"warning: {done.unlabelled:,} decisions of the random sample have no label. Audits are answered first, "
            "so until those have one the sample is biased towards accepted decisions"
        )


@app.command()
def replay(
    model: Annotated[Path, Argument(metavar="MODEL", help="models/NAME for its served version, or models/NAME/2.")],
    policy: Annotated[
        str | None, Option(metavar="JSON", help="""For example '{"cost": 0.1}'. Default: the model's own.""")
    ] = None,
    since: Since = None,
    as_json: Annotated[bool, Option("--json", help="Print the figures as JSON.")] = False,
    database: DatabaseUrl = DEFAULT_DATABASE,
) -> None:
    """Say what a version or a policy would have done to the recorded traffic. Nothing is changed."""
    from demur.bundle.files import MANIFEST
    from demur.bundle.folder import model_folder, model_name, open_model, versions
    from demur.decisions.replay import Replay
    from demur.rejection.policy import Policy

    start, asked, home = _time(since), None if policy is None else Policy.parse(policy), model_folder(model)
    if not versions(home):
        open_model(model)  # It says what is wrong with the path.
    with _opened(database, model_name(home)) as (opened, bundles):
        candidate = open_model(model, _settings_in_force(opened, home))
        replaying = Replay(candidate, asked or candidate.policy)
        done = replaying.run(opened, bundles, start)
    skipped = [f"{number:,} decisions were skipped: {cause}" for cause, number in done.skipped.items()]
    if not done.decisions:
        cause = "; ".join(skipped) or f"{candidate.name} has no recorded decision" + (
            f" since {since}" if since else ""
        )
        raise InvalidInput(f"there is nothing to replay: {cause}")

    print(json.dumps(asdict(done), indent=2) if as_json else _as_text(done), file=utf8_stdout())
    for line in skipped:
        _say(f"note: {line}")
    if done.scored_for_other_versions:
        _say(
            f"warning: version {candidate.version} is score-only, and {done.scored_for_other_versions:,} of these "
            "decisions reuse the scores that were sent to another version. The replay cannot tell new weights apart; "
            "it shows only a new calibration or policy. To compare weights, run `demur evaluate` on the new scores"
        )
    if candidate.settings.review_everything:
        _say("note: review_everything is on; the replay shows what happens once it is off")
    folder = model if (model / MANIFEST).exists() else model / str(candidate.version)
    made_at = (folder / MANIFEST).stat().st_mtime
    if (replaying.first_label_of_other_versions or made_at) < made_at:
        _say(
            f"warning: some labels are older than version {candidate.version}. If it learnt from them, its errors look "
            f"too few; --since {datetime.fromtimestamp(made_at + 1, UTC):%Y-%m-%dT%H:%M:%S} leaves them out"
        )


def _settings_in_force(database: "Database", folder: Path) -> "Settings | None":
    from demur.bundle.folder import model_name
    from demur.bundle.settings import SETTINGS_FILE, read_settings
    from demur.registry.last_file import expected_settings
    from demur.registry.saved_file import read_file

    try:
        settings = database.read(expected_settings, model_name(folder), read_file(folder))
        differs = settings is not None and settings.model_dump() != read_settings(folder).model_dump()
    except OSError as error:
        raise BundleError(f"{folder / SETTINGS_FILE}: {error.strerror}") from None
    except BundleError:
        differs = True
    if differs:
        _say(f"note: the replay uses the settings in the database, which differ from {folder / SETTINGS_FILE}")
    return settings


@contextmanager
def _opened(url: str, model: str) -> Iterator[tuple["Database", list["StoredBundle"]]]:
    """The database, which is only read, and the model's versions in it."""
    from demur.db import connect, schema
    from demur.registry.bundles import bundles_of
    from demur.registry.review_settings import all_settings

    with closing(connect(url, create=False)) as database:
        if (version := database.read(schema.version)) < len(schema.MIGRATIONS):
            cause = "has an older schema; run `demur migrate`" if version else "has not been used by Demur"
            raise InvalidInput(cause, "--database")
        if not (bundles := database.read(bundles_of, model)):
            known = show_all(sorted(database.read(all_settings))) or "none"
            raise NotFound(f"the database knows no model {show(model)}; its models are {known}")
        yield database, bundles


def _time(text: str | None) -> float:
    if text is None:
        return 0.0
    try:
        given = datetime.fromisoformat(text.strip())
    except ValueError:
        raise InvalidInput(
            f"expected a date such as 2025-03-31 or 2025-03-31T14:00, got {show(text)}", "--since"
        ) from None
    return given.replace(tzinfo=given.tzinfo or UTC).timestamp()


def _as_text(done: "Replayed") -> str:
    def column(title: str, side: "Side") -> list[str]:
        rate = side.error_rate
        return [
            title,
            f"{side.rejected:,} ({percent(side.rejected / done.decisions)})",
            f"{side.errors:,} of {side.labelled_accepted:,}",
            f"{percent(rate.estimate)} ({percent(rate.lower)} to {percent(rate.upper)})" if rate else "unknown",
        ]

    titles = ["", "rejected", "wrong, of the labelled and accepted", "error rate of all accepted (95%)"]
    rows = zip(titles, column("recorded", done.recorded), column("replayed", done.replayed), strict=True)
    return "\n".join(
        [
            f"{done.model} version {done.version} with {json.dumps(done.policy)}",
            f"{done.decisions:,} recorded decisions, {done.labelled:,} of them labelled",
            "",
            *(f"{title:<38}{was:<28}{now}" for title, was, now in rows),
            "",
            f"{done.newly_accepted:,} newly accepted, {done.newly_rejected:,} newly rejected, "
            f"{done.relabelled:,} accepted with another label",
        ]
    )


def _say(message: str) -> None:
    print(message, file=sys.stderr)
