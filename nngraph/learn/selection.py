"""Which weights and thresholds a phase moves, and what that asks of the backward pass."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nngraph.arrays import Bools, Ints
from nngraph.engine import layout
from nngraph.errors import Error, suggest
from nngraph.graph.model import Edge, Graph
from nngraph.plan.order import changes
from nngraph.plan.plan import Plan


def trained_edges(graph: Graph, ids: list[str] | None) -> list[Edge]:
    """The trainable edges with these ids, or all."""
    known = [edge.spec.id for edge in graph.edges if edge.spec.id]
    for position, name in enumerate(ids or ()):
        if name not in known:
            raise Error(f"no edge has the id {name!r}. {suggest(name, known)}", ("edges", position))
    chosen = [edge for edge in graph.edges if ids is None or edge.spec.id in ids]
    edges = [edge for edge in chosen if edge.spec.trainable and edge.weights.size]
    if not edges:
        cause = (
            "every edge chosen has `trainable: false` or no weights"
            if chosen
            else "there is no edge to train"
        )
        raise Error(f"this phase can move nothing: {cause}. Give it a trainable edge.")
    return edges


def marked(graph: Graph, neurons: Ints) -> Bools:
    """True for these neurons."""
    marks = np.zeros(graph.size, bool)
    marks[neurons] = True
    return marks


class Selection(NamedTuple):
    """Edges, and which of the graph's values move."""

    edges: list[Edge]
    moves: Bools


def select(graph: Graph, edges: list[Edge], into: Bools | None = None, thresholds: bool = True) -> Selection:
    """The weights of these edges, or only those `into` some neurons, with the thresholds that they enter."""
    moves, entering = np.zeros(len(graph.store), bool), []
    for edge in edges:
        is_inside = True if into is None else into[edge.targets if edge.pairs is None else edge.pairs[1]]
        if into is None or np.all(is_inside):
            moves[edge.offset : edge.offset + edge.weights.size] = True
        elif np.any(is_inside):
            _, target, slot = edge.expand()
            moves[slot[into[target]]] = True
        else:
            continue
        entering.append(edge)
    if thresholds:
        neurons = graph.learning_thresholds(entering)
        moves[graph.threshold_slots[neurons if into is None else neurons[into[neurons]]]] = True
    return Selection(entering, moves)


def ranges(selection: Selection) -> NDArray[np.void]:
    """The stretches of values that move, each with its bounds."""
    bounded = [edge for edge in selection.edges if edge.spec.bounds is not None]
    cuts = [end for edge in bounded for end in (edge.offset, edge.offset + edge.weights.size)]
    starts = np.union1d(changes(selection.moves), np.array(cuts, int))
    table = np.zeros(len(starts) - 1, layout.RANGE)  # the last stretch is the padding, which never moves
    table["start"], table["stop"], table["low"], table["high"] = starts[:-1], starts[1:], -np.inf, np.inf
    for edge in bounded:
        own = table[slice(*starts.searchsorted([edge.offset, edge.offset + edge.weights.size]))]
        own["low"], own["high"] = np.array(edge.spec.bounds)
    return table[selection.moves[table["start"]]]


class Route(NamedTuple):
    """The backward pass for a selection."""

    flags: Ints
    """Each stage's, then each block's."""
    copies: NDArray[np.void]
    """The stretches of copied weights that learn."""
    is_direct: bool
    """Whether the pass writes only values that move, each used once: one sample can then step in place."""


def route(plan: Plan, selection: Selection, passes: bool) -> Route:
    """`passes` says whether errors go back through the edges, or stay at the neurons that have them."""
    stages, blocks = plan.stages, plan.blocks
    moves = np.concatenate([selection.moves, selection.moves[plan.origins], [False]])
    spans = np.zeros(len(stages) + len(blocks), layout.RANGE)
    spans["start"] = np.concatenate([stages["thresholds"], blocks["weights"]])
    spans["stop"] = spans["start"] + np.concatenate([stages["size"], blocks["extent"]])
    turns = changes(moves)
    is_mixed = turns.searchsorted(spans["start"], "right") < turns.searchsorted(spans["stop"] - 1, "right")
    learns = (is_mixed | moves[spans["start"]]) & (spans["stop"] > spans["start"])
    stage_learns, block_learns = learns[: len(stages)], learns[len(stages) :]

    is_visited, block_passes = stage_learns.copy(), np.zeros(len(blocks), bool)
    is_visited[blocks["stage"][block_learns]] = True
    if passes:  # to every row from the first that learning can reach
        first = stages["start"][is_visited].min(initial=len(plan.neurons))
        starts = stages["start"][blocks["stage"]]
        while (earlier := starts[blocks["last_source"] >= first].min(initial=first)) < first:
            first = earlier
        is_visited = (stages["start"] >= first) & (stages["activation"] != layout.TILES)
        block_passes = blocks["last_source"] >= first

    is_copied = spans["start"] >= plan.stored
    is_direct = not (
        (learns & (is_mixed | is_copied)).any()
        or (block_learns & (stages["combine"][blocks["stage"]] == layout.PRODUCT)).any()
        or any(edge.shares is not None or edge.spec.bounds is not None for edge in selection.edges)
    )
    flags = layout.LEARNS * learns | layout.PASSES * np.concatenate([is_visited, block_passes])
    return Route(flags, spans[learns & is_copied], is_direct)
