"""Wiring files: a list of connections, or a square matrix."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from nngraph.arrays import Bools, Floats, Ints
from nngraph.errors import Error, suggest
from nngraph.files import PathLike
from nngraph.tables.cells import fold, label
from nngraph.tables.read import GRAPH_FILES, read_table, suffix
from nngraph.tables.table import Column, Table, log

_THING = r"(neuron|node|cell|unit|vertex|synaptic|syn|root|pt|body|name|id|[_ -])"
_USUAL = {
    "from": re.compile(
        rf"{_THING}*(from|source|src|pre|sender|sending|origin|start|parent){_THING}*|{_THING}+[1a]"
    ),
    "to": re.compile(
        rf"{_THING}*(to|target|tgt|dst|dest|destination|post|receiver|receiving|end|child){_THING}*|{_THING}+[2b]"
    ),
    "weight": re.compile(
        r"(edge|syn|n|num|numberof)?(weights?|w|value|strength|count|synapses|connections|nbr)"
    ),
}
_NOT_WEIGHTS = re.compile(r"delay|symmetric|(edge|row)?(id|index|key)|label|year|date|time(stamp|set)?")


class Wiring(NamedTuple):
    """Connections between named neurons."""

    names: list[str]
    """Every name in the file, as they first appear; for a matrix without names, its positions from 0."""
    source: Ints
    target: Ints
    weight: Floats | None
    delays: int = 0
    """How many different delays the file gives them."""


def read_wiring(
    path: PathLike,
    source: str | int | None = None,
    target: str | int | None = None,
    weight: str | int | None = None,
    where: Mapping[Any, Any] | None = None,
) -> Wiring:
    """The connections in an edge list or a matrix. Columns are given by name or position, or else found."""
    if suffix(path) == ".mtx":
        if where or {source, target, weight} != {None}:
            raise Error("a matrix has no columns to choose. Give only `file`.", place=str(path))
        return _from_market(Path(path))
    if suffix(path) in GRAPH_FILES:
        if {source, target} != {None}:
            raise Error("a graph file has no columns. Remove `from` and `to`.", place=str(path))
        return _from_graph(Path(path), weight, where or {})
    wiring, fields = read_connections(path, source, target, weight, where)
    if "symmetric" in fields:
        tails, heads, weights = wiring.source, wiring.target, wiring.weight
        back = fields["symmetric"] & (tails != heads)
        both = None if weights is None else np.r_[weights, weights[back]]
        wiring = Wiring(wiring.names, np.r_[tails, heads[back]], np.r_[heads, tails[back]], both)
    return wiring._replace(delays=len(np.unique(fields.get("delay", []))))


def read_connections(
    path: PathLike,
    source: str | int | None = None,
    target: str | int | None = None,
    weight: str | int | None = None,
    where: Mapping[Any, Any] | None = None,
) -> tuple[Wiring, dict[str, np.ndarray]]:
    """A table's connections as they are written, with their `delay` and `symmetric` if it has those."""
    given = {"from": source, "to": target, "weight": weight}
    asked = {fold(name) for name in (source, target, weight, *(where or ())) if isinstance(name, str)}
    table = read_table(path, is_header=lambda row: _is_header(row, asked))
    if not where and set(given.values()) == {None} and (matrix := _matrix(table)):
        return matrix, {}
    sources, targets, weights = _columns(table, given, where or {})
    names, ends = _neurons(table, sources, targets)
    kept, values = _matching(table, where or {}), None
    if weights is not None:
        if (bad := kept & ~np.isfinite(table.columns[weights].numbers)).any():
            raise table.bad_cell(int(bad.argmax()), weights)
        values = table.columns[weights].numbers[kept]
    elif not table.names and len(table) > 1 and table.columns[sources].is_text and ends[1:].min() > 1:
        raise Error(
            "no other row has these two names, so this may be a header or a connection. "
            "Write `from` and `to` in its place if it is a header, and above it if not.",
            place=table.place(0),
        )
    fields = {name: column[kept] for name, column in _fields(table).items()}
    return Wiring(names, ends[kept, 0], ends[kept, 1], values), fields


def _fields(table: Table) -> dict[str, np.ndarray]:
    """The columns `delay` and `symmetric`. Gephi writes the second as the `Type` Undirected."""
    fields = {}
    if (at := table.named("type")) is not None:
        kinds, codes = table.columns[at].coded
        if any(undirected := [fold(kind) == "undirected" for kind in kinds]):
            fields["symmetric"] = np.array(undirected)[codes]
    for name, kind in ("delay", float), ("symmetric", bool):
        if (at := table.named(name)) is not None:
            fields[name] = table.matrix([at])[:, 0].astype(kind)
    return fields


def _from_market(path: Path) -> Wiring:
    from nngraph.tables.market import read_market

    matrix, names, _ = read_market(path)
    return Wiring(names, matrix.row, matrix.col, matrix.data)


def _from_graph(path: Path, weight: str | int | None, where: Mapping[Any, Any]) -> Wiring:
    """The edges of a graph file, whose attributes are its columns. An undirected one runs both ways."""
    from nngraph.tables.graphs import edge_weights, read_graph, weight_attribute

    G = read_graph(path)
    key, rows = weight_attribute(G, path, weight), list(iter(G.edges(data=True)))
    if where and rows:
        keys = list(dict.fromkeys(key for *_, fields in rows for key in fields))
        columns = [Column([fields.get(key) for *_, fields in rows]) for key in keys]
        rows = list(compress(rows, _matching(Table(str(path), columns, keys), where)))
    if not G.is_directed():
        rows += [(head, tail, fields) for tail, head, fields in rows if tail != head]
    places = {name: at for at, name in enumerate(G)}
    sources, targets = (np.array([places[row[end]] for row in rows], np.int64) for end in (0, 1))
    weights = np.array(edge_weights(rows, key, path)) if key else None
    return Wiring(list(places), sources, targets, weights, len({str(row[2].get("delay")) for row in rows}))


def _is_header(row: list[str], asked: set[str]) -> bool:
    names = [fold(cell) for cell in row[:50]]
    usual = all(any(map(_USUAL[end].fullmatch, names)) for end in ("from", "to"))
    return (
        (usual and not any(name[:1].isdigit() for name in names))
        or bool(asked.intersection(names))
        or names in (["u", "v"], ["i", "j"])
    )


def _matrix(table: Table) -> Wiring | None:
    """The wiring of a square matrix, whose row is the source; None if the table is a list."""
    size, width, first = len(table), len(table.columns), table.columns[0]
    if table.counts or _is_header(table.names or [], set()) or width < max(size, 2):
        return None
    rows = [first.text(row) for row in range(size)]
    if not table.names and width == size > 2 and not np.isfinite(first.numbers[0]) and not first.is_text:
        top = [column.text(0) for column in table.columns]
        if set(top[1:]) == set(rows[1:]):  # A header of numbers, which name the neurons.
            return _matrix(replace(table.rows(slice(1, None)), names=top))
    if table.names and width > size and all(table.named(name) for name in rows):
        return _links(table, rows, [table.find(name) for name in rows])
    if any(column.is_text for column in table.columns[1:]):
        return None
    if width == size + 1 and first.is_text:
        return _links(table, rows, [table.find(name) for name in rows] if table.names else range(1, width))
    if width == size and not first.is_text:
        _refuse_if_also_list(table)
        return _links(table, table.names or list(map(str, range(size))), range(size))
    return None


def _links(table: Table, names: list[str], columns: Sequence[int]) -> Wiring:
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise Error(f"two rows of the matrix are named {twice[0]!r}. Rename one.", place=table.source)
    for at in sorted(set(range(1, len(table.columns))) - set(columns)):
        if not table.columns[at].is_text:
            raise Error(f"the matrix has no row for {table.title(at)}. Make it square.", place=table.source)
    values = np.nan_to_num(table.matrix(columns, gaps=True))
    sources, targets = np.nonzero(values)
    return Wiring(names, sources, targets, values[sources, targets])


def _refuse_if_also_list(table: Table) -> None:
    """Two bare rows of two whole numbers, or three of three, may be a list as well."""
    if table.names or len(table) > 3:
        return
    ends = table.matrix([0, 1], gaps=True)
    joins = (
        ((ends >= 0) & (ends == ends.round())).all() and (ends[:, 0] != ends[:, 1]).all() and ends.max() > 1
    )
    if joins and any(column.numbers[at] for at, column in enumerate(table.columns)):
        raise Error(
            "this reads both as a matrix and as a list of connections. "
            "Give a list the header from,to,weight, or a matrix the names of its neurons.",
            place=table.source,
        )


def _columns(table: Table, given: dict[str, Any], where: Mapping[Any, Any]) -> tuple[int, int, int | None]:
    """The columns of sources, targets and weights: as given, else by their usual names, else in order."""
    found = {role: table.find(column) for role, column in given.items() if column is not None}
    for role, usual in _USUAL.items():
        named = [at for at, name in enumerate(table.names or []) if usual.fullmatch(fold(name))]
        if free := [at for at in named if at not in found.values()]:
            found.setdefault(role, free[0])
    taken = {*found.values(), *map(table.find, where)}
    spare = [at for at in range(len(table.columns)) if at not in taken]
    if len(table.columns) > 2:
        spare = [at for at in spare if at or not _numbers_rows(table, "from" in found)]
    for end, other in ("from", "to"), ("to", "from"):
        if end not in found:
            if not spare or (other in found and not _partners(table, spare[0], found[other])):
                remedy = "A wiring file has the columns from, to and weight, or is a square matrix."
                raise Error(f"there is no column for `{end}`. {remedy}", place=table.source)
            found[end] = spare.pop(0)
    return found["from"], found["to"], found["weight"] if "weight" in found else _weights(table, spare)


def _weights(table: Table, spare: list[int]) -> int | None:
    """The one column of numbers that is left, if there is one."""
    if any(table.columns[at].text(0).startswith("{'") for at in spare):
        remedy = "Write the file with NetworkX's write_weighted_edgelist."
        raise Error(f"the rows end in attributes in braces, which are not read. {remedy}", place=table.source)
    if table.names:
        spare = [at for at in spare if not _NOT_WEIGHTS.fullmatch(fold(table.names[at]))]
        spare = [at for at in spare if table.columns[at].text(0) or table.columns[at].coded[0] != [""]]
    numeric = [at for at in spare if not table.columns[at].is_text]
    if len(numeric) > 1:
        raise Error(
            f"the weights may be in {' or '.join(map(table.title, numeric[:3]))}. Say which with `weight`. "
            f"If this is a matrix, make it square: it has {len(table)} rows of {len(table.columns)} cells.",
            place=table.source,
        )
    if numeric and table.names:
        log.warning(f"{table.source}: {table.title(numeric[0])} is read as the weights")
    return numeric[0] if numeric else None


def _partners(table: Table, one: int, other: int) -> bool:
    """Whether two columns can be the two ends: side by side, and not names against measurements."""
    ends = table.columns[one], table.columns[other]
    measures = any(end.is_text for end in ends) and any(
        (end.numbers > np.floor(end.numbers)).any() for end in ends
    )
    return abs(one - other) == 1 and not measures


def _numbers_rows(table: Table, ends_known: bool) -> bool:
    """Whether the first column only counts the rows."""
    if not table.counts_rows(0):
        return False
    unnamed = bool(table.names and not table.names[0])
    return ends_known or unnamed or (table.columns[1].is_text and table.columns[2].is_text)


def _neurons(table: Table, sources: int, targets: int) -> tuple[list[str], Ints]:
    """The names as they first appear, and each row's two ends among them."""
    index: dict[str, int] = {}
    ends = np.empty((len(table), 2), np.int64)
    for side, at in enumerate((sources, targets)):
        names, codes = table.labels(at)
        ends[:, side] = np.array([index.setdefault(name, len(index)) for name in names])[codes]
    names = list(index)
    ends[:] = _respelled(table, names, np.bincount(ends.ravel()))[ends]
    first = np.full(len(names), ends.size)
    np.minimum.at(first, ends.ravel(), np.arange(ends.size))
    order = [names[at] for at in np.argsort(first)[: (first < ends.size).sum()]]
    order = _counted(table, order)
    places = {name: at for at, name in enumerate(order)}
    return order, np.array([places.get(name, -1) for name in names])[ends]


def _respelled(table: Table, names: list[str], uses: Ints) -> Ints:
    """For each name, the commonest of its spellings. Short ones, such as x and X, may well be two neurons."""
    usual: dict[str, int] = {}
    same = np.arange(len(names))
    for at in np.argsort(-uses, kind="stable").tolist():
        if len(names[at]) > 2 and not names[at].isdigit():
            same[at] = usual.setdefault(fold(names[at]), at)
            if same[at] != at:
                log.warning(f"{table.source}: {names[at]!r} is read as {names[same[at]]!r}")
    return same


def _counted(table: Table, names: list[str]) -> list[str]:
    """A first line that counts the nodes declares them all, in order, unconnected ones included."""
    if len(table.counts) != 2 or table.counts[0] > 100 * len(table):
        return names
    start = int("0" not in names)
    declared = list(map(str, range(start, start + table.counts[0])))
    return declared if set(names) <= set(declared) else names


def _matching(table: Table, where: Mapping[Any, Any]) -> Bools:
    kept = np.ones(len(table), bool)
    for column, wanted in where.items():
        at = table.find(column)
        names, codes = table.labels(at, gaps=True)
        folded = np.array([fold(name) for name in names])
        values = [label(value) for value in (wanted if isinstance(wanted, list | tuple) else [wanted])]
        for value in values:
            if fold(value) not in folded:
                raise Error(
                    f"no row has {value!r} in {table.title(at)}. {suggest(value, names)}", place=table.source
                )
        kept &= np.isin(folded, [fold(value) for value in values])[codes]
    if not kept.any():
        raise Error("no row meets all the conditions of `where`. Remove one.", place=table.source)
    return kept
