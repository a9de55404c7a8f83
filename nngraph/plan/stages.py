"""Gives each neuron a row, and groups the rows into stages: equal depth and equal kind of neuron."""

from typing import Any, NamedTuple
from zlib import crc32

import numpy as np

from nngraph.activations import BINARY, ELEMENTWISE, WHOLE_NODE
from nngraph.arrays import Bools, Floats, Ints
from nngraph.engine import layout
from nngraph.graph.model import Graph, Node
from nngraph.plan.order import SMALL_BLOCK, Order, changes, subset
from nngraph.plan.tapes import Addresses
from nngraph.spec import Schedule

DENSE_SHARE = 0.25
"""Wiring with this share of all possible connections is faster as a matrix."""


class Kind(NamedTuple):
    """What the neurons of a stage have in common."""

    activation: int
    combine: int
    flags: int
    table: bytes | None
    schedule: tuple[Any, ...] | None
    owner: Node | None
    """The node, if it needs a stage to itself."""


def _kind(node: Node) -> Kind:
    spec = node.spec
    name = "tiles" if spec.tiles else spec.activation_name
    needs_z = ELEMENTWISE[name].needs_z if name in ELEMENTWISE else name in ("ramp", "table")
    flags = (
        layout.TAU * (spec.tau is not None)
        | layout.LEAK * _differs(spec.leak, 1)
        | layout.HOLD * (spec.tie == "hold")
        | layout.NEEDS_Z * needs_z
    )
    is_alone = name in (*WHOLE_NODE, "tiles") or (spec.combine == "distance" and node.size > 1)
    return Kind(
        layout.ACTIVATIONS.index(name),
        layout.COMBINES.index(spec.combine),
        flags,
        None if isinstance(spec.activation, str) else spec.activation.table.tobytes(),
        tuple(spec.temperature) if isinstance(spec.temperature, Schedule) else None,
        node if is_alone else None,
    )


def _differs(value: Any, usual: float) -> bool:
    return value != usual if isinstance(value, float | int) else bool((np.asarray(value) != usual).any())


class Rows:
    """The engine's numbering: the inputs as listed, then stage after stage."""

    def __init__(self, graph: Graph, order: Order, unlisted: list[Node], sweeps: bool) -> None:
        self.graph, self.order = graph, order
        numbers: dict[Kind, int] = {}
        kind = graph.spread([numbers.setdefault(_kind(node), len(numbers)) for node in graph.nodes.values()])
        self.kinds = list(numbers)
        is_random = graph.spec.dynamics.update == "random"
        self.swept = self._sweepable(kind) if sweeps and order.has_loops else np.zeros(graph.size, bool)
        condensed = order.loop >= 0 if is_random else self.swept

        is_member, is_listed = ~order.is_input, np.ones(graph.size, bool)
        for node in unlisted:  # its stage has no rows; its first cell stands for it until the sort is done
            is_member[node.start + 1 : node.stop] = is_listed[node.start : node.stop] = False
        members = is_member.nonzero()[0]
        keys = [kind[members], order.levels(condensed)[members]]
        if order.has_loops:
            own = np.where(condensed & ~self.swept, order.unit, -1)
            keys[1:1] = [own[members], np.where(condensed, order.loop, (order.loop >= 0) - 2)[members]]
        ranks = np.lexsort(keys)
        members = members[ranks]
        starts = changes(*(key[ranks] for key in keys))

        self.neurons: Ints = np.concatenate([graph.inputs, members[is_listed[members]]])
        """Each row's neuron."""
        self.row: Ints = np.full(graph.size, -1, np.int32)
        """Each neuron's row, or −1 for a tile's cell that has none."""
        self.row[self.neurons] = np.arange(len(self.neurons))
        self.leaders: Ints = members[starts]
        """Each stage's first neuron."""
        self.kind_of: Ints = kind[self.leaders]
        sizes = np.diff(starts, append=len(members)) * is_listed[self.leaders]
        self.stage_of: Ints = np.arange(-1, len(sizes), dtype=np.int32).repeat([len(graph.inputs), *sizes])
        """Each row's stage."""

        self.table = table = np.zeros(len(starts), layout.STAGE)
        table["size"], table["start"] = sizes, len(graph.inputs) + sizes.cumsum() - sizes
        table["activation"], table["combine"], flags = np.array([kind[:3] for kind in self.kinds])[
            self.kind_of
        ].T
        in_loop = order.loop[self.leaders] >= 0
        table["flags"] = flags | layout.ANY | layout.LOOP * in_loop | layout.SWEEP * self.swept[self.leaders]
        table["schedule"] = table["turn"] = -1
        self.units: Ints = np.empty(0, np.int32)
        """The units that take turns in random order, as declared."""
        self.unit_table = self._turns() if is_random and order.has_loops else np.empty((0, 2), np.int32)

    def _sweepable(self, kind: Ints) -> Bools:
        """The neurons of dense loops that hold one kind of plain two-state neuron, each pair joined once."""
        loop, swept = self.order.loop, np.zeros(self.graph.size, bool)
        found = self.order.listed
        inner = subset(found, (found.delay == 0) & (loop[found.source] == loop[found.target]))
        counts, sizes = (
            np.bincount(ids + 1, minlength=len(loop) + 1)[1:] for ids in (loop[inner.target], loop)
        )
        for first in np.flatnonzero((sizes >= SMALL_BLOCK) & (counts >= DENSE_SHARE * sizes**2)):
            members, model = loop == first, self.kinds[kind[first]]
            is_plain = model.combine == layout.SUM and not model.flags & (layout.TAU | layout.LEAK)
            if (
                is_plain
                and layout.ACTIVATIONS[model.activation] in BINARY
                and (kind[members] == kind[first]).all()
            ):
                own, rank = subset(inner, members[inner.target]), members.cumsum() - 1
                is_joined = np.zeros(sizes[first] ** 2, bool)
                is_joined[(rank * sizes[first])[own.target] + rank[own.source]] = True
                swept[members] = np.count_nonzero(is_joined) == len(own.slot)
        return swept

    def _turns(self) -> Ints:
        """For each unit on a loop, as declared: its rank by row, and the first rank in its loop."""
        order = self.order
        units = self.neurons[(order.loop[self.neurons] >= 0) & (order.unit[self.neurons] == self.neurons)]
        rank = np.full(self.graph.size, -1)
        rank[units] = np.arange(len(units))
        self.table["turn"] = rank[self.leaders]
        self.units = units = np.sort(units)
        return np.column_stack([rank[units], rank[order.loop[units]]])

    def place_thresholds(self, addresses: Addresses) -> None:
        """Give each stage the address of its thresholds."""
        table, inputs = self.table, len(self.graph.inputs)
        if (has_rows := table["size"] > 0).any():
            slots, starts = (
                self.graph.threshold_slots[self.neurons[inputs:]],
                table["start"][has_rows] - inputs,
            )
            table["thresholds"][has_rows] = addresses.stretches(slots, starts, table["size"][has_rows])

    def constants(self, lines: Ints) -> Floats:
        """The per-row values of `layout.CONSTANTS`. Marks the stages that need them."""
        values = np.zeros((len(layout.CONSTANTS), len(self.neurons)), self.graph.dtype)
        values[[layout.GAINS, layout.PACES, layout.HIGHS]] = 1
        values[layout.STATES], values[layout.LINES] = self.graph.state[self.neurons], lines
        for node in self.graph.nodes.values():
            spec, dt = node.spec, self.graph.spec.dynamics.dt
            pace = spec.leak if spec.tau is None else -np.expm1(-dt / np.asarray(spec.tau))
            heat = 1.0 if isinstance(spec.temperature, Schedule) else spec.temperature
            for which, value, usual, flag in (
                (layout.GAINS, spec.gain, 1, layout.GAIN),
                (layout.PACES, pace, 1, 0),
                (layout.TEMPERATURES, heat, 0, layout.WARM),
                (layout.LOWS, spec.low, 0, 0),
                (layout.HIGHS, spec.high, 1, 0),
            ):
                if _differs(value, usual):
                    rows = self.row[node.start : node.stop]
                    values[which, rows] = value
                    stages = self.stage_of[rows]
                    self.table["flags"][stages[stages >= 0]] |= flag
        return values

    def salts(self) -> Ints:
        """What makes each row's noise its own. It follows the neuron's name, not its place in the spec."""
        nodes = self.graph.nodes.values()
        names = self.graph.spread([crc32(node.name.encode(errors="replace")) for node in nodes])[self.neurons]
        index = self.neurons - self.graph.spread([node.start for node in nodes])[self.neurons]
        return (names + index.astype(np.int64) * 0x9E3779B9).astype(np.int32)
