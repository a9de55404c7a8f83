"""What a network computes, beside its data: the fitted function, and the regions of its classes."""

from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from nngraph.analysis.cases import Cases, cases, own_data
from nngraph.arrays import Floats
from nngraph.data import classes
from nngraph.data.levels import levels
from nngraph.errors import Error, counted, suggest
from nngraph.files import PathLike
from nngraph.graph.references import neuron_names, select
from nngraph.network import Network
from nngraph.plots import sheet
from nngraph.plots.sheet import Plot, panel, text
from nngraph.view.colours import INK, MUTED, PAPER, SERIES, tint

MARKERS = "os^DvPX*"
MOST_POINTS = 3000
"""More rows of data than this are thinned evenly."""
MOST_TICKS = 300
MOST_CLASSES = 40
"""More classes than this have no borders drawn, and more than half as many no key."""


class Section:
    """A line or a plane through the space of the inputs, along which the others stay at their means."""

    def __init__(self, net: Network, tried: Cases | None, chosen: Any, limits: Any) -> None:
        graph, self.net = net.core, net
        if not len(graph.inputs):
            raise Error("this network has no inputs to vary. Plot its traces or its recall instead.")
        if tried and tried.samples.starts is not None:
            raise Error("the data is a sequence, so the answer depends on the past. Plot the function.")
        self.names = sheet.names(graph, graph.inputs)
        self.columns = list(range(len(graph.inputs)))[:2] if chosen is None else self._columns(chosen)
        if not 1 <= len(self.columns) <= 2 or len(set(self.columns)) < len(self.columns):
            raise Error("name one input, or two different ones.", ("inputs",))
        self.centre = tried.samples.inputs.mean(axis=0) if tried else net.runner.resting_inputs()
        self.limits = self._around(tried) if limits is None else self._checked(limits)

    def _columns(self, chosen: Any) -> list[int]:
        """Inputs by their position, their column's name, or a reference."""
        graph, columns = self.net.core, []
        for name in chosen if isinstance(chosen, list | tuple) else [chosen]:
            if isinstance(name, int) and 0 <= name < len(graph.inputs):
                columns.append(name)
            elif text(name) in self.names:
                columns.append(self.names.index(text(name)))
            elif isinstance(name, str) and name.partition(".")[0] in graph.nodes:
                neurons = select(graph, name, ("inputs",))
                columns += np.nonzero(neurons[:, None] == graph.inputs)[1].tolist()
            else:
                raise Error(f"there is no input {name!r}. {suggest(name, self.names)}", ("inputs",))
        return columns

    def _around(self, tried: Cases | None) -> Floats:
        graph = self.net.core
        tiles = next((node.spec.tiles for node in graph.nodes.values() if node.spec.tiles), None)
        if tiles and len(tiles.range) == len(graph.inputs) and not any(n.scaling for n in graph.node_list):
            return tiles.range[self.columns]
        if tried is None:
            return self.centre[self.columns, None] + np.array([-2.0, 2.0])
        values = tried.samples.inputs[:, self.columns]
        share = 0.03 if len(self.columns) == 1 else 0.3 if len(values) <= 10 else 0.08
        margin = np.where(np.ptp(values, axis=0) > 0, share * np.ptp(values, axis=0), 1)
        return np.column_stack([values.min(axis=0) - margin, values.max(axis=0) + margin])

    def _checked(self, limits: Any) -> Floats:
        try:
            ends = np.broadcast_to(np.asarray_chkfinite(limits, float).reshape(-1, 2), (len(self.columns), 2))
            if (ends[:, 0] < ends[:, 1]).all():
                return ends
        except (TypeError, ValueError):
            pass
        raise Error("expected [low, high], or one such pair for each input that varies.", ("limits",))

    def grid(self) -> tuple[list[Floats], Floats]:
        """The places along each axis, and the inputs at each point, as ``[y][x]`` for a plane."""
        cost = max(self.net.plan.cost * (20 if self.net.plan.memory else 1), 50 * len(self.centre))
        steps = 1000 if len(self.columns) == 1 else int(np.clip(np.sqrt(1e9 / cost), 40, 400))
        axes = [np.linspace(low, high, steps) for low, high in self.limits]
        points = np.tile(self.centre, (*[steps] * len(axes), 1))
        points[..., self.columns] = np.stack(np.meshgrid(*axes), axis=-1)
        return axes, points

    def label(self, axes: Any) -> None:
        for way, column, ends in zip("xy", self.columns, self.limits, strict=False):
            axes.set(**{f"{way}label": self.names[column], f"{way}lim": ends})
        if others := len(self.centre) - len(self.columns):
            axes.set_title(f"with {counted(others, 'other input')} at the mean", color=MUTED, fontsize=10)


def _data(net: Network, X: Any, Y: Any, reading: dict[str, Any]) -> Cases | None:
    """A plot can do without data if there is none to be had."""
    has_data = X is not None or Y is not None or own_data(net.core) is not None
    return cases(net.runner, X, Y, **reading) if has_data else None


def thinned(count: int) -> slice:
    return slice(None, None, -(-count // MOST_POINTS))


def function(
    net: Network,
    X: Any = None,
    Y: Any = None,
    *,
    inputs: Any = None,
    output: Any = None,
    limits: Any = None,
    path: PathLike | None = None,
    ax: Axes | None = None,
    **reading: Any,
) -> Plot:
    """The outputs beside the targets: as a curve, a surface, over the ticks, or one against the other.

    `inputs` names one or two to vary within `limits`, and `output` the outputs to show.
    """
    graph, tried = net.core, _data(net, X, Y, reading)
    shown = np.arange(min(len(graph.outputs), len(SERIES)))
    if output is not None:
        shown = np.nonzero(select(graph, output, ("output",))[:, None] == graph.outputs)[1]
        if not len(shown):
            raise Error(f"is no output. {suggest('', neuron_names(graph, graph.outputs[:13]))}", ("output",))
    names = np.array(sheet.names(graph, graph.outputs))[shown].tolist()
    with panel(path, ax) as axes:
        if tried and tried.samples.starts is not None:
            _over_ticks(axes, tried, tried.outputs(net.runner), shown, names)
        elif tried and tried.samples.targets is not None and len(graph.inputs) > 2 and inputs is None:
            _against_targets(
                axes, tried.samples.targets[:, shown], tried.outputs(net.runner)[:, shown], names
            )
        else:
            section = Section(net, tried, inputs, limits)
            (_curve if len(section.columns) == 1 else _surface)(axes, section, tried, shown, names)
            section.label(axes)
    return axes.figure


def _outputs_key(axes: Any, curves: list[Any], names: list[str], extras: dict[str, Any]) -> None:
    labels = ["network"] if len(names) == 1 else names
    axes.set_ylabel(names[0] if len(names) == 1 else "output")
    if len(curves) + len(extras) > 1:
        sheet.key(axes, [*curves, *extras.values()], [*labels, *extras])


def _curve(axes: Any, section: Section, tried: Cases | None, shown: Any, names: list[str]) -> None:
    ([x], points), extras = section.grid(), {}
    curves = axes.plot(x, section.net.run(points).outputs[:, shown], zorder=3)
    if tried and tried.samples.targets is not None:
        rows = thinned(len(tried.held))
        at, held = tried.samples.inputs[rows, section.columns[0]], tried.held[rows]
        for curve, targets in zip(curves, tried.samples.targets[rows][:, shown].T, strict=True):
            colour = MUTED if len(curves) == 1 else tint(curve.get_color(), 0.6)
            for label, part, face in ("data", ~held, colour), ("held out", held, PAPER):
                if part.any():
                    extras[label] = axes.scatter(
                        at[part], targets[part], 18, facecolor=face, edgecolor=colour
                    )
    _outputs_key(axes, curves, names, extras)


def _surface(axes: Any, section: Section, tried: Cases | None, shown: Any, names: list[str]) -> None:
    _, points = section.grid()
    values = section.net.run(points).outputs[..., shown[0]]
    look = sheet.shading(values if values.min() < -0.05 * values.max() else values.clip(0))
    image = axes.imshow(values, extent=section.limits.ravel(), origin="lower", aspect="auto", **look)
    if tried and tried.samples.targets is not None and len(tried.held) <= 500:
        at, targets = tried.samples.inputs[:, section.columns].T, tried.samples.targets[:, shown[0]]
        size = 90 if len(targets) <= 20 else 14
        axes.scatter(*at, size, targets, edgecolor=INK, linewidth=0.4, **look)
    axes.set_box_aspect(1)
    sheet.framed(axes)
    sheet.scale(axes, image, names[0])


def _against_targets(axes: Any, targets: Floats, outputs: Floats, names: list[str]) -> None:
    rows = thinned(len(targets))
    dots = [
        axes.scatter(*pair, 14, alpha=0.7, lw=0)
        for pair in zip(targets[rows].T, outputs[rows].T, strict=True)
    ]
    axes.axline([np.nanmean(targets)] * 2, slope=1, color=MUTED, linewidth=1, linestyle="--")
    _outputs_key(axes, dots, names, {})
    axes.set(xlabel="target", aspect="equal")


def _over_ticks(axes: Any, tried: Cases, outputs: Floats, shown: Any, names: list[str]) -> None:
    """The first sequence that is scored, from the first tick that is."""
    _, targets, starts = tried.samples
    assert starts is not None
    start, stop = next(((a, b) for a, b in pairwise(starts) if tried.held[b - 1]), starts[:2])
    rows = np.arange(start + int(tried.scored[start:stop].argmax()), stop)[:MOST_TICKS]
    ticks, extras = rows - start + 1, {}
    curves = axes.plot(ticks, outputs[rows][:, shown], linewidth=1.3, zorder=3)
    for curve, wanted in zip(curves, () if targets is None else targets[rows][:, shown].T, strict=False):
        colour = tint(MUTED if len(curves) == 1 else curve.get_color(), 0.45)
        marker = "o" * bool(np.isnan(wanted).any())
        [extras["target"]] = axes.plot(ticks, wanted, color=colour, linewidth=3.2, marker=marker)
    _outputs_key(axes, curves, names, extras)
    notes = ["held out"] * bool(tried.held.any()) + ["with the targets fed back"] * tried.reading.teacher
    sheet.whole_numbers(axes.xaxis, ", ".join(["tick", *notes]))
    axes.margins(x=0.01)


def regions(
    net: Network,
    X: Any = None,
    Y: Any = None,
    *,
    inputs: Any = None,
    limits: Any = None,
    lines: Any = None,
    path: PathLike | None = None,
    ax: Axes | None = None,
    **reading: Any,
) -> Plot:
    """The class given at each point of a plane of two `inputs`, under the data.

    `lines` names neurons, such as a hidden layer, for which to draw where the net input is 0.
    """
    graph, tried = net.core, _data(net, X, Y, reading)
    section = Section(net, tried, inputs, limits)
    if len(section.columns) != 2:
        raise Error("decision regions need two inputs. Plot the function instead.")
    names = (tried and tried.classes) or classes.names(graph) or _unnamed_classes(net)
    (x, y), points = section.grid()
    result = net.run(points, record="net_inputs" if lines is not None else False)
    given = classes.decide(graph, result.outputs)
    colours = [SERIES[at % len(SERIES)] for at in range(len(names))]
    washes = [tint(colour, 0.2 + 0.13 * (at // len(SERIES) % 3)) for at, colour in enumerate(colours)]
    with panel(path, ax, (6.4, 4.6)) as axes:
        look = {"cmap": ListedColormap(washes), "vmin": -0.5, "vmax": len(names) - 0.5}
        axes.imshow(given, extent=section.limits.ravel(), origin="lower", aspect="auto", **look)
        _borders(axes, x, y, result.outputs, given, net)
        entries: list[tuple[Any, str]] = [
            (Patch(color=wash), text(name)) for wash, name in zip(washes, names, strict=True)
        ]
        if tried and tried.samples.targets is not None:
            entries = _samples(axes, section, tried, colours, names)
        if lines is not None:
            for s in np.moveaxis(result.net_inputs[lines][:, :, -1], -1, 0):
                _zero_line(axes, x, y, s, colors=MUTED, linestyles="--")
            entries.append((Line2D([], [], color=MUTED, linestyle="--", linewidth=1), "net input 0"))
        elif tried and tried.samples.targets is None:
            axes.scatter(*tried.samples.inputs[thinned(len(tried.held))][:, section.columns].T, 6, INK, lw=0)
        if len(names) <= MOST_CLASSES / 2:
            sheet.key(axes, *zip(*entries, strict=True))
        section.label(axes)
        axes.set_box_aspect(1)
        sheet.framed(axes)
    return axes.figure


def _unnamed_classes(net: Network) -> list[str]:
    if len(net.core.outputs) > 1:
        return neuron_names(net.core, net.core.outputs)
    return [f"{end[0]:g}" for end in levels(net.core, net.core.outputs)[:2]]


def _zero_line(axes: Any, x: Floats, y: Floats, values: Floats, **look: Any) -> None:
    if values.min() < 0 < values.max():
        axes.contour(x, y, values, [0], linewidths=1, **look)


def _borders(axes: Any, x: Floats, y: Floats, outputs: Floats, given: Any, net: Network) -> None:
    """Draw where each class's lead over all the others is 0."""
    if outputs.shape[-1] == 1:
        low, high, _ = levels(net.core, net.core.outputs)
        _zero_line(axes, x, y, 2 * outputs[..., 0] - low - high, colors=INK)
    elif len(present := np.unique(given)) <= MOST_CLASSES:
        second, first = np.moveaxis(np.sort(outputs[..., present], axis=-1)[..., -2:], -1, 0)[[0, -1]]
        for at in present:
            _zero_line(axes, x, y, outputs[..., at] - np.where(given == at, second, first), colors=INK)


def _samples(
    axes: Any, section: Section, tried: Cases, colours: list[str], names: list[str]
) -> list[tuple[Any, str]]:
    """Draw the data by class, with held-out rows hollow. Gives the entries for the legend."""
    inputs, targets, _ = tried.samples.rows(thinned(len(tried.held)))
    assert targets is not None
    true = np.where(np.isnan(targets).any(axis=1), -1, classes.decide(section.net.core, targets))
    held, entries = tried.held[thinned(len(tried.held))], []
    size = 110 if len(true) <= 20 else 30 if len(true) <= 500 else 10
    for at, (colour, name) in enumerate(zip(colours, names, strict=True)):
        marker = MARKERS[(at + at // len(MARKERS)) % len(MARKERS)]
        for part, face, edge, width in (held, PAPER, colour, 1.1), (~held, colour, PAPER, 0.5):
            x, y = inputs[part & (true == at)][:, section.columns].T
            dots = axes.scatter(x, y, size, marker=marker, facecolor=face, edgecolor=edge, lw=width, zorder=3)
        entries.append((dots, text(name)))
    if held.any():
        entries.append((axes.scatter([], [], size, facecolor=PAPER, edgecolor=MUTED), "held out"))
    return entries
