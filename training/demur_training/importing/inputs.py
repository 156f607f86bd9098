"""Matches a file's columns to the inputs of an imported graph."""

import re
from collections.abc import Sequence

from demur.bundle.manifest import GraphInput, GraphSpec
from demur.bundle.values import tidy
from demur.errors import InvalidInput, show, show_all
from demur_training.importing.graphs import ImportedGraph, ImportedInput, size_of
from demur_training.messages import say, warn
from demur_training.tables.table import Table, no_column


def with_input_names(
    imported: ImportedGraph, table: Table, columns: list[str], kept: Sequence[str]
) -> tuple[Table, list[str]]:
    """Gives a column such as "INCOME" the name of its input, "income", unless it is among the names to be `kept`.

    A column keeps its name if the converter only replaced special characters, as in "home-town" and home_town.
    """
    renamed = {}
    for name in _single_inputs(imported):
        column = _column_for(name, columns)
        if column and column not in kept and name not in table.cells and _underscored(column) != _underscored(name):
            renamed[column] = name
    return table.renamed(renamed), [renamed.get(column, column) for column in columns]


def _widths(imported: ImportedGraph) -> dict[str, int | None]:
    return {i.name: size_of(i.shape[imported.is_batched :]) for i in imported.inputs}


def _single_inputs(imported: ImportedGraph) -> list[str]:
    """The inputs that take one value."""
    widths = _widths(imported)
    return [name for name, width in widths.items() if width == 1 or (width is None and len(widths) > 1)]


def match_inputs(imported: ImportedGraph, table: Table, columns: list[str]) -> tuple[GraphInput, ...]:
    """An input of one value takes the column of its name. The other inputs take the other columns, in order."""
    batched, widths = imported.is_batched, _widths(imported)
    taken = {name: [column] for name in _single_inputs(imported) if (column := _column_for(name, columns))}
    rest = [column for column in columns if [column] not in taken.values()]
    unnamed = [name for name in widths if name not in taken]
    if taken and (absent := [name for name in unnamed if widths[name] == 1]):
        raise no_column(table.path, absent, "an input of the graph", list(table.cells))

    if unnamed:
        sizes = [widths[name] or (len(rest) if len(unnamed) == 1 else 1) for name in unnamed]
        if not rest or sum(sizes) != len(rest):
            cause = f"the graph takes {sum(sizes) or 'some'} features as {show_all(unnamed)}, but there are {len(rest)}"
            raise table.source.problem(f"{cause} besides the label ({show_all(rest)}); leave columns out with --ignore")
        for name, size in zip(unnamed, sizes, strict=True):
            taken[name], rest = rest[:size], rest[size:]
            ordered = ", in this order" if size > 1 else ""
            say(f"The graph's input {show(name)} gets {show_all(taken[name])}{ordered}")
    elif rest:
        say(f"The graph has no input for {show_all(rest)}; left out")
    return tuple(
        GraphInput(name=i.name, dtype=i.dtype, features=tuple(taken[i.name]), shape=_shape(i, taken[i.name], batched))
        for i in imported.inputs
    )


def warn_of_new_wiring(spec: GraphSpec, earlier: GraphSpec | None) -> None:
    """An input of several values has no names, so nothing but the file says in which order the graph wants them."""
    orders = {frozenset(i.features): i.features for i in earlier.inputs} if earlier and not earlier.encoded else {}
    for graph_input in spec.inputs:
        if (before := orders.get(frozenset(graph_input.features), graph_input.features)) != graph_input.features:
            warn(
                f"the served version's graph gets {show_all(before)}, and this one gets the file's order. Unless it "
                "was trained on that order, reorder the file's columns and import it again"
            )


def _column_for(name: str, columns: Sequence[str]) -> str | None:
    alike = [column for column in columns if _underscored(column).casefold() == _underscored(name).casefold()]
    return name if name in columns else alike[0] if len(alike) == 1 else None


def _underscored(name: str) -> str:
    """Converters replace special characters in names, so that "native-country" becomes native_country."""
    return re.sub(r"[\W_]+", "_", tidy(name)).strip("_")


def _shape(graph_input: ImportedInput, columns: Sequence[str], batched: bool) -> tuple[int, ...] | None:
    sizes = graph_input.shape[batched:]
    if batched and len(sizes) == 1:
        return None
    if sizes.count(None) > 1:
        cause = "leaves its shape open, so columns cannot fill it; export it with fixed sizes but for the first"
        raise InvalidInput(f"the graph's input {show(graph_input.name)} {cause}")
    open_size = len(columns) // (size_of(tuple(filter(None, sizes))) or 1)
    shape = tuple(size or open_size for size in sizes)
    return (-1, *shape) if batched else shape
