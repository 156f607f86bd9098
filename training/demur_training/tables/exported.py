"""A file from `demur export-labels`: the features, then `label`, `label_source`, `weight`, and maybe `context`
and `reference`.

Where a feature has one of those names, the added column has underscores in front.
"""

from collections.abc import Sequence

import polars as pl

from demur.bundle.cells import from_cell
from demur.bundle.values import tidy


def added_columns(header: Sequence[str]) -> dict[str, str]:
    """Each added column's name in this file, by its usual name. Empty for any other table."""
    places = {name.lstrip("_"): i for i, name in sorted(enumerate(header), key=lambda pair: len(pair[1]))}
    if "label_source" not in places or "weight" not in places:
        return {}
    added: dict[str, str] = {
        name: header[places[name]] for name in ("label", "label_source", "weight") if name in places
    }
    # These are optional, so one among the features is a feature.
    optional = [name for name in ("context", "reference") if places.get(name, -1) > places["label_source"]]
    return added | {name: header[places[name]] for name in optional}


def unguarded(cells: pl.Series) -> pl.Series:
    """Removes the apostrophes that keep a spreadsheet from running text as a formula."""
    guarded = cells.filter(cells.str.starts_with("'")).unique().to_list()
    return cells.replace(guarded, [tidy(from_cell(cell)) for cell in guarded]) if guarded else cells
