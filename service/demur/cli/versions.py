"""push and pull: moving versions to and from a running service."""

import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from demur.errors import InvalidInput
from demur.remote import DEFAULT_URL, ServiceKey, ServiceUrl, connect

app = typer.Typer()


@app.command()
def push(
    model: Annotated[Path, Argument(metavar="MODEL", help="models/NAME for its served version, or models/NAME/2.")],
    promote: Annotated[bool, Option("--promote", help="Serve it at once. A new model's first version is.")] = False,
    note: Annotated[str | None, Option(metavar="TEXT", help="What is new, for the list of versions.")] = None,
    url: ServiceUrl = DEFAULT_URL,
    key: ServiceKey = None,
) -> None:
    """Send a version to a running service, and print the number that it has there."""
    from demur.bundle import folder
    from demur.bundle.settings import read_settings

    if note and note.encode(errors="replace").decode() != note:
        raise InvalidInput("is not valid UTF-8", "--note")
    if model.is_file():
        raise InvalidInput(
            "expected a model's folder, or a version's; unpack an archive into models/NAME/1", str(model)
        )
    if not model.name:  # Such as ".", which may be a version's folder.
        model = model.resolve()
    parent = folder.model_folder(model)
    local = folder.served_version(parent, read_settings(parent)) if parent == model else int(model.name)
    name = folder.model_name(parent)
    if parent == model and (newest := folder.versions(parent)[-1]) != local:
        _say(f"note: sending {parent / str(local)}, which the folder serves; the newest is {parent / str(newest)}")
    with connect(url, key) as client:
        pushed = client.push(name, parent / str(local), promote=promote, note=note)
    for warning in pushed.warnings:
        _say(f"warning: {warning}")
    state = "and is served" if pushed.served else "and waits; to serve it, push again with --promote"
    _say(f"{parent / str(local)} is version {pushed.version} of {name}, {state}")
    print(pushed.version)


@app.command()
def pull(
    model: Annotated[str, Argument(metavar="NAME[/N]", help="NAME for its served version, or NAME/2.")],
    out: Annotated[Path, Option(metavar="models/NAME", help="The model's folder. The version keeps its number.")],
    url: ServiceUrl = DEFAULT_URL,
    key: ServiceKey = None,
) -> None:
    """Fetch a version from a running service into a model's folder."""
    from demur.bundle.folder import check_writable

    name, _, number = model.rstrip("/").partition("/")
    if not name or (number and not number.isdecimal()):
        raise InvalidInput("expected the model's name, or its name and a version, such as claims/2", model)
    check_writable(out)
    with connect(url, key) as client:
        print(client.pull(name, out, version=int(number) if number else None))


def _say(message: str) -> None:
    print(message, file=sys.stderr)
