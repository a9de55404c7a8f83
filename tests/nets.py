"""Small networks that several tests use."""

import nngraph


def network(nodes, *edges, inputs=("x",), outputs=("y",), **top):
    """Edges are ``(from, to)`` or ``(from, to, fields)``."""
    edges = [{"from": source, "to": target, **dict(*fields)} for source, target, *fields in edges]
    inputs = [name for name in inputs if name.split(".")[0] in nodes]
    return nngraph.load({"inputs": inputs, "outputs": list(outputs), "nodes": nodes, "edges": edges, **top})


def line(weight=0, y=None, delay=None, inputs=1, **top):
    """x → y"""
    return network(
        {"x": {"size": inputs}, "y": y or {}}, ("x", "y", {"weight": weight, "delay": delay}), **top
    )


def perceptrons(*sizes, hidden="tanh", output="linear", scale=None, **top):
    """Layers joined all to all, by edges with the ids e0, e1..."""
    names = ["x", *(f"h{k}" for k in range(len(sizes) - 2)), "y"]
    nodes = {name: {"size": size, "activation": hidden} for name, size in zip(names, sizes, strict=True)}
    nodes["x"], nodes["y"]["activation"] = {"size": sizes[0], "scale": scale}, output
    return network(nodes, *((names[k], names[k + 1], {"id": f"e{k}"}) for k in range(len(sizes) - 1)), **top)


def memory(size, update="serial", edge=None, **node):
    """One node, y, wired to itself."""
    node = {"size": size, "activation": "sign", **node}
    return network(
        {"y": node}, ("y", "y", {"connect": "others", **(edge or {})}), dynamics={"update": update}
    )
