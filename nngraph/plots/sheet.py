"""The figure that every plot is drawn on, and the look that they share."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from io import BytesIO
from textwrap import shorten
from threading import RLock
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from nngraph import files
from nngraph.arrays import Floats, Ints
from nngraph.errors import Error
from nngraph.files import PathLike, replacing
from nngraph.graph.model import Graph
from nngraph.graph.references import neuron_names
from nngraph.view import colours
from nngraph.view.colours import INK, MUTED, PAPER, POSITIVE, SERIES, tint

FORMATS = (".png", ".svg", ".pdf")
FAINT = tint(MUTED, 0.2)
SIGNED = LinearSegmentedColormap.from_list("signed", colours.DIVERGING, 255).with_extremes(bad=FAINT)
RISING = LinearSegmentedColormap.from_list("rising", [PAPER, POSITIVE])
INKED = LinearSegmentedColormap.from_list("inked", [PAPER, INK])

MOST_NAMES = 40
"""An axis names up to this many neurons one by one."""

FALLBACK_FONTS = (
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "PingFang SC",
    "Microsoft YaHei",
    "Arial Unicode MS",
)

STYLE: dict[Any, Any] = {
    "axes.prop_cycle": f"cycler(color={list(SERIES)})",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": MUTED,
    "axes.labelcolor": INK,
    "axes.titlelocation": "left",
    "axes.titlesize": 12,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "font.size": 11,
    "grid.color": FAINT,
    "legend.frameon": False,
    "legend.fontsize": 10,
    "lines.linewidth": 1.8,
    "svg.fonttype": "none",
    "svg.hashsalt": "nngraph",
    "text.color": INK,
    "text.parse_math": True,
    "text.usetex": False,
    **{f"{axis}tick.color": MUTED for axis in "xy"},
    **{f"{axis}tick.labelcolor": INK for axis in "xy"},
    **{f"{axis}tick.labelsize": 10 for axis in "xy"},
}

_ONE_AT_A_TIME = RLock()  # Matplotlib's settings are global.


@cache
def _fonts() -> list[str]:
    from matplotlib.font_manager import get_font_names

    return ["sans-serif", *sorted(set(FALLBACK_FONTS) & set(get_font_names()))]


@contextmanager
def styled() -> Iterator[None]:
    """Matplotlib with this package's settings, and afterwards with the user's again."""
    with _ONE_AT_A_TIME, mpl.rc_context(STYLE | {"font.family": _fonts()}):
        yield


def suffix_of(path: PathLike, formats: Sequence[str] = FORMATS) -> str:
    """The format that a path asks for."""
    return files.suffix_of(path, formats, "this plot")


class Plot(Figure):
    """A Matplotlib figure that pyplot knows nothing of until it is shown. A notebook displays it."""

    def save(self, path: PathLike, dpi: float = 150) -> None:
        """Write a ``.png``, ``.svg`` or ``.pdf`` file, whole or not at all."""
        undated = {".svg": {"Date": None}, ".pdf": {"CreationDate": None}}.get(suffix_of(path))
        with styled(), replacing(path) as draft:
            self.savefig(draft, dpi=dpi, metadata=undated, bbox_inches="tight")

    def show(self, warn: bool = True) -> None:
        """Open it in a window."""
        from matplotlib import pyplot

        pyplot.figure(FigureClass=lambda **settings: self)  # type: ignore[arg-type]
        pyplot.show()

    def _repr_png_(self) -> bytes:
        with styled(), BytesIO() as stream:
            self.savefig(stream, format="png", bbox_inches="tight")
            return stream.getvalue()


@contextmanager
def sheet(path: PathLike | None, size: tuple[float, float]) -> Iterator[Plot]:
    """A new plot, which is saved to `path` once it has been drawn."""
    with styled():
        plot = Plot(size, layout="compressed")
        yield plot
        if path is not None:
            plot.save(path)


@contextmanager
def panel(path: PathLike | None, ax: Axes | None, size: tuple[float, float] = (6.4, 4.2)) -> Iterator[Any]:
    """The axes of a new plot, or the user's own."""
    if ax is not None and path is not None:
        raise Error("give `path` or `ax`, not both. Save a figure of your own with its `savefig`.")
    with sheet(path, size) as plot:
        yield plot.add_subplot() if ax is None else ax


def text(name: object) -> str:
    r"""A user's name as Matplotlib must be given it, to show it as it is and not as mathematics.

    >>> print(text("from $5 to $6"))
    from \$5 to \$6
    """
    shown = "".join(letter if letter.isprintable() else " " for letter in str(name))
    return (shown if len(shown) <= 40 else shorten(shown, 40, placeholder="") or shown[:40]).replace(
        "$", r"\$"
    )


def names(graph: Graph, neurons: Ints) -> list[str]:
    """Ready to write: the columns that these inputs or outputs were trained on, or else their references."""
    trained = graph.spec.trained
    ends = [(graph.inputs, trained.inputs), (graph.outputs, trained.targets)] if trained else []
    for end, columns in ends:
        if columns and len(columns) == len(end) and np.array_equal(neurons, end):
            return list(map(text, columns))
    return list(map(text, neuron_names(graph, neurons)))


def name_axis(axis: Axis, graph: Graph, neurons: Ints) -> None:
    """Mark an axis whose places 0, 1, 2... are these neurons: by name, by node or by number."""
    owners = graph.owners[neurons]
    starts = np.flatnonzero(np.diff(owners, prepend=-1))
    if len(starts) == 1:
        node = graph.node_list[owners[0]]
        axis.set_label_text(f"{axis.get_label_text()} {text(node.name)}".strip())
        step = -(-len(neurons) // (MOST_NAMES if node.labels else 12))
        places = np.arange(0, len(neurons), step if node.labels or step == 1 else _round_step(step))
        labels = [text(node.labels[at] if node.labels else at) for at in neurons[places] - node.start]
    elif len(neurons) <= MOST_NAMES:
        places, labels = np.arange(len(neurons)), list(map(text, neuron_names(graph, neurons)))
    else:
        sizes = np.diff(starts, append=len(neurons))
        shown = np.flatnonzero(sizes * 4 * MOST_NAMES >= len(neurons))[:: -(-len(starts) // MOST_NAMES)]
        places, labels = (
            (starts + (sizes - 1) / 2)[shown],
            [text(graph.node_list[owner].name) for owner in owners[starts[shown]]],
        )
        axis.set_ticks(starts[1:][:MOST_NAMES] - 0.5, minor=True)
        axis.set_tick_params(length=0)
        axis.grid(True, "minor", color=MUTED, linewidth=0.6)
    write_ticks(axis, places, labels)


def _round_step(least: int) -> int:
    return next(step * 10**power for power in range(10) for step in (1, 2, 5) if step * 10**power >= least)


def write_ticks(axis: Axis, places: Any, labels: list[str]) -> None:
    """Put labels along an axis: smaller if they are many, and on end if they would collide."""
    is_crowded = axis.axis_name == "x" and len(labels) * max(map(len, labels), default=0) > 40  # type: ignore[attr-defined]
    axis.set_ticks(places, labels, rotation=90 * is_crowded, fontsize=10 if len(labels) <= 20 else 7)


def whole_numbers(axis: Axis, label: str) -> None:
    """An axis that counts."""
    axis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    axis.set_label_text(label)


def marker(kind: int) -> str:
    """A class's mark. Past the palette, a colour comes again with another shape."""
    return "os^DvPX*"[(kind + kind // len(SERIES)) % 8]


def stroke(points: int) -> dict[str, Any]:
    """The look of a curve: dots on a short one, and a finer line for a long one."""
    return {
        "marker": "o" if points <= 30 else "",
        "markersize": 4,
        "linewidth": 1.8 if points <= 300 else 1.1,
    }


def key(ax: Any, handles: Sequence[Any], labels: Sequence[str]) -> None:
    """A legend beside the axes, where it hides nothing."""
    if len(handles):
        ax.legend(handles, labels, loc="upper left", bbox_to_anchor=(1.01, 1), borderaxespad=0)


def scale(ax: Any, image: Any, label: str, extend: str = "neither") -> None:
    """A colour bar beside the axes."""
    bar = ax.figure.colorbar(image, ax=ax, label=label, pad=0.03, aspect=25, extend=extend)
    bar.outline.set_visible(False)


def shading(values: Any, one_sided: Any = RISING) -> dict[str, Any]:
    """Colours for these values: white is 0, and the two signs differ."""
    full = colours.full_scale(np.nan_to_num(values))
    if (np.asarray(values) < 0).any():
        return {"cmap": SIGNED, "vmin": -full, "vmax": full}
    return {"cmap": one_sided, "vmin": 0, "vmax": full}


def framed(ax: Any) -> None:
    """Axes that hold a picture have a thin line all round."""
    ax.spines[:].set(visible=True, color=tint(MUTED, 0.5), linewidth=0.6)
    ax.tick_params(length=0)


def write_cells(ax: Any, values: Floats, full: float, spell: Callable[[Any], str]) -> None:
    """Write each number of a small matrix on its cell."""
    size = 11 if max(values.shape) <= 6 else 9
    for (row, column), value in np.ndenumerate(values):
        if not np.isnan(value):
            colour = PAPER if abs(value) > 0.65 * full else INK
            ax.text(column, row, spell(value), ha="center", va="center", color=colour, fontsize=size)
