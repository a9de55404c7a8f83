"""Networks as GraphML, GML and GEXF: a node for each neuron, and an edge for each connection.

Attributes have the names of a spec's fields. What belongs to no neuron or connection is JSON in one more.
"""

import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import networkx as nx

from nngraph import activations, limits
from nngraph.errors import Error
from nngraph.files import replacing
from nngraph.formats.documents import as_spec, origin_of, refuse, saved
from nngraph.graph.importing import SPEC_FIELDS
from nngraph.graph.merging import Fields, merged_edges, pick
from nngraph.graph.model import Graph
from nngraph.graph.networks import OF_A_NEURON, to_networkx
from nngraph.graph.nodes import PER_NEURON
from nngraph.spec import EdgeSpec, NodeSpec, Spec
from nngraph.spec.edges import Kernel
from nngraph.tables.graphs import edge_weights, read_graph, weight_attribute

SETTINGS = "nngraph"
"""The attribute that holds the top-level fields and the groups."""

OF_A_GROUP = {"size", "shape", "grid", "wrap", "labels"}
"""Never read from a node: in other programs' files, `size` and `shape` say how it looks."""

NEURON_FIELDS = {*OF_A_NEURON, *PER_NEURON, "activation", "scaling"}
CONNECTION_FIELDS = {"delay", "symmetric", "trainable", "bounds"}
UNNAMED = "edges."
"""Starts the `edge` attribute of the connections of an edge that has no id."""

WRITERS = {".graphml": nx.write_graphml, ".gml": nx.write_gml, ".gexf": nx.write_gexf}


def read(path: Path) -> Spec:
    """The network in a graph file."""
    G = read_graph(path)
    check_size(len(G) + G.size(), path)
    return spec_of(G, path)


def check_size(count: int, path: Path) -> None:
    """Refuse to make a node or an attribute for each of this many neurons and connections."""
    remedy = f"Keep a network this large as .safetensors, or read it with `connect: {{file: {path.name}}}`."
    limits.check(count, limits.GRAPH_FILE, f"neurons and connections in {path}", remedy)


def spec_of(G: Any, path: Path) -> Spec:
    """The spec of a graph that was read from `path`. Unless that says otherwise, loops update in parallel."""
    try:
        settings = _settings(G)
        nodes = {name: _decoded(pick(fields, NEURON_FIELDS)) for name, fields in G.nodes(data=True)}
        inputs = _marked(G, "input")
        outputs = _marked(G, "output") or _others(nodes, inputs)
        nodes = _grouped(nodes, settings.get("groups", {}))
        fields = {"dynamics": {"update": "parallel"}} | pick(settings, SPEC_FIELDS)
        edges = _edges(G, path, fields["dynamics"].get("update"), set() if settings else set(inputs))
    except Error as error:
        raise Error(str(error), place="" if error.problems[0].place else str(path)) from None
    except (AttributeError, KeyError, TypeError, ValueError, RecursionError):
        cause = f"one of the attributes `input`, `output`, `edge` and `{SETTINGS}`, or one in brackets"
        raise Error(f"{cause}, is damaged. Save the network again.", place=str(path)) from None
    return as_spec(
        fields | {"inputs": inputs, "outputs": outputs, "nodes": nodes, "edges": edges}, origin_of(path)
    )


def _settings(G: Any) -> Fields:
    texts = (fields[SETTINGS] for fields in (G.graph, *G.nodes.values()) if SETTINGS in fields)
    return dict(json.loads(next(texts, "{}")))


def _decoded(fields: Fields) -> Fields:
    return {
        key: json.loads(value) if isinstance(value, str) and value[:1] in ("{", "[") else value
        for key, value in fields.items()
    }


def _marked(G: Any, role: str) -> list[str]:
    """The nodes whose attribute gives their place among the inputs or outputs, counted from 1, or is true."""
    places = {name: float(place) for name, place in G.nodes(data=role, default=0)}
    return sorted((name for name in places if places[name] > 0), key=places.__getitem__)


def _others(nodes: dict[str, Fields], inputs: list[str]) -> list[str]:
    taken = set(inputs)
    return [name for name in nodes if name not in taken]


def _edges(G: Any, path: Path, update: str | None, inputs: set[str]) -> list[Fields]:
    rows = list(iter(G.edges(data=True)))
    for (*_, fields), weight in zip(rows, edge_weights(rows, weight_attribute(G, path), path), strict=True):
        kept = _decoded(pick(fields, CONNECTION_FIELDS)) | {"weight": weight}
        kept |= {"id": fields["edge"]} if "edge" in fields else {}
        fields.clear()
        fields.update(kept)
    edges = merged_edges(G, "weight", {}, update, inputs, groups=set())
    uses = Counter(edge.get("id") for edge in edges)
    for edge in edges:
        if "id" in edge and (edge["id"].startswith(UNNAMED) or uses[edge["id"]] > 1):
            del edge["id"]
    return edges


def _grouped(neurons: dict[str, Fields], groups: dict[str, Fields]) -> dict[str, Fields]:
    """The nodes, with each group put together again if its neurons are all there and still alike."""
    nodes, home = {}, dict[str, tuple[str, Fields]]()
    for name, layout in groups.items():
        parts = layout.get("labels") or range(min(layout["size"], len(neurons) + 1))
        members = [f"{name}.{part}" for part in parts]
        is_whole = all(member in neurons for member in members)
        if is_whole and (fields := _together([neurons[member] for member in members])) is not None:
            home |= dict.fromkeys(members, (name, pick(layout, OF_A_GROUP) | fields))
    for name, fields in neurons.items():
        if name not in home and "." in name and fields.get("activation") in activations.WHOLE_NODE:
            raise Error(f"{name!r} is `{fields['activation']}`, but its group has been changed. Undo that.")
        name, fields = home.get(name, (name, fields))
        nodes[name] = fields
    return nodes


def _together(members: list[Fields]) -> Fields | None:
    fields = {}
    for key in dict.fromkeys(key for member in members for key in member):
        values = [member.get(key, NodeSpec.model_fields[key].default) for member in members]
        if all(value == values[0] for value in values):
            fields[key] = values[0]
        elif key == "scaling" and all(values):
            fields[key] = {part: [value[part] for value in values] for part in values[0]}
        elif key in PER_NEURON and None not in values:
            fields[key] = values
        else:
            return None
    return fields


def write(graph: Graph, path: Path) -> None:
    """Save a network as a graph file."""
    refuse(_unheld(graph), path, "Save it as .yaml, .json or .safetensors.")
    check_size(graph.size + graph.connection_count, path)
    write_graph(_attributed(graph, path), path)


def write_graph(G: Any, path: Path) -> None:
    """Replace a file by this graph."""
    if path.suffix.lower() != ".gml":
        unfit = (name for name in G if re.search("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]", name))
        refuse((f"the control code in the name {name!r}" for name in unfit), path, "Rename it.")
    with replacing(path) as draft:
        WRITERS[path.suffix.lower()](G, draft)


def _unheld(graph: Graph) -> Iterator[str]:
    for node in graph.node_list:
        if node.spec.tiles:
            yield f"the `tiles` of {node.name!r}"
    for at, edge in enumerate(graph.edges):
        if isinstance(edge.spec.connect, Kernel):
            yield f"the shared weights of the `kernel` in edges[{at}]"
        elif edge.spec.id and edge.pairs is not None and not edge.size:
            yield f"the edge {edge.spec.id!r}, which has no connections"
    if len(set(graph.outputs.tolist())) < len(graph.outputs):
        yield "a neuron that is in `outputs` twice"


def _attributed(graph: Graph, path: Path) -> Any:
    G = to_networkx(graph, [_edge_attributes(at, edge.spec) for at, edge in enumerate(graph.edges)])
    for *_, fields in (*G.nodes(data=True), *G.edges(data=True)):
        fields.update({key: json.dumps(value) for key, value in fields.items() if _is_text(key, value)})
    for role in "input", "output":
        nx.set_node_attributes(G, {name: at for at, name in enumerate(G.graph[f"{role}s"], 1)}, role)
    document = saved(graph, path)
    settings: Fields = {"dynamics": {}} | pick(document, SPEC_FIELDS)
    settings["groups"] = {
        node.name: pick(document["nodes"][node.name], OF_A_GROUP) | {"size": node.size}
        for node in graph.node_list
        if node.name not in G
    }
    G.graph.clear()
    holder = (
        next(iter(G.nodes.values())) if path.suffix.lower() == ".gexf" else G.graph
    )  # GEXF has no others.
    holder[SETTINGS] = json.dumps(settings, default=lambda array: array.tolist())
    return G


def _is_text(key: str, value: object) -> bool:
    """An attribute has one type throughout a file, and a temperature may be a schedule."""
    return isinstance(value, dict | list) or key == "temperature"


def _edge_attributes(at: int, spec: EdgeSpec) -> Fields:
    return {"edge": spec.id or f"{UNNAMED}{at}"} | ({"symmetric": True} if spec.symmetric else {})
