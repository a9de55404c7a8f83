"""How a neuron and a line look, in the diagram and in its legend alike."""

from nngraph.view import colours
from nngraph.view.canvas import Canvas
from nngraph.view.colours import tint
from nngraph.view.routes import Curve

CROWDED = 120
"""More lines than this are drawn thin, translucent and undashed."""
SHAPES = {"input": "box", "hidden": "circle", "output": "doublecircle"}


def neuron_look(role: str, value: float | None = None) -> dict[str, object]:
    """Graphviz attributes. A `value` between −1 and 1 gives the fill; else the role does."""
    colour = colours.ROLES[role]
    plain = colours.PAPER if role == "hidden" else tint(colour, 0.22)
    return {
        "shape": SHAPES[role],
        "color": colours.INK if role == "hidden" else colour,
        "fillcolor": plain if value is None else colours.shade(value),
        "fontcolor": colours.PAPER if abs(value or 0) > 0.65 else colours.INK,
        "penwidth": 1.3,
    }


def line_colour(weight: float) -> str:
    return colours.POSITIVE if weight > 0 else colours.NEGATIVE if weight < 0 else colours.MUTED


def paint_line(
    canvas: Canvas,
    ends: tuple[str, str],
    curve: Curve,
    weight: float,
    strength: float,
    crowd: float = 0,
    dashed: bool = False,
    mutual: bool = False,
    **look: object,
) -> None:
    """Paint a line of a `strength` from 0 to 1, fainter the more that `crowd` exceeds 1."""
    if crowd > 1:
        width = 0.35 + 1.5 * strength
        opacity = (0.5 + 0.5 * strength) / crowd ** (0.42 - 0.27 * strength)
    else:
        width, opacity = 0.6 + (2.4 - crowd) * strength, 1 - 0.35 * crowd
    size = (0.3 if crowd > 1 else 0.62 - 0.25 * crowd) + 0.12 * strength
    heads = 1 if not mutual else 2 if crowd < 0.25 else 0
    colour = line_colour(weight) + (f"{round(255 * opacity):02x}" if opacity < 0.9 else "")
    look |= {"color": colour, "penwidth": width, "arrowsize": size} | ({"style": "dashed"} if dashed else {})
    canvas.curve(ends, curve, heads, 10 * size + 1.5 * width, **look)
