"""Captions, names and labels, each put where it covers least."""

import numpy as np

from nngraph.view import colours
from nngraph.view.blocks import Block
from nngraph.view.canvas import Canvas, extent
from nngraph.view.diagram import NAME, SUBTITLE, TITLE, Diagram
from nngraph.view.links import ROUTED, Link
from nngraph.view.routes import Board, Shape, along
from nngraph.view.styles import line_colour

BOLD = "Helvetica-Bold"
MOST_NAMED = 40
"""The most neurons that are named in a cloud."""

# Near the middle, but not on it, where the lines between two layers cross.
STOPS = np.array([0.3, 0.7, 0.25, 0.75, 0.36, 0.64, 0.2, 0.8, 0.43, 0.57, 0.5, 0.15, 0.85, 0.1, 0.9])
TURNS = np.exp(1j * np.pi / 6 * np.array([0, 1, -1, 2, -2, 3, -3, 4, -4, 5, -5, 6]))


def write_captions(canvas: Canvas, board: Board, diagram: Diagram) -> None:
    """Under each block. When unrolled, to the left of each row, with the ticks under the blocks."""
    margin = max(block.half.real + block.width / 2 for block in diagram.blocks) + 14
    lowest = min(block.centre.imag for block in diagram.blocks)
    for index, (block, (title, subtitle)) in enumerate(zip(diagram.blocks, diagram.captions, strict=True)):
        foot = block.centre - 1j * block.half.imag
        if block.tick is None:
            between = foot - 1j * (block.below - 2 * extent(subtitle, SUBTITLE).imag)
        else:
            between = complex(-margin, block.centre.imag)
        texts = [(title, TITLE, between, 1j), (subtitle, SUBTITLE, between, -1j)] * (not block.tick)
        if block.tick is not None and (diagram.staggered or block.centre.imag == lowest):
            texts.append((f"t = {block.tick + 1}", SUBTITLE, foot - 3j, -1j))
        for text, size, point, way in filter(lambda entry: entry[0], texts):
            half = extent(text, size)
            look = {"fontname": BOLD} if size == TITLE else {"colour": colours.MUTED}
            board.add(Shape(point + way * half.imag, half))
            canvas.text(point + way * half.imag, text, size, **look, **{"class": f"caption of-b{index}"})


def write_names(canvas: Canvas, board: Board, diagram: Diagram) -> None:
    for index, block in enumerate(diagram.blocks):
        if block.form == "cloud":
            _name_notable(canvas, board, diagram, block)
        for neuron in block.neurons.tolist() if diagram.named(block) else ():
            shape, name = diagram.shapes[neuron], diagram.short_name(neuron)
            size = NAME if shape.half.real > 7 else 9
            half, outward = extent(name, size), shape.centre - block.centre
            if block.round:
                way = outward / abs(outward) if abs(outward) > 1 else 1j
                way = np.sign(way.real) if block.form == "star" and way != 1j else way
                ways = way * TURNS[: 1 if block.size > 16 else 7]
                choices = np.concatenate([_beside(shape, half, ways, gap) for gap in (6, 18, 30)])
            else:
                way = {"input": -1, "output": 1}.get(diagram.block_roles[index], 1j if diagram.roomy else -1)
                edge = shape._replace(half=complex(block.half.real, shape.half.imag), round=False)
                choices = _beside(edge, half, np.array([way]), 3)
            look = {"fillcolor": colours.PAPER + "d0"} if abs(outward) <= 1 or way == -1 else {}
            canvas.text(board.place(half, choices).centre, name, size, **look)


def _beside(shape: Shape, half: complex, ways: np.ndarray, gap: float) -> np.ndarray:
    """Where a text's centre may go so that it stands just clear of a shape, in each of these directions."""
    rims = np.array([shape.rim(shape.centre + way) for way in ways]) + gap * ways
    return rims + half.real * np.clip(ways.real * 3, -1, 1) + 1j * half.imag * ways.imag


def _name_notable(canvas: Canvas, board: Board, diagram: Diagram, block: Block) -> None:
    """Name a cloud's inputs and outputs, the neurons wired to other blocks, and its hubs, where names fit."""
    lines, owner = diagram.lines, diagram.owner
    outer = owner[lines.source] != owner[lines.target]
    notable = diagram.role[block.neurons % diagram.graph.size] != "hidden"
    notable &= notable.sum() <= MOST_NAMED / 2
    notable |= np.isin(block.neurons, np.r_[lines.source[outer], lines.target[outer]])
    labelled = block.node is None or block.node.labels is not None
    count = (block.size if block.size <= 3 * MOST_NAMED else MOST_NAMED) if labelled else notable.sum()
    spacing = (12 + 12j) * (count < block.size)
    written = Board([diagram.shapes[neuron] for neuron in block.neurons[notable]])
    for place in np.lexsort((-block.radii, ~notable))[:count]:
        neuron = int(block.neurons[place])
        name, size = diagram.short_name(neuron), 15 if notable[place] else 11
        half = extent(name, size)
        choices = _beside(diagram.shapes[neuron], half, 1j * TURNS, 4 * notable[place])
        free = choices[~written.covers(choices, half + spacing).any(axis=1)]
        if len(free) or notable[place]:
            written.add(where := board.place(half, free if len(free) else choices))
            look = {"fontname": BOLD} if notable[place] else {}
            canvas.text(where.centre, name, size, fillcolor=colours.PAPER + "c8", **look)


def write_labels(canvas: Canvas, board: Board, links: list[Link]) -> None:
    """A weight sits on its line; a bundle's label, and a loop's, beside it."""
    labelled = [(index, link) for index, link in enumerate(links) if link.label]
    for index, link in labelled:
        half, mark = extent(link.label, 10.5), {"class": f"label of-l{index}"}
        start, first, second, end = link.curve
        looped = abs(end - start) < abs(second - first)
        middle = along(link.curve, np.array([0.5]))[0]
        if looped:
            outward = middle - (start + end) / 2
            choices = _beside(Shape(middle, 1 + 1j, True), half, outward / abs(outward) * TURNS[:7], 2)
        elif link.bundled:
            aside = 1j * (end - start) / abs(end - start) * (1 if end.real >= start.real else -1)
            points = along(link.curve, np.array([0.5, 0.4, 0.6, 0.3, 0.7]))
            clear = 5 + abs(aside.real) * half.real + abs(aside.imag) * half.imag
            choices = np.r_[points + aside * clear, points - aside * clear]
        else:
            choices = along(link.curve, STOPS if len(links) > 3 else np.r_[0.5, STOPS])
        on_line = not (looped or link.bundled)
        at = (
            board.place(half, choices, link.curve * on_line or None).centre
            if len(labelled) <= ROUTED
            else choices[0]
        )
        look = {"fillcolor": colours.PAPER} if on_line else {}
        canvas.text(
            at, link.label, 10.5, colours.INK if link.bundled else line_colour(link.weight), **look | mark
        )
