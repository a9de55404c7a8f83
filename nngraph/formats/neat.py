"""Networks that neat-python has evolved and exported as JSON.

Its neuron gives f(bias + response · aggregate(w x)). The response goes into the weights. An activation that
nngraph lacks becomes a few fixed neurons that compute it exactly.
"""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from nngraph.errors import Error
from nngraph.formats.documents import as_spec, origin_of
from nngraph.graph.merging import Fields
from nngraph.spec import Spec, validate

Part = tuple[Fields, list[tuple[int, float]]]
"""A neuron's fields, and the earlier parts that it reads with their weights. The first gets the net input."""

_Z: Part = {}, []
_RELU: Fields = {"activation": "relu"}
_SELU_SCALE, _SELU_ALPHA = 1.0507009873554805, 1.6732632423543772


def _one(activation: Any, **fields: Any) -> list[Part]:
    return [({"activation": activation, **fields}, [])]


def _clipped(activation: str, gain: float) -> list[Part]:
    return [*_one("ramp", gain=gain, low=-60, high=60), ({"activation": activation}, [(0, 1)])]


def _elu(above: float, below: float) -> list[Part]:
    """above · relu(z) + below · (e^−relu(−z) − 1)"""
    sides: list[Part] = [_Z, (_RELU, [(0, 1)]), (_RELU, [(0, -1)]), ({"activation": "exp"}, [(2, -1)])]
    return [*sides, ({"threshold": below}, [(1, above), (3, below)])]


ACTIVATIONS: dict[str, list[Part]] = {
    "identity": [_Z],
    "sigmoid": _one("sigmoid", gain=5),
    "tanh": _one("tanh", gain=2.5),
    "relu": _one("relu"),
    "abs": _one("abs"),
    "clamped": _one("ramp", low=-1, high=1),
    "hat": _one({"table": [[-1, 0], [0, 1], [1, 0]]}),
    "sin": _clipped("sin", 5),
    "exp": _clipped("exp", 1),
    "gauss": [_Z, ({"combine": "distance", "activation": "exp", "gain": 5}, [(0, 0)])],
    "square": [_Z, ({"combine": "product"}, [(0, 1)] * 2)],
    "cube": [_Z, ({"combine": "product"}, [(0, 1)] * 3)],
    "lelu": [_Z, (_RELU, [(0, 1)]), ({}, [(0, 0.005), (1, 0.995)])],
    "elu": _elu(1, 1),
    "selu": _elu(_SELU_SCALE, _SELU_SCALE * _SELU_ALPHA),
}

MOST_INPUTS = {"sum": None, "mean": None, "product": None, "median": 2, "max": 1, "min": 1, "maxabs": 1}
"""Up to this many inputs, an aggregation is a sum, a mean or a product."""


class Function(BaseModel):
    name: str
    custom: bool = False


class Gene(BaseModel):
    id: int
    activation: Function
    aggregation: Function
    bias: float
    response: float


class Link(BaseModel):
    source: int = Field(alias="from")
    to: int
    weight: float
    enabled: bool = True


class Topology(BaseModel):
    input_keys: list[int]
    output_keys: list[int]


class Export(BaseModel):
    topology: Topology
    nodes: list[Gene]
    connections: list[Link]


def spec_of(fields: dict[str, Any], path: Path, text: str) -> Spec:
    """The spec of an exported network. A tick of a recurrent one is a call of its ``activate``."""
    try:
        kind, version = fields["network_type"], str(fields["format_version"])
        if kind not in ("feedforward", "recurrent"):
            cause = f"a {kind!r} network has equations that nngraph lacks"
            raise Error(f"{cause}. Export a feedforward or a recurrent one.", ("network_type",))
        if not version.startswith("1."):
            raise Error(f"only version 1 is read, not {version}. Upgrade nngraph.", ("format_version",))
        document = _document(validate(Export, fields), is_recurrent=kind == "recurrent")
    except Error as error:
        raise Error(origin_of(path, text).locate(error.problems)) from None
    return as_spec(document, origin_of(path))


def _document(export: Export, is_recurrent: bool) -> Fields:
    inputs, outputs = export.topology.input_keys, export.topology.output_keys
    into, given = defaultdict(list), set(inputs)
    for link in export.connections:
        if link.enabled:
            into[link.to].append(link)
    nodes: dict[str, Fields] = {str(key): {} for key in inputs}
    edges: list[Fields] = []
    for at, gene in enumerate(export.nodes):
        if gene.id not in given:
            links = into.pop(gene.id, [])
            names = _add_neuron(nodes, edges, gene, len(links), at)
            edges += [
                {"from": str(link.source), "to": names[0], "weight": weight}
                | {"delay": int(is_recurrent and link.source not in given)}
                for link, weight in zip(links, _weights(gene, links), strict=True)
            ]
    if into:
        raise Error(f"one leads to {next(iter(into))}, which is no node. Export it again.", ("connections",))
    for key in (*outputs, *(link.source for link in export.connections if link.enabled)):
        nodes.setdefault(str(key), {})  # neat-python never updates a node that it leaves out: it stays 0.
    return {"inputs": inputs, "outputs": outputs, "nodes": nodes, "edges": edges}


def _add_neuron(nodes: dict[str, Fields], edges: list[Fields], gene: Gene, inputs: int, at: int) -> list[str]:
    """Add the parts of a neuron, and give their names. The last has the neuron's own."""
    _check(gene, inputs, at)
    parts = ACTIVATIONS[gene.activation.name]
    names = [*(f"{gene.id}{letter}" for letter in "abcd"[: len(parts) - 1]), str(gene.id)]
    for name, (fields, reads) in zip(names, parts, strict=True):
        nodes[name] = fields | ({"trainable": False} if reads else {})
        edges += [
            {"from": names[k], "to": name, "weight": w, "delay": 0, "trainable": False} for k, w in reads
        ]
    is_product = gene.aggregation.name == "product"
    nodes[names[0]]["bias"] = gene.bias + (gene.response if is_product and not inputs else 0)
    if is_product:
        nodes[names[0]]["combine"] = "product"
    return names


def _check(gene: Gene, inputs: int, at: int) -> None:
    for role, known in ("activation", ACTIVATIONS), ("aggregation", MOST_INPUTS):
        function = getattr(gene, role)
        most = MOST_INPUTS.get(function.name) if role == "aggregation" else None
        if function.custom or function.name not in known or (most and inputs > most):
            cause = f"nngraph has no equal of the {'custom ' * function.custom}{role} {function.name!r}"
            usable = ", ".join(name for name in known if not MOST_INPUTS.get(name))
            raise Error(f"{cause} of node {gene.id}. Evolve it with: {usable}.", ("nodes", at, role))


def _weights(gene: Gene, links: list[Link]) -> Iterator[float]:
    for at, link in enumerate(links):
        if gene.aggregation.name == "product":
            yield link.weight * (1 if at else gene.response)
        else:
            yield link.weight * gene.response / (1 if gene.aggregation.name == "sum" else len(links))
