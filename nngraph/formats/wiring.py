"""Networks that are only wiring: edge lists, and matrices whose row is the source."""

import io
import json
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
from scipy.io import mmwrite
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from nngraph import limits
from nngraph.arrays import Ints
from nngraph.errors import Error
from nngraph.files import replacing
from nngraph.formats import graphs
from nngraph.formats.documents import refuse
from nngraph.graph.model import Connections, Graph, connections
from nngraph.graph.references import neuron_names
from nngraph.spec import Spec
from nngraph.spec.edges import Kernel
from nngraph.tables.cells import fold, label
from nngraph.tables.market import NAMES, read_market
from nngraph.tables.table import log
from nngraph.tables.wiring import read_connections
from nngraph.tables.write import save_csv


def read(path: Path) -> Spec:
    """The network of linear neurons that a table or a Matrix Market file wires."""
    return graphs.spec_of(_of_market(path) if path.suffix.lower() == ".mtx" else _of_table(path), path)


def _of_market(path: Path) -> Any:
    matrix, names, is_symmetric = read_market(path)
    if matrix.shape[0] != matrix.shape[1]:
        remedy = f"Use it between two nodes, with `connect: {{file: {path.name}}}`."
        raise Error(f"this matrix is not square, so it is no network. {remedy}", place=str(path))
    columns = {"weight": matrix.data} | ({"symmetric": np.ones(matrix.nnz, bool)} if is_symmetric else {})
    return _as_graph(path, names, matrix.row, matrix.col, columns)


def _of_table(path: Path) -> Any:
    try:
        (names, source, target, weight, _), fields = read_connections(path)
    except Error as error:
        raise Error(f"{error} (In the place of a spec, a table is read as wiring.)") from None
    return _as_graph(path, names, source, target, fields if weight is None else {"weight": weight} | fields)


def _as_graph(path: Path, names: list[str], source: Ints, target: Ints, columns: dict[str, Any]) -> Any:
    graphs.check_size(len(names) + len(source), path)
    G: Any = nx.MultiDiGraph()
    G.add_nodes_from(names)
    G.add_edges_from(
        (names[tail], names[head], dict(zip(columns, values, strict=True)))
        for tail, head, *values in zip(
            *(part.tolist() for part in (source, target, *columns.values())), strict=True
        )
    )
    return G


def write(graph: Graph, path: Path) -> None:
    """Save a network that is nothing but its wiring."""
    writer = _writer(path)
    remedy = "Use .graphml or .yaml, or ask for the connections alone with `nngraph convert --wiring`."
    refuse(_beyond_wiring(graph, path.suffix.lower()), path, remedy)
    writer(graph, connections(graph.edges), path)


def write_wiring(graph: Graph, path: Path) -> None:
    """Save a network's connections, and nothing else of it."""
    _writer(path)(graph, connections(graph.edges), path)


def _writer(path: Path) -> Callable[[Graph, Connections, Path], None]:
    writer = {".csv": _edge_list, ".mtx": _market, ".npy": _array, **dict.fromkeys(graphs.WRITERS, _graph)}
    if path.suffix.lower() not in writer:
        whole = "a whole network as .yaml, .json or .safetensors"
        raise Error(f"wiring is written as {', '.join(writer)}, and {whole}. Use one.", place=str(path))
    return writer[path.suffix.lower()]


def _names(graph: Graph) -> list[str]:
    return neuron_names(graph, range(graph.size))


def _matrix(graph: Graph, found: Connections) -> coo_array:
    return coo_array((graph.values[found.slot], (found.source, found.target)), shape=(graph.size,) * 2)


def _is_symmetric(graph: Graph) -> np.ndarray:
    marks = np.array([bool(edge.spec.symmetric) for edge in graph.edges], bool)
    return marks.repeat([edge.size for edge in graph.edges] or 0)


def _has_own_delays(graph: Graph, found: Connections) -> bool:
    """Whether the delays differ from those that reading infers: 1 on a loop, else 0."""
    links = coo_array((np.ones(len(found.slot)), (found.source, found.target)), shape=(graph.size,) * 2)
    parts = connected_components(links, connection="strong")[1]
    return bool((found.delay != (parts[found.source] == parts[found.target])).any())


def _edge_list(graph: Graph, found: Connections, path: Path) -> None:
    names = np.array(_names(graph), object)
    columns = {"from": names[found.source], "to": names[found.target], "weight": graph.values[found.slot]}
    if _has_own_delays(graph, found):
        columns["delay"] = found.delay
    if (symmetric := _is_symmetric(graph)).any():
        columns["symmetric"] = symmetric.astype(int)
    _, firsts = np.unique(np.column_stack([found.source, found.target]), return_index=True)
    if (np.diff(firsts) < 0).any():
        log.warning(f"{path}: a list orders its neurons as they first appear, which is not as they were")
    save_csv(path, list(columns), columns.values())


def _market(graph: Graph, found: Connections, path: Path) -> None:
    symmetry = "symmetric" if len(found.slot) and _is_symmetric(graph).all() else "general"
    content = io.BytesIO()
    mmwrite(content, _matrix(graph, found), f" {NAMES} {json.dumps(_names(graph))}", symmetry=symmetry)
    with replacing(path) as draft:
        draft.write_bytes(content.getvalue())


def _array(graph: Graph, found: Connections, path: Path) -> None:
    limits.check(graph.size**2, limits.CONNECTIONS, "values in a dense matrix", "Use .mtx instead.")
    with replacing(path) as draft, draft.open("wb") as file:
        np.save(file, _matrix(graph, found).toarray())


def _graph(graph: Graph, found: Connections, path: Path) -> None:
    from nngraph.graph.networks import to_networkx

    G = to_networkx(graph)
    for fields in (G.graph, *G.nodes.values(), *(fields for *_, fields in G.edges(data=True))):
        for key in fields.keys() - {"weight", "delay"}:
            del fields[key]
    graphs.write_graph(G, path)


def _beyond_wiring(graph: Graph, suffix: str) -> Iterator[str]:
    spec, found = graph.spec, connections(graph.edges)
    for node in graph.node_list:
        for field in node.spec.changed(
            *sorted(graphs.NEURON_FIELDS - {"threshold", "bias", "state"}), "tiles"
        ):
            yield f"the `{field}` of {node.name!r}"
    for at, edge in enumerate(graph.edges):
        yield from (f"`{field}` in edges[{at}]" for field in edge.spec.changed("trainable", "bounds"))
        if isinstance(edge.spec.connect, Kernel):
            yield f"the shared weights of the `kernel` in edges[{at}]"
    symmetric, names = _is_symmetric(graph), _names(graph)
    present = {
        "`inputs`": len(graph.inputs),
        "a choice of `outputs`": not np.array_equal(graph.outputs, np.arange(graph.size)),
        "a `threshold`": graph.thresholds.any(),
        "a starting `state`": graph.state.any(),
        "a grid's `shape`": any(node.spec.shape for node in graph.node_list),
        "`dynamics`": spec.dynamics.update in ("serial", "random")
        or spec.dynamics.changed("max_ticks", "tolerance"),
        "`dtype`": spec.changed("dtype"),
        "`train`": spec.train,
        "a `delay` of its own": suffix != ".csv" and _has_own_delays(graph, found),
        "`symmetric`": suffix != ".csv" and symmetric.any() and (suffix == ".npy" or not symmetric.all()),
        "the names of neurons": suffix == ".npy" and names != list(map(str, range(graph.size))),
    }
    yield from (what for what, is_there in present.items() if is_there)
    if suffix == ".csv":
        alone = np.setdiff1d(np.arange(graph.size), np.union1d(found.source, found.target))
        yield from (f"the unconnected neuron {names[neuron]!r}" for neuron in alone)
        uses = Counter(fold(name) for name in names if len(name) > 2)  # Reading takes these for one name.
        yield from (
            f"the spelling of {name!r}" for name in names if label(name) != name or uses[fold(name)] > 1
        )
