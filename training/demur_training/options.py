"""The arguments and options of every command that reads a table."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

Data = Annotated[
    Path,
    Argument(
        metavar="DATA",
        help="A table: CSV or TSV (gzipped too), Parquet, xlsx or JSON Lines. Or images, in a subfolder per class.",
    ),
]
Label = Annotated[str | None, Option(metavar="COL", help="The column that holds the true class. A folder needs none.")]
Encoding = Annotated[str | None, Option(help="The file's encoding, if it is not Unicode or Windows-1252.")]
Decimal = Annotated[Literal[".", ","] | None, Option(help="The decimal mark, if the file leaves it in doubt.")]
DateOrder = Annotated[Literal["dmy", "mdy"] | None, Option(help="Whether 01/02/2025 has the day or the month first.")]
Missing = Annotated[
    list[str] | None, Option(metavar="TEXT", help="A further mark for a missing value, such as -999. May be repeated.")
]
Sheet = Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook, if several could be the table.")]


ModelPath = Annotated[Path, Argument(metavar="MODEL", help="models/NAME for its served version, or models/NAME/2.")]


PolicyText = Annotated[
    str | None, Option(metavar="JSON", help="""For example '{"cost": 0.1}'. Default: the model's own.""")
]
