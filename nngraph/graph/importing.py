"""A NetworkX graph as a spec: a node for each of its nodes, and few edges for its many."""

from collections import defaultdict
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from nngraph import activations
from nngraph.arrays import Ints
from nngraph.errors import Error, Problem
from nngraph.graph.delays import Ends, Picture, infer_delays
from nngraph.spec import Dynamics, EdgeSpec, NodeSpec, Spec, validate
from nngraph.spec.mistakes import show, unknown_key

Fields = dict[str, Any]

NODE_FIELDS = NodeSpec.model_fields.keys()
EDGE_FIELDS = EdgeSpec.model_fields.keys() - {"from_", "to", "weight"}
SPEC_FIELDS = {"name", "description", "seed", "dtype", "train", "trained", "dynamics"}
GROUPING = {"size", "shape", "labels", "tiles"}
"""The node fields that can make a group of neurons."""


def from_networkx(
    G: Any, inputs: Any = None, outputs: Any = None, weight: Any = "weight", **defaults: Any
) -> Spec:
    """The spec of a NetworkX graph, whose attributes are read by the names of a spec's fields.

    `weight` is the attribute that holds the weights, or None for random ones. The other keywords are defaults
    for node, edge, ``dynamics`` and top-level fields. Without `outputs`, every node but the inputs is one.
    """
    import networkx as nx

    if not isinstance(G, nx.Graph):
        raise Error(f"expected a NetworkX graph, not {show(G)}.")
    known = {*NODE_FIELDS, *EDGE_FIELDS, *Dynamics.model_fields, *SPEC_FIELDS}
    if unknown := [unknown_key(key, sorted(known), ()) for key in defaults if key not in known]:
        raise Error(unknown)
    names = _names(G)
    inputs = _references(G, G.graph.get("inputs", []) if inputs is None else inputs)
    clamped = np.isin(list(names.values()), inputs)
    rest = [name for name, is_input in zip(names.values(), clamped, strict=True) if not is_input]

    settings = {key: value for key, value in G.graph.items() if value != ""} | defaults
    fields = _pick(settings, SPEC_FIELDS)
    if isinstance(dynamics := fields.get("dynamics", {}), Mapping):
        dynamics = {**dynamics, **_pick(settings, Dynamics.model_fields)}
    fields["dynamics"] = validate(Dynamics, dynamics)
    fields["inputs"] = inputs
    fields["outputs"] = _references(G, G.graph.get("outputs", rest) if outputs is None else outputs)
    fields["nodes"] = nodes = _nodes(G, names, clamped, defaults)
    fields["edges"] = _edges(G, nodes, clamped, weight, defaults, fields["dynamics"].update)
    return validate(Spec, fields)


def _pick(attributes: Mapping[str, Any], keys: Any) -> Fields:
    return {key: value for key, value in attributes.items() if key in keys}


def _names(G: Any) -> dict[Any, str]:
    owners: dict[str, Any] = {}
    for node in G:
        if (other := owners.setdefault(str(node), node)) is not node:
            raise Error(f"the nodes {other!r} and {node!r} would both be named {str(node)!r}. Relabel one.")
    if not owners:
        raise Error("this graph has no nodes. Add some.")
    return {node: name for name, node in owners.items()}


def _references(G: Any, given: Any) -> list[str]:
    """Graph nodes or references as a list of references. A set has no order, so it takes the graph's."""
    if isinstance(given, str) or given in G or not np.iterable(given):
        return [str(given)]
    if isinstance(given, set | frozenset):
        given = [*(node for node in G if node in given), *sorted(given - set(G), key=str)]
    return [str(node) for node in given]


def _nodes(G: Any, names: dict[Any, str], clamped: np.ndarray, defaults: Fields) -> dict[str, Fields]:
    usual = {key: value for key, value in _pick(defaults, NODE_FIELDS).items() if key != "scale"}
    for_inputs = _pick(usual, GROUPING | {"state"})
    if isinstance(defaults.get("scale"), str):
        for_inputs["scale"] = defaults["scale"]
    nodes = {}
    for (node, attributes), is_input in zip(G.nodes(data=True), clamped.tolist(), strict=True):
        own = _pick(attributes, NODE_FIELDS)
        fields = for_inputs if is_input else usual
        if own.keys() & {"threshold", "bias"}:
            fields = _pick(fields, fields.keys() - {"threshold", "bias"})
        nodes[names[node]] = fields = fields | own
        activation = fields.get("activation")
        if (
            isinstance(activation, str)
            and activation in (*activations.WHOLE_NODE, "tiles")
            and not fields.keys() & GROUPING
        ):
            alone = f"`{activation}` works across a group, but this node is one neuron. Give it a `size`."
            raise Error(alone, ("nodes", names[node], "activation"))
    return nodes


def _edges(
    G: Any, nodes: dict[str, Fields], clamped: np.ndarray, weight: Any, defaults: Fields, update: str | None
) -> list[Fields]:
    """Edges between single neurons that agree in their fields and their delay become one edge with `pairs`."""
    rows, names, index = list(G.edges(data=True)), list(nodes), {node: k for k, node in enumerate(G)}
    if not rows:
        return []
    source, target = (np.array([index[row[end]] for row in rows]) for end in (0, 1))
    usual = {
        key: value
        for key, value in _pick(defaults, EDGE_FIELDS).items()
        if not (key == "scale" and isinstance(value, str))
    }
    kinds, kind = _kinds(rows, usual, G.is_directed())
    weights = _weights(rows, weight)

    each, vertices = np.arange(len(rows)), np.arange(len(names))
    symmetric = np.array([bool(spec.symmetric) for spec in kinds])[kind]
    stated = np.array([-1 if spec.delay is None else spec.delay for spec in kinds])[kind]
    picture = Picture(Ends(each, source), Ends(each, target), symmetric, stated, clamped, vertices, names)
    try:
        delays = infer_delays(picture, update, lambda _: ())
    except Error as error:
        raise Error(f"{error.problems[0]} As keywords, those are delay=1 and update='parallel'.") from None

    grouped = np.array([bool(fields.keys() & GROUPING) and _is_group(fields) for fields in nodes.values()])
    alone = (
        grouped[source] | grouped[target] | np.array([bool(spec.changed("connect")) for spec in kinds])[kind]
    )
    if not {*map(type, weights)} <= {float, int, type(None)}:
        alone |= [not isinstance(value, Real | None) for value in weights]
    keys = np.where(alone, -1 - each, kind * (delays.max() + 1) + delays)
    order = np.argsort(keys, kind="stable")
    edges = []
    for members in sorted(
        np.split(order, np.flatnonzero(np.diff(keys[order])) + 1), key=lambda part: part[0]
    ):
        first = members[0]
        fields = kinds[kind[first]].model_dump(exclude_unset=True) | {"delay": int(delays[first])}
        if alone[first] or len(members) == 1:
            ends = {"from": names[source[first]], "to": names[target[first]]}
            tiles = nodes[ends["to"]].get("tiles")
            edges.append(fields | ends | {"weight": None if tiles else weights[first]})
        else:
            values = None if weights[first] is None else [weights[k] for k in members.tolist()]
            edges.append(fields | _merged(names, source[members], target[members]) | {"weight": values})
    return edges


def _is_group(fields: Fields) -> bool:
    return fields.keys() & GROUPING != {"size"} or fields["size"] != 1


def _merged(names: list[str], source: Ints, target: Ints) -> Fields:
    (tails, i), (heads, j) = (np.unique(end, return_inverse=True) for end in (source, target))
    ends = {"from": [names[k] for k in tails.tolist()], "to": [names[k] for k in heads.tolist()]}
    return ends | {"connect": {"pairs": np.column_stack([i, j])}}


def _kinds(rows: list[tuple[Any, Any, Fields]], usual: Fields, directed: bool) -> tuple[list[EdgeSpec], Ints]:
    """The different sets of edge fields, checked, and which of them each edge has."""
    members: dict[str, list[int]] = defaultdict(list)
    for k, (_, _, attributes) in enumerate(rows):
        members["" if EDGE_FIELDS.isdisjoint(attributes) else repr(_pick(attributes, EDGE_FIELDS))].append(k)
    kinds, kind = [], np.empty(len(rows), int)
    for edges in members.values():
        tail, head, attributes = rows[edges[0]]
        fields = usual | _pick(attributes, EDGE_FIELDS) | {"from": str(tail), "to": str(head)}
        if not directed:
            fields["symmetric"] = fields.get("symmetric") or True
        rewire = fields.pop("rewire", 0)  # It is checked once the edge has its pairs.
        try:
            kinds.append(validate(EdgeSpec, fields))
        except Error as error:
            raise Error(
                Problem(f"the edge {tail!r} → {head!r}: {problem}") for problem in error.problems
            ) from None
        if rewire:
            kinds[-1].rewire = rewire
        kind[edges] = len(kinds) - 1
    return kinds, kind


def _weights(rows: list[tuple[Any, Any, Fields]], weight: Any) -> list[Any]:
    if not isinstance(weight, str):
        return [weight] * len(rows)
    weights = [attributes.get(weight) for _, _, attributes in rows]
    for k in (k for k, value in enumerate(weights) if value is None):
        tail, head, attributes = rows[k]
        numeric = [
            key
            for key, value in attributes.items()
            if isinstance(value, Real) and not isinstance(value, bool) and key not in EDGE_FIELDS
        ]
        if numeric:
            raise Error(
                f"the edge {tail!r} → {head!r} has no attribute {weight!r}, but it has {numeric[0]!r}. "
                f"Pass weight={numeric[0]!r} to use that, or weight=None for random weights."
            )
        weights[k] = 1.0
    return weights
