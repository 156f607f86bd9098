"""examples add, count, list and remove. They call a running service."""

from typing import Annotated

import typer
from typer import Argument, Option

from demur.errors import InvalidInput
from demur.outputs import utf8_stdout
from demur.remote import DEFAULT_URL, ServiceKey, ServiceUrl, connect
from demur_training.messages import printable, say, warn
from demur_training.options import Data, DateOrder, Decimal, Encoding, Label, Missing, Sheet

app = typer.Typer(help="Store labelled rows for a model in a running service.", no_args_is_help=True)

Name = Annotated[str, Argument(metavar="NAME", help="The model's name in the service.")]


@app.command()
def add(
    name: Name,
    data: Data,
    label: Label = None,
    known_answers: Annotated[
        bool, Option("--known-answers", help="Also mix them into reviewers' claims, to measure their error rates.")
    ] = False,
    context: Annotated[
        list[str] | None, Option(metavar="COL", help="A field of the context that reviewers read. May be repeated.")
    ] = None,
    context_json: Annotated[
        str | None, Option(metavar="COL", help="The column that holds the whole context: JSON, or plain text.")
    ] = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    date_order: DateOrder = None,
    missing: Missing = None,
    sheet: Sheet = None,
    url: ServiceUrl = DEFAULT_URL,
    key: ServiceKey = None,
) -> None:
    """Store a table's labelled rows. Adding the same rows again changes nothing."""
    from demur_training.examples.rows import read_examples
    from demur_training.tables.table import ReadOptions

    if context and context_json:
        raise InvalidInput("give either this or --context", "--context-json")
    reading = ReadOptions(encoding, decimal, date_order, missing or (), sheet)
    with connect(url, key) as client:
        rows = read_examples(client.model(name), data, label, context or (), context_json, reading)
        try:
            done = client.add_examples(name, rows, rows.labels, context=rows.contexts, known_answers=known_answers)
        except InvalidInput as error:
            raise rows.located(error) from None
        counts = client.count_examples(name)
    for warning in done.warnings:
        warn(warning)
    if repeats := len(rows) - done.added - done.updated - done.unchanged:
        say(f"{repeats:,} rows repeat an earlier row, and are counted as its copies")
    if done.replaced:
        say(f"{done.replaced:,} earlier known answers had another label for the same case, and were replaced")
    print(f"{done.added:,} added, {done.updated:,} updated, {done.unchanged:,} already stored")
    say(f"{name} now has {counts.examples:,} examples, of which {counts.known_answers:,} are known answers")


@app.command()
def count(name: Name, url: ServiceUrl = DEFAULT_URL, key: ServiceKey = None) -> None:
    """Print how many examples the model has, in all and of each class."""
    with connect(url, key) as client:
        counts = client.count_examples(name)
    lines = [f"{counts.examples:,} examples, of which {counts.known_answers:,} are known answers"]
    lines += [f"{examples:>10,}  {printable(label)}" for label, examples in counts.classes.items()]
    print("\n".join(lines), file=utf8_stdout(), flush=True)


@app.command("list")
def list_examples(
    name: Name,
    known_answers: Annotated[bool, Option("--known-answers", help="Only the known answers.")] = False,
    url: ServiceUrl = DEFAULT_URL,
    key: ServiceKey = None,
) -> None:
    """Print each example as a line of JSON."""
    out = utf8_stdout()
    with connect(url, key) as client:
        for example in client.examples(name, known_answer=known_answers or None):
            print(example.model_dump_json(), file=out, flush=True)


@app.command()
def remove(
    name: Name,
    ids: Annotated[list[str] | None, Argument(metavar="[ID]...", help="From `demur examples list`.")] = None,
    known_answers: Annotated[bool, Option("--known-answers", help="Remove every known answer.")] = False,
    everything: Annotated[bool, Option("--all", help="Remove every example, the known answers too.")] = False,
    url: ServiceUrl = DEFAULT_URL,
    key: ServiceKey = None,
) -> None:
    """Remove some examples, or all of them."""
    if bool(ids) + known_answers + everything != 1:
        raise InvalidInput("say what to remove: give ids, or --known-answers, or --all")
    with connect(url, key) as client:
        removed = sum(client.remove_example(name, each) for each in dict.fromkeys(ids or ()))
        if known_answers or everything:
            removed += client.remove_examples(name, known_answer=True)
        if everything:
            removed += client.remove_examples(name, known_answer=False)
    print(f"{removed:,} removed")
