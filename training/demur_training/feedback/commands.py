"""feedback. It calls a running service."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from demur.errors import InvalidInput
from demur.remote import DEFAULT_URL, ServiceKey, ServiceUrl, connect
from demur_training.options import Encoding, Sheet

app = typer.Typer()


@app.command()
def feedback(
    name: Annotated[str, Argument(metavar="NAME", help="The model's name in the service.")],
    data: Annotated[Path, Argument(metavar="DATA", help="A table: CSV or TSV, Parquet, xlsx or JSON Lines.")],
    label: Annotated[str, Option(metavar="COL", help="The column that holds the true class.")],
    reference: Annotated[str | None, Option(metavar="COL", help="The column that holds your references.")] = None,
    ids: Annotated[str | None, Option("--id", metavar="COL", help="Or the column that holds decision ids.")] = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    url: ServiceUrl = DEFAULT_URL,
    key: ServiceKey = None,
) -> None:
    """Report true labels that were learned later. Sending a table again counts nothing twice."""
    from demur_training.feedback.sending import send
    from demur_training.tables.reading import read_table
    from demur_training.tables.table import ReadOptions

    if not (column := reference or ids) or (reference and ids):
        raise InvalidInput("name the column that says which decisions are meant: give either --reference or --id")
    table = read_table(data, [column, label], ReadOptions(encoding=encoding, sheet=sheet))
    with connect(url, key) as client:
        send(client, name, table, column, label, by_id=bool(ids))
