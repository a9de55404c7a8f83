"""A NetworkX graph as a spec: a node for each of its nodes, and few edges for its many."""

from collections.abc import Container, Mapping
from typing import Any

import numpy as np

from nngraph import activations
from nngraph.errors import Error
from nngraph.graph.build import build
from nngraph.graph.merging import EDGE_FIELDS, Fields, merged_edges, pick
from nngraph.graph.model import connections
from nngraph.graph.spectrum import spectral_radius
from nngraph.spec import Dynamics, NodeSpec, Spec, validate
from nngraph.spec.mistakes import show, unknown_key

NODE_FIELDS = set(NodeSpec.model_fields)
SPEC_FIELDS = {"name", "description", "seed", "dtype", "train", "trained", "dynamics"}
SETTINGS = SPEC_FIELDS | set(Dynamics.model_fields)
GROUPING = {"size", "shape", "labels", "tiles"}
"""The node fields that can make a group of neurons."""


def from_networkx(
    G: Any, inputs: Any = None, outputs: Any = None, weight: Any = "weight", **defaults: Any
) -> Spec:
    """The spec of a NetworkX graph, whose attributes are read by the names of a spec's fields.

    `weight` is the attribute that holds the weights, or None for random ones. Without `outputs`, every node
    but the inputs is one. The other keywords are defaults for node, edge, ``dynamics`` and top-level fields,
    but ``spectral_radius`` and ``rewire`` apply to the wiring among the neurons that are not inputs.
    """
    import networkx as nx

    if not isinstance(G, nx.Graph):
        raise Error(f"expected a NetworkX graph, not {show(G)}.")
    known = sorted(NODE_FIELDS | EDGE_FIELDS | SETTINGS)
    if unknown := [unknown_key(key, known, ()) for key in defaults if key not in known]:
        raise Error(unknown)
    radius = validate(NodeSpec, {"spectral_radius": defaults.pop("spectral_radius", None)}).spectral_radius
    scale = {"scale": defaults.pop("scale")} if isinstance(defaults.get("scale"), str) else {}

    fields = _settings(G.graph, defaults)
    fields["inputs"] = _references(G, G.graph.get("inputs", []) if inputs is None else inputs)
    clamped = set(fields["inputs"])
    usual = pick(defaults, NODE_FIELDS - {"scale"})
    nodes = _nodes(G, clamped, usual, for_inputs=pick(usual, GROUPING | {"state"}) | scale)
    rest = [name for name in nodes if name not in clamped]
    fields["outputs"] = _references(G, G.graph.get("outputs", rest) if outputs is None else outputs)

    groups = {name for name, node in nodes.items() if _is_group(node)}
    edges = merged_edges(G, weight, pick(defaults, EDGE_FIELDS), fields["dynamics"].update, clamped, groups)
    for edge in edges:
        if isinstance(edge["to"], str) and nodes[edge["to"]].get("tiles"):
            del edge["weight"]
    spec: Spec = validate(Spec, fields | {"nodes": nodes, "edges": edges})
    return spec if radius is None else _rescaled(spec, radius)


def _settings(attributes: Mapping[str, Any], keywords: Fields) -> Fields:
    settings = pick(attributes, SETTINGS) | keywords
    fields = pick(settings, SPEC_FIELDS - (set() if settings.get("name") else {"name"}))
    dynamics = validate(Dynamics, fields.get("dynamics") or {}).model_dump(exclude_unset=True)
    return fields | {"dynamics": validate(Dynamics, dynamics | pick(settings, Dynamics.model_fields))}


def _references(G: Any, given: Any) -> list[str]:
    """Graph nodes or references as a list of references. A set has no order, so it takes the graph's."""
    if isinstance(given, str) or given in G or not np.iterable(given):
        return [str(given)]
    if isinstance(given, set | frozenset):
        given = [*(node for node in G if node in given), *sorted(given - set(G), key=str)]
    return [str(node) for node in given]


def _nodes(G: Any, inputs: Container[str], usual: Fields, for_inputs: Fields) -> dict[str, Fields]:
    nodes: dict[str, Fields] = {}
    for node, attributes in G.nodes(data=True):
        name, own = str(node), pick(attributes, NODE_FIELDS)
        if name in nodes:
            raise Error(f"{node!r} and another node would both be named {name!r}. Relabel one.")
        fields = for_inputs if name in inputs else usual
        if "threshold" in own or "bias" in own:
            fields = pick(fields, NODE_FIELDS - {"threshold", "bias"})
        nodes[name] = fields = fields | own
        if str(fields.get("activation")) in (*activations.WHOLE_NODE, "tiles") and not _is_group(fields):
            alone = f"`{fields['activation']}` works across a group, but this node is one neuron"
            raise Error(f"{alone}. Give it a `size`.", ("nodes", name, "activation"))
    if not nodes:
        raise Error("this graph has no nodes. Add some.")
    return nodes


def _is_group(fields: Fields) -> bool:
    return any(key != "size" or str(fields[key]) != "1" for key in fields.keys() & GROUPING)


def _rescaled(spec: Spec, radius: float) -> Spec:
    """The spec with the factor that gives this radius on each edge that touches no input."""
    graph = build(spec)
    inner = [e for e in graph.edges if not np.isin(np.r_[e.sources, e.targets], graph.inputs).any()]
    found = connections(inner)
    weights = graph.values[found.slot].astype(float)
    if not (present := spectral_radius(found.source, found.target, weights, graph.size)):
        raise Error("this graph has no loop, so its spectral radius is 0 at any scale. Leave it out.")
    for edge in inner:
        if edge.weights.size:
            edge.spec.scale *= radius / present
    return spec
