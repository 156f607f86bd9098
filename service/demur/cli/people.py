"""people list, sign-out and forget."""

import sys
from contextlib import closing
from datetime import UTC, datetime
from typing import Annotated

import typer

from demur.cli.options import DatabaseUrl
from demur.options import DEFAULT_DATABASE

app = typer.Typer(help="Manage the people who have used single sign-on.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(metavar="NAME", help="As `demur people list` shows it.")]


@app.command("list")
def list_(database: DatabaseUrl = DEFAULT_DATABASE) -> None:
    """Print each person's name, email, id at the provider, last sign-in and sessions, separated by tabs."""
    from demur.auth.sign_on import people
    from demur.db import open_database

    with closing(open_database(database, create=False)) as opened:
        stored = opened.read(people.every)
    for each in stored:
        last = f"signed in {datetime.fromtimestamp(each.signed_in_at, UTC):%Y-%m-%d %H:%M}"
        print(each.name, each.email or "no email", each.subject, last, f"sessions: {each.sessions}", sep="\t")
    if not stored:
        print("Nobody has used single sign-on.", file=sys.stderr)


@app.command("sign-out")
def sign_out(name: Name, database: DatabaseUrl = DEFAULT_DATABASE) -> None:
    """End a person's sessions at once. Only the provider can stop them from signing in again."""
    from demur.auth.sign_on import people
    from demur.db import open_database

    with closing(open_database(database, create=False)) as opened:
        ended = opened.write(people.sign_out, name)
    print(f"signed {name} out; sessions ended: {ended}")


@app.command()
def forget(name: Name, database: DatabaseUrl = DEFAULT_DATABASE) -> None:
    """Sign a person out, and erase their email and their id at the provider. Their verdicts keep the name."""
    from demur.auth.sign_on import people
    from demur.db import open_database

    with closing(open_database(database, create=False)) as opened:
        opened.write(people.forget, name)
    print(f"forgot {name}")
