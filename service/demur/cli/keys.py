"""keys create, list and revoke."""

import sys
from contextlib import closing
from datetime import UTC, datetime
from typing import Annotated

import typer

from demur.auth.roles import Role
from demur.auth.scopes import checked_queue
from demur.cli.options import DatabaseUrl
from demur.errors import show_all
from demur.options import DEFAULT_DATABASE

app = typer.Typer(help="Manage API keys. Once one exists, every request needs a key.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(metavar="NAME", help="Who holds the key. It appears in each decision's history.")]


@app.command()
def create(
    name: Name,
    role: Annotated[Role, typer.Option(help="What it may do.")],
    database: DatabaseUrl = DEFAULT_DATABASE,
    model: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A model that it may see. Repeat it for several. Default: every model."),
    ] = None,
    queue: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A queue that it may use. Repeat it for several. Default: every queue."),
    ] = None,
    machine: Annotated[
        bool, typer.Option("--machine", help="For a reviewer that is a program. It may answer before people do.")
    ] = False,
) -> None:
    """Print a new key. Only its hash is kept, so it cannot be shown again."""
    from demur.auth import keys
    from demur.bundle.folder import checked_name
    from demur.db import open_database
    from demur.registry.review_settings import all_settings

    models = [checked_name(each) for each in model or ()]
    queues = [checked_queue(each, "--queue") for each in queue or ()]
    with closing(open_database(database)) as opened:
        print(opened.write(keys.create, name, role.value, models, queues, machine))
        known = opened.read(all_settings)
    if not known:
        note = "this database has no model yet. The key works only for a service that uses it (see --database)"
        print(f"note: {note}", file=sys.stderr)
    elif missing := [each for each in models if each not in known]:
        print(f"note: there is no model {show_all(missing)} yet; the models are {show_all(known)}", file=sys.stderr)


@app.command("list")
def list_(database: DatabaseUrl = DEFAULT_DATABASE) -> None:
    """Print each key's name, role, dates, models and queues, separated by tabs."""
    from demur.auth import keys
    from demur.db import open_database

    def date(time: float) -> str:
        return f"{datetime.fromtimestamp(time, UTC):%Y-%m-%d %H:%M}"

    with closing(open_database(database, create=False)) as opened:
        stored = opened.read(keys.every)
    for key in (each for each in stored if each.name):  # A row without a name only keeps the service closed.
        state = "in use" if key.revoked_at is None else f"revoked {date(key.revoked_at)}"
        models = "all models" if key.models is None else f"only {', '.join(key.models)}"
        queues = "all queues" if key.queues is None else f"queues {', '.join(key.queues)}"
        role = f"{key.role} (machine)" if key.machine else key.role
        print(key.name, role, f"created {date(key.created_at)}", state, models, queues, sep="\t")
    if not stored:
        print("There are no keys, so the service is open.", file=sys.stderr)


@app.command()
def revoke(name: Name, database: DatabaseUrl = DEFAULT_DATABASE) -> None:
    """End a key. Running services refuse it within a second."""
    from demur.auth import keys
    from demur.db import open_database

    with closing(open_database(database, create=False)) as opened:
        opened.write(keys.revoke, name)
    print(f"revoked {name}")
