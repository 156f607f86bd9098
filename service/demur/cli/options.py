"""Options that several commands take."""

from typing import Annotated

from typer import Option

DatabaseUrl = Annotated[
    str,
    Option(envvar="DEMUR_DATABASE", metavar="URL", help="sqlite:///FILE, sqlite:////ABSOLUTE/FILE or postgresql://…"),
]
Port = Annotated[int, Option(envvar="DEMUR_PORT", min=1, max=65535, metavar="N", help="The port to listen on.")]
DatabaseConnections = Annotated[
    int, Option(envvar="DEMUR_DATABASE_CONNECTIONS", min=4, max=256, metavar="N", help="To PostgreSQL, per worker.")
]
CacheDir = Annotated[
    str | None,
    Option(envvar="DEMUR_CACHE_DIR", metavar="FOLDER", help="For pushed and learnt versions. Default: temporary."),
]
