"""A slow interpreter that is short enough to check by eye. It is the judge of the engine."""

import math

import networkx as nx
import numpy as np

from nngraph.graph.model import connections

FUNCTIONS = {
    "linear": lambda z: z,
    "sigmoid": lambda z: 0.5 + 0.5 * math.tanh(z / 2),
    "tanh": math.tanh,
    "relu": lambda z: max(z, 0),
    "exp": math.exp,
    "sin": math.sin,
    "abs": abs,
}


class Plain:
    """One sample of a deterministic network, a neuron at a time."""

    def __init__(self, net, start=None, clamp=None):
        self.net, self.graph, self.clamp, self.ticks = net, net.core, clamp or {}, 0
        self.node = [node for node in self.graph.nodes.values() for _ in range(node.size)]
        self.incoming = [[] for _ in self.node]
        for source, target, slot, delay in zip(*connections(self.graph.edges), strict=True):
            self.incoming[target].append((source, float(self.graph.values[slot]), delay))
        for edge in self.graph.edges:
            if self.node[edge.targets[0]].spec.tiles:
                self.incoming[edge.targets[0]] += [(source, None, edge.delay) for source in edge.sources]
        self.u = [float((start or {}).get(i, value)) for i, value in enumerate(self.graph.state)]
        x = list(self.u)
        for unit in map(self.members, {self.leader(i) for i in range(len(x))} - set(self.graph.inputs)):
            if self.node[unit[0]].spec.tau is not None:
                x[unit[0] : unit[-1] + 1] = self.fire(unit, [self.u[i] for i in unit], self.u)
        self.past = [x]

    def field(self, name, i):
        node = self.node[i]
        return float(np.broadcast_to(getattr(node.spec, name), node.size)[i - node.start])

    def leader(self, i):
        spec = self.node[i].spec
        return self.node[i].start if spec.tiles or spec.activation in ("softmax", "winner") else i

    def members(self, leader):
        return [i for i in range(self.node[leader].start, self.node[leader].stop) if self.leader(i) == leader]

    def order(self):
        """Topological order of the delay-0 connections; within a loop, as declared or as drawn."""
        arcs = nx.DiGraph()
        arcs.add_nodes_from({self.leader(i) for i in range(len(self.node))} - set(self.graph.inputs))
        for i, incoming in enumerate(self.incoming):
            if i not in self.graph.inputs:
                arcs.add_edges_from(
                    (self.leader(j), self.leader(i)) for j, _, delay in incoming if delay == 0
                )
        loops, drawn = nx.condensation(arcs), list(self.net.runner.turns(self.graph.spec.seed, self.ticks))
        for loop in nx.topological_sort(loops):
            units = set(loops.nodes[loop]["members"]) - set(self.graph.inputs)
            yield from sorted(units, key=lambda unit: drawn.index(unit) if unit in drawn else unit)

    def tick(self, inputs):
        x, old = list(self.past[-1]), self.past[-1]
        for i, value in [*zip(self.graph.inputs, inputs, strict=True), *self.clamp.items()]:
            x[i] = float(value)

        def read(source, delay):
            return x[source] if delay == 0 else self.past[max(len(self.past) - delay, 0)][source]

        for unit in map(self.members, self.order()):
            spec = self.node[unit[0]].spec
            if spec.tiles:
                new = self.cells(
                    spec.tiles, [read(source, delay) for source, _, delay in self.incoming[unit[0]]]
                )
            else:
                s = [
                    self.net_input(i, [(read(j, delay), w) for j, w, delay in self.incoming[i]]) for i in unit
                ]
                for k, i in enumerate(unit if spec.tau is not None else ()):
                    pace = 1 - math.exp(-self.graph.spec.dynamics.dt / self.field("tau", i))
                    s[k] = self.u[i] = self.u[i] + pace * (s[k] - self.u[i])
                new = self.fire(unit, s, old)
            for i, value in zip(unit, new, strict=True):
                x[i] = self.clamp.get(i, (1 - self.field("leak", i)) * old[i] + self.field("leak", i) * value)
        self.past.append(x)
        self.ticks += 1
        return x

    def net_input(self, i, terms):
        total = {
            "sum": sum(w * x for x, w in terms),
            "distance": -sum((x - w) ** 2 for x, w in terms),
            "product": math.prod(w * x for x, w in terms) if terms else 0,
        }[self.node[i].spec.combine]
        return total - float(self.graph.values[self.graph.threshold_slots[i]])

    def fire(self, unit, s, old):
        z, i = np.array([self.field("gain", i) for i in unit]) * s, unit[0]
        spec = self.node[i].spec
        if spec.activation == "softmax":
            return list(np.exp(z - z.max()) / np.exp(z - z.max()).sum())
        if spec.activation == "winner":
            return [float(k == z.argmax()) for k in range(len(unit))]
        if spec.activation in ("step", "sign"):
            low = -1.0 if spec.activation == "sign" else 0.0
            return [old[i] if z[0] == 0 and spec.tie == "hold" else 1.0 if z[0] >= 0 else low]
        if spec.activation == "ramp":
            return [min(max(z[0], self.field("low", i)), self.field("high", i))]
        if isinstance(spec.activation, str):
            return [FUNCTIONS[spec.activation](z[0])]
        return [np.interp(z[0], *spec.activation.table.T)]

    @staticmethod
    def cells(tiles, point):
        resolution, (low, high) = np.broadcast_to(tiles.resolution, len(point)), tiles.range.T
        place = (np.clip(point, low, high) - low) / (high - low) * resolution
        active = np.zeros((tiles.tilings, *(resolution + 1)))
        for t in range(tiles.tilings):
            shift = t * (2 * np.arange(len(point)) + 1) % tiles.tilings / tiles.tilings
            active[(t, *np.floor(place + shift).astype(int))] = 1
        return list(active.ravel())


def trace(net, sequence, **options):
    """Every neuron at every tick."""
    plain = Plain(net, **options)
    return np.array([plain.tick(row) for row in sequence])
