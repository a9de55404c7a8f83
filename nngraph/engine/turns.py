"""The order in which the units of loops take their turns under `random` update."""

from __future__ import annotations

from nngraph.engine.chance import TURNS, mix, shuffle
from nngraph.engine.dialect import inline, whole
from nngraph.engine.machine import Code, Span


@inline
def permute(order: Span, units: int, seed: int, tick: int) -> None:
    shuffle(order, units, mix(mix(seed, TURNS), tick))


def turns(order: Code, units: int, seed: int, tick: int) -> int:
    """The entry point that shows the order of one tick."""
    permute(whole(order), units, seed, tick)
    return 0
