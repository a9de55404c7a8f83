"""GraphML, GML and GEXF files, as NetworkX reads them."""

import re
from collections.abc import Callable
from numbers import Real
from pathlib import Path
from typing import Any

import networkx as nx

from nngraph import limits
from nngraph.errors import Error, suggest
from nngraph.files import read_text, reading
from nngraph.tables.cells import fold
from nngraph.tables.table import log

NOT_WEIGHTS = {"id", "label", "key", "networkx_key", "delay", "symmetric", "trainable"}


def _gml(path: Path) -> Any:
    # NetworkX refuses a repeated pair of nodes unless the file declares it, which few files do.
    text = re.sub(r"(?m)^\s*multigraph\s+\d", "", read_text(path))
    text = re.sub(r"(?m)^(\s*graph\s*\[)", r"\1 multigraph 1 ", text, count=1)
    return nx.parse_gml(text, label=None)


READERS: dict[str, tuple[str, Callable[[Path], Any]]] = {
    ".graphml": ("GraphML", lambda path: nx.read_graphml(path, force_multigraph=True)),
    ".gml": ("GML", _gml),
    ".gexf": ("GEXF", nx.read_gexf),
}


def read_graph(path: Path) -> Any:
    """The graph in a file, with its nodes named by their labels and its default attributes filled in."""
    kind, reader = READERS[path.suffix.lower()]
    with reading(path):
        limits.check(path.stat().st_size, limits.TEXT_BYTES, f"bytes in {path}", "Use an edge list or .mtx.")
        try:
            G = reader(path)
        except (Error, OSError, MemoryError):
            raise
        except Exception as error:  # These parsers fail in whatever way the damage leads them to.
            cause = " ".join(str(error).split())[:200].rstrip(".")
            raise Error(
                f"this cannot be read as {kind}: {cause}. Export it again.", place=str(path)
            ) from None
    if not len(G):
        raise Error("this graph has no nodes. Export it again.", place=str(path))
    for items, key in (G.nodes(data=True), "node_default"), (G.edges(data=True), "edge_default"):
        if isinstance(defaults := G.graph.get(key), dict) and defaults:
            for *_, attributes in items:
                attributes.update(defaults | attributes)
    return _named(G)


def _named(G: Any) -> Any:
    """The graph with each node called by its label or name, if those tell all apart; else by its id."""
    for key in "label", "name", "Label":
        names = {node: str(name) for node, name in G.nodes(data=key, default="")}
        if all(names.values()) and len(set(names.values())) == len(G):
            break
    else:
        names = {node: str(node) for node in G}
    return G if all(old == new for old, new in names.items()) else nx.relabel_nodes(G, names)


def weight_attribute(G: Any, path: Path, given: str | int | None = None) -> str | None:
    """The edge attribute that holds the weights: as given, else by its usual name, else the one numeric."""
    found = {key: value for *_, attributes in G.edges(data=True) for key, value in attributes.items()}
    if given is not None:
        if given not in found:
            raise Error(f"no edge has the attribute {given!r}. {suggest(given, found)}", place=str(path))
        return str(given)
    for usual in "weight", "value":
        if named := [key for key in found if fold(key) == usual]:
            return named[0]
    numeric = [key for key in found if key not in NOT_WEIGHTS and _is_number(found[key])]
    if len(numeric) > 1:
        remedy = f"Use it as a wiring file, and say which: `connect: {{file: {path.name}, weight: ...}}`."
        raise Error(f"the weights may be {' or '.join(map(repr, numeric[:3]))}. {remedy}", place=str(path))
    if numeric:
        log.warning(f"{path}: the attribute {numeric[0]!r} is read as the weights")
    return numeric[0] if numeric else None


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def edge_weights(rows: list[tuple[str, str, dict[str, Any]]], key: str | None, path: Path) -> list[float]:
    """Each edge's weight. One that has none gets 1, as in NetworkX."""
    weights = []
    for tail, head, attributes in rows:
        value = attributes.get(key or "", 1)
        try:
            weights.append(weight := float(value))
        except (TypeError, ValueError, OverflowError):
            weight = float("nan")
        if weight - weight:
            cause = f"the edge {tail!r} → {head!r} has the weight {str(value)[:40]!r}"
            raise Error(f"{cause}. Give it a finite number.", place=str(path))
    return weights
