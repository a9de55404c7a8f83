"""What a network is made of: its weights as a matrix, and the receptive fields of its tiles."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from nngraph.arrays import Floats, Ints
from nngraph.errors import Error
from nngraph.files import PathLike
from nngraph.graph.model import Graph, Node, connections
from nngraph.graph.references import select
from nngraph.graph.site import places
from nngraph.network import Network
from nngraph.plan.tiling import offsets
from nngraph.plots import sheet
from nngraph.plots.cells import named_node
from nngraph.plots.sheet import Plot, panel
from nngraph.view.colours import INK, MUTED, PAPER, POSITIVE, SERIES, full_scale, tint
from nngraph.view.words import number

MOST_CELLS = 500
"""Along a side of a matrix. Beyond that, neurons share a cell, which shows their strongest weight."""

MOST_TILINGS = 64


def weights(
    net: Network,
    source: Any = None,
    target: Any = None,
    *,
    path: PathLike | None = None,
    ax: Axes | None = None,
) -> Plot:
    """The weights from `source` to `target`, by default all, summed over delays; or of an edge, by id."""
    graph, edges = net.core, net.core.edges
    if source is not None and target is None:
        edges = [edge for edge in edges if edge.spec.id == source] or edges
        source = source if edges is graph.edges else None
    found = connections(edges)
    sources, targets = (
        np.flatnonzero(np.bincount(ends)) if given is None else np.unique(select(graph, given, (name,)))
        for name, given, ends in (("source", source, found.source), ("target", target, found.target))
    )
    i, j = places(sources, found.source), places(targets, found.target)
    inside = (i >= 0) & (j >= 0)
    if not inside.any():
        raise Error("there are no weights here to show. Name neurons that an edge joins.")
    matrix = _matrix(i[inside], j[inside], graph.values[found.slot[inside]], len(sources), len(targets))
    is_small, is_pooled = max(matrix.shape) <= 12, matrix.size < len(sources) * len(targets)
    sides = 0.6 * np.array(matrix.shape[::-1]) if is_small else np.array(matrix.shape[::-1]) / 100
    with panel(path, ax, tuple(np.maximum(np.add(sides, (3, 2)), (6.2, 5)))) as axes:
        extent = -0.5, len(targets) - 0.5, len(sources) - 0.5, -0.5
        image, is_clipped = _paint(axes, matrix, extent, is_small)
        shape = np.clip(len(sources) / len(targets), 0.3, 3)
        axes.set(
            aspect="auto", box_aspect=shape, xlim=extent[:2], ylim=extent[2:], xlabel="to", ylabel="from"
        )
        sheet.framed(axes)
        sheet.name_axis(axes.xaxis, graph, targets)
        sheet.name_axis(axes.yaxis, graph, sources)
        label = "strongest weight" if is_pooled else "weight"
        sheet.scale(axes, image, label, "both" if is_clipped else "neither")
    return axes.figure


def _paint(axes: Any, matrix: Floats, extent: tuple[float, ...], is_small: bool) -> tuple[Any, bool]:
    """Gives the image, and whether a few weights lie past its scale, so as not to make the rest pale."""
    rows, columns = np.nonzero(~np.isnan(matrix))
    values = matrix[rows, columns]
    largest, usual = full_scale(values), full_scale(np.quantile(np.abs(values), 0.9))
    full = usual if largest > 3 * usual and not is_small else largest
    shades = sheet.SIGNED.with_extremes(bad=tint(MUTED, 0.12) if is_small else PAPER)
    look = {"cmap": shades, "vmin": -full, "vmax": full}
    image = axes.imshow(matrix, extent=extent, interpolation="nearest", **look)
    if is_small:
        sheet.write_cells(axes, matrix.round(2 - int(np.floor(np.log10(full)))) + 0, full, number)
    elif min(matrix.shape) > 150 and len(values) < matrix.size / 20:  # Lone cells would be too fine to see.
        x = (columns + 0.5) * (extent[1] + 0.5) / matrix.shape[1] - 0.5
        y = (rows + 0.5) * (extent[2] + 0.5) / matrix.shape[0] - 0.5
        on_top = np.argsort(np.abs(values))
        axes.scatter(x[on_top], y[on_top], 4, values[on_top], marker="s", linewidth=0, **look)
    return image, full < largest


def _matrix(i: Ints, j: Ints, values: Floats, rows: int, columns: int) -> Floats:
    """Each cell's weight, or NaN where nothing is connected."""
    from scipy.sparse import coo_array

    summed = coo_array((values, (i, j)), shape=(rows, columns)).tocsr().tocoo()
    shape = min(rows, MOST_CELLS), min(columns, MOST_CELLS)
    cells = summed.row * np.int64(shape[0]) // rows * shape[1] + summed.col * np.int64(shape[1]) // columns
    highest, lowest = np.full((2, shape[0] * shape[1]), np.nan)
    np.fmax.at(highest, cells, summed.data.astype(float))
    np.fmin.at(lowest, cells, summed.data.astype(float))
    return np.reshape(np.where(highest >= -lowest, highest, lowest), shape)


def fields(
    net: Network,
    x: Any = None,
    node: str | None = None,
    *,
    path: PathLike | None = None,
    ax: Axes | None = None,
) -> Plot:
    """The receptive fields of a `tiles` node along its first two axes, and those that `x` lies in.

    `x` has a value for each source of the tiles, and by default lies near the middle of their ranges.
    """
    graph = net.core
    shown = named_node(graph, node) if node else next((n for n in graph.node_list if n.spec.tiles), None)
    if shown is None or (tiles := shown.spec.tiles) is None:
        raise Error("receptive fields belong to a node with `tiles`, as in a CMAC. Name one as `node`.")
    low, high = tiles.range.T
    widths = (high - low) / tiles.resolution
    shifts = offsets(tiles.tilings, len(low)).T[:MOST_TILINGS]
    point = _point(x, low + (np.floor_divide(tiles.resolution, 2) + 0.5 / tiles.tilings) * widths)
    corners = (
        low
        + (np.floor((point.clip(low, high) - low) * (tiles.resolution / (high - low)) + shifts) - shifts)
        * widths
    )
    names = sheet.names(graph, _sources(graph, shown))
    with panel(path, ax, (6.4, 1.2 + 0.3 * min(len(shifts), 16)) if len(low) == 1 else (5, 4.8)) as axes:
        if len(low) == 1:
            _intervals(axes, low[0] - shifts[:, 0] * widths[0], corners[:, 0], widths[0], high[0])
            axes.axvline(point[0], color=INK, linewidth=1.2)
        else:
            _rectangles(axes, corners[:, :2], widths[:2], tiles.range[:2])
            axes.plot(*point[:2], "o", color=INK, markeredgecolor=PAPER, zorder=4)
            axes.set(ylabel=names[1], box_aspect=1)
        axes.set_xlabel(names[0])
        if len(low) == 1:
            axes.set_xlim(low[0], high[0])
        axes.set_title(f"{tiles.tilings:,} of {shown.size:,} cells are active")
    return axes.figure


def _point(x: Any, default: Floats) -> Floats:
    try:
        return default if x is None else np.asarray_chkfinite(x, float).reshape(default.shape)
    except (TypeError, ValueError):
        raise Error(
            f"expected one number for each of the {len(default)} sources of the tiles.", ("x",)
        ) from None


def _sources(graph: Graph, node: Node) -> Ints:
    return np.concatenate([edge.sources for edge in graph.edges if node.start in edge.targets])


def _intervals(axes: Any, firsts: Floats, active: Floats, width: float, high: float) -> None:
    """A row of cells for each tiling."""
    for row, (first, start) in enumerate(zip(firsts, active, strict=True), 1):
        axes.broken_barh([(first, high + width - first)], (row - 0.4, 0.8), color=sheet.FAINT, linewidth=0)
        axes.broken_barh([(start, width)], (row - 0.4, 0.8), color=POSITIVE, linewidth=0)
        if (high - first) / width <= 200:
            axes.vlines(np.arange(first, high + width, width), row - 0.4, row + 0.4, PAPER, linewidth=1.5)
    sheet.whole_numbers(axes.yaxis, "tiling")
    axes.set_ylim(len(firsts) + 0.6, 0.4)
    axes.spines["left"].set_visible(False)
    axes.tick_params(axis="y", length=0)


def _rectangles(axes: Any, corners: Floats, widths: Floats, ranges: Floats) -> None:
    """Each tiling's active cell over its grid, close enough to tell them apart."""
    middle = corners.mean(axis=0) + widths / 2
    left, right = np.maximum(middle - 2 * widths, ranges[:, 0]), np.minimum(middle + 2 * widths, ranges[:, 1])
    for at, corner in enumerate(corners):
        colour = SERIES[at] if len(corners) <= len(SERIES) else POSITIVE
        x, y = (corner + np.arange(-3, 5)[:, None] * widths).T
        faint = {"colors": tint(colour, 0.22), "linewidth": 0.7, "zorder": 0.5}
        axes.vlines(x, left[1], right[1], **faint)
        axes.hlines(y, left[0], right[0], **faint)
        axes.add_patch(
            Rectangle(tuple(corner), *widths, color=POSITIVE, alpha=0.8 / (len(corners) + 1), lw=0)
        )
        axes.add_patch(Rectangle(tuple(corner), *widths, fill=False, edgecolor=colour, lw=1.5, zorder=2))
    axes.set(xlim=(left[0], right[0]), ylim=(left[1], right[1]))
    sheet.framed(axes)
