"""The `demur` command. Commands import what they need when they run, so that `--help` is quick."""

import sys
from importlib.metadata import entry_points, version
from typing import Annotated

import typer

from demur.cli import create, database, keys, learn, models, people, recorded, serve, versions
from demur.errors import DemurError
from demur.extras import missing_extra


def _print_version(asked: bool) -> None:
    if asked:
        print(version("demur"))
        raise typer.Exit


def _root(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print it.")] = False,
) -> None:
    """Serve classifiers that know when to hand a case to a person."""


def build() -> typer.Typer:
    app = typer.Typer(
        callback=_root,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for entry in entry_points(group="demur.commands"):
        app.add_typer(entry.load())
    for commands in (create, models, versions, serve, learn, recorded, database):
        app.add_typer(commands.app)
    app.add_typer(keys.app, name="keys")
    app.add_typer(people.app, name="people")
    return app


def main(arguments: list[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        build()(arguments, prog_name="demur")
    except DemurError as error:
        _fail(str(error))
    except ModuleNotFoundError as error:
        trains = arguments[:1] == ["train"] or "--pretrained" in arguments
        if not (cause := missing_extra(error, "train" if trains else None)):
            raise
        _fail(cause)


def _fail(message: str) -> None:
    print(f"error: {message}", file=sys.stderr)
    sys.exit(2)
