"""Which columns of a table are the inputs and which the targets."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from nngraph.data.levels import fed, levels, nodes_of
from nngraph.errors import Error, counted, suggest
from nngraph.graph.model import Graph
from nngraph.spec.data import FileData
from nngraph.tables.cells import fold, is_date
from nngraph.tables.table import Table, log

_ROW_NAMES = re.compile(
    r"(row|sample|case|record)?(id|index|idx)|(row|sample)(no|nr|number)|row|#|unnamed:0|date(time)?|timestamp"
)
_COUNTERS = re.compile(r"n|no|nr|num|number|i|sample|obs")
_CLOCKS = re.compile(r"t|time|tick|step")
_RANGE = re.compile(r"(-?\d+)?:(-?\d+)?")


class Needs(NamedTuple):
    """The numbers of columns that a table may have."""

    inputs: int
    targets: tuple[int, ...]
    """Each number of targets that would do, the likeliest first; 0 if there may be none."""


class Choice(NamedTuple):
    """Positions of columns."""

    inputs: list[int]
    targets: list[int]
    sequence: int | None
    stated: bool
    """Whether it took more than the default order to choose them."""


def choose(graph: Graph, table: Table, needs: Needs, data: FileData | None = None) -> Choice:
    """The columns that `data` states; else those whose names the network knows; else by their order."""
    inputs, targets = _known(graph, table, needs)
    sequence = _sequence(graph, table, data)
    if data and data.targets is not None:
        targets = select(table, data.targets)
        inputs = inputs if inputs and not set(inputs) & set(targets) else None
    if data and data.inputs is not None:
        inputs = select(table, data.inputs)
    if inputs is not None and len(inputs) != needs.inputs:
        raise Error(
            f"{len(inputs)} input columns are chosen, but the network takes {needs.inputs}. "
            "Change `inputs`, or the size of the input node.",
            place=table.source,
        )
    stated = inputs is not None or targets is not None
    if inputs is None or targets is None:
        used = {*(inputs or ()), *(targets or ()), sequence}
        rest = [at for at in range(len(table.columns)) if at not in used]
        missing = Needs(needs.inputs if inputs is None else 0, needs.targets if targets is None else (0,))
        first, then = _in_order(graph, table, rest, missing)
        inputs, targets = first if inputs is None else inputs, then if targets is None else targets
    return Choice(
        inputs, targets, sequence, stated or (bool(targets) and _may_count(table, 0) and 0 in inputs)
    )


def select(table: Table, columns: Iterable[str | int]) -> list[int]:
    """The positions of columns given by name, by position or as ranges."""
    positions: list[int] = []
    for column in columns:
        if isinstance(column, str) and table.named(column) is None and _RANGE.fullmatch(column):
            positions += span(column, len(table.columns))
        else:
            positions.append(table.find(column))
    return positions


def span(text: str, size: int) -> range:
    """The positions of a range such as ``0:4``, read as a Python slice."""
    if not (ends := _RANGE.fullmatch(text)):
        raise Error(f"{text!r} is neither a position nor a range such as 0:4.")
    start, stop = (None if end is None else int(end) for end in ends.groups())
    return range(size)[start:stop]


def _sequence(graph: Graph, table: Table, data: FileData | None) -> int | None:
    if data and data.sequence is not None:
        return table.find(data.sequence)
    known = graph.spec.trained and graph.spec.trained.sequence
    found = _recall(table, [known], len(fed(graph))) if known else None
    return found[0] if found else None


def _known(graph: Graph, table: Table, needs: Needs) -> tuple[list[int] | None, list[int] | None]:
    """The columns that training saw, or that are named after the input neurons."""
    trained = graph.spec.trained
    if trained and trained.inputs and needs.inputs:
        inputs = _recall(table, trained.inputs, needs.inputs)
        if inputs is None and table.names:
            _refuse_near_miss(table, trained.inputs)
        by_position = inputs is not None and not table.names
        return inputs, _recall(
            table, trained.targets or [], needs.inputs
        ) if by_position or table.names else None
    # A lone input named x says too little: in a table headed t, x it is t.
    by_neuron = table.names and needs.inputs > 1
    return (_recall(table, list(_input_names(graph)), needs.inputs) if by_neuron else None), None


def _input_names(graph: Graph) -> Iterator[str]:
    neurons = fed(graph)
    names = {}
    for node, positions in nodes_of(graph, neurons):
        for at, index in zip(positions.tolist(), (neurons[positions] - node.start).tolist(), strict=True):
            names[at] = node.labels[index] if node.labels else node.name + f".{index}" * (node.size > 1)
    return (names[at] for at in range(len(neurons)))


def _recall(table: Table, names: Sequence[str], inputs: int) -> list[int] | None:
    """Where all these columns are. Those of a table without a header are remembered as positions."""
    if table.names:
        found = [at for name in names if (at := table.named(name)) is not None]
    elif len(table.columns) > inputs:
        found = [int(name) for name in names if name.isdecimal() and int(name) < len(table.columns)]
    else:
        return None
    return found if names and len(found) == len(names) else None


def _refuse_near_miss(table: Table, names: list[str]) -> None:
    absent = [name for name in names if table.named(name) is None]
    if len(absent) < len(names):
        others = [name for name in table.names or [] if name not in names]
        remedy = suggest(absent[0], others)
        raise Error(
            f"there is no column {absent[0]!r}, which the network was trained on. "
            + (remedy if remedy.startswith("Did") else "Add it, or rename the column that holds it."),
            place=table.source,
        )


def _in_order(graph: Graph, table: Table, columns: list[int], needs: Needs) -> tuple[list[int], list[int]]:
    """The inputs and then the targets, less the columns that only name, number or remark on the rows."""
    widths = [needs.inputs + targets for targets in needs.targets]
    if not needs.inputs and needs.targets[0] == 0:
        return [], []
    kept = [at for at in columns if not _names_rows(table, at)]
    if kept and _may_count(table, kept[0]) and len(kept) - 1 in widths and len(kept) in widths:
        raise Error(
            f"{table.title(kept[0])} counts up, so it may be a row number or the first input. "
            "Head it `id`, remove it, or state the `inputs`.",
            place=table.source,
        )
    for at in _dispensable(table, kept) if len(kept) not in widths else ():
        if len(kept) not in widths and len(kept) > min(widths):
            kept.remove(at)
            log.warning(f"{table.source}: {table.title(at)} is passed over")
    if len(kept) not in widths:
        if not needs.inputs and 0 in needs.targets:
            return [], []
        raise _wrong_width(table, columns, kept, needs)
    text = [at for at in kept if table.columns[at].is_text]
    if len(text) == 1 and len(kept) == needs.inputs + 1:
        if needs.targets[0] and len(graph.inputs) and text[0] != kept[-1]:
            _confirm_class(graph, table, text[0], kept[-1])
        return [at for at in kept if at != text[0]], text
    return kept[: needs.inputs], kept[needs.inputs :]


def _confirm_class(graph: Graph, table: Table, text: int, last: int) -> None:
    """Text among the inputs is the class only if the last column does not look like the target."""
    size = len(graph.outputs)
    measures = size == 1 and not levels(graph, graph.outputs)[2][0]
    if measures or len(np.unique(table.columns[last].numbers)) <= max(size, 2):
        raise Error(
            f"the target may be {table.title(last)}, which is last, or {table.title(text)}, which is text. "
            "Say which with `targets`. An input must be numbers: write categories as columns of 0 and 1.",
            place=table.source,
        )
    log.warning(f"{table.source}: {table.title(text)} is text, so it is read as the target")


def _names_rows(table: Table, at: int) -> bool:
    if is_date(table.columns[at].text(0)) and table.columns[at].words[0]:
        return True
    if not table.names or len(table.columns) == 1:
        return False
    name = fold(table.names[at])
    counter = at == 0 and _COUNTERS.fullmatch(name) and len(table.columns) > 2 and table.counts_rows(at)
    return bool(_ROW_NAMES.fullmatch(name) or counter or (at == 0 and not name))


def _may_count(table: Table, at: int) -> bool:
    """Whether a column counts the rows and has no name to say that it is something else."""
    unnamed = not table.names or _CLOCKS.fullmatch(fold(table.names[at]))
    return bool(table.lines and unnamed) and len(table) > 4 and table.counts_rows(at)


def _dispensable(table: Table, columns: list[int]) -> list[int]:
    """A first column that counts, then the columns of text, those least like classes first."""

    def likeness(at: int) -> float:
        kinds = len(table.columns[at].coded[0])
        return 0 if kinds == 1 else len(table) / kinds

    counter = [at for at in columns[:1] if len(table) > 2 and table.counts_rows(at)]
    return counter + sorted((at for at in columns if table.columns[at].is_text), key=likeness)


def _wrong_width(table: Table, columns: list[int], kept: list[int], needs: Needs) -> Error:
    if not needs.inputs and not kept:
        return Error("there is no column of targets beside the inputs. Add one.", place=table.source)
    beside = ", ".join(table.title(at) for at in columns if at not in kept)
    counts = " or ".join(map(str, needs.targets))
    wanted = [f"{needs.inputs} for the inputs"] if needs.inputs else []
    wanted += [f"{counts} for the targets"] if needs.targets[0] else []
    return Error(
        f"this has {counted(len(kept), 'column')}{beside and f' beside {beside}'}, but the network "
        f"takes {' and '.join(wanted)}. Change a node's size, or choose columns with `inputs` and `targets`.",
        place=table.source,
    )
