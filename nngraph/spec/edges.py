"""An edge: which neurons it joins, by what pattern, and with what weights."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import AfterValidator, Field, model_validator

from nngraph import limits
from nngraph.errors import Error, Problem
from nngraph.spec.fields import Keyed, Model
from nngraph.spec.nodes import WiringFile
from nngraph.spec.values import Bounds, Couples, Name, Normal, Numeric, Reference, Shape, Uniform, is_sparse


def _positions(pairs: np.ndarray) -> np.ndarray:
    wrong = (pairs < 0) | (pairs >= limits.NEURONS)
    if pairs.dtype.kind == "f":
        wrong |= pairs % 1 != 0
    if wrong.any():
        at = tuple(np.argwhere(wrong)[0].tolist())
        raise Error(f"{pairs[at]:g} is not a neuron's position. Count in whole numbers from 0.", at)
    return pairs.astype(np.int32, copy=False)


class Pairs(Model):
    """The connections, one by one."""

    pairs: Annotated[Couples, AfterValidator(_positions)] = Field(
        description="Each `[i, j]` joins the i-th neuron of `from` to the j-th of `to`, counted from 0."
    )


class Random(Model):
    """Each possible connection is made or not, by chance."""

    random: float = Field(ge=0, le=1, description="The probability of each connection.")
    self_loops: bool = Field(True, description="Whether a neuron may be joined to itself.")


class FanIn(Model):
    """Each target reads the same number of sources, chosen by chance."""

    fan_in: int = Field(ge=1, description="The number of different sources for each target.")
    self_loops: bool = Field(True, description="Whether a neuron may be joined to itself.")


class Radius(Model):
    """Each neuron reads those near it on the grid. A node without a `shape` is a line."""

    radius: float = Field(ge=0, description="The greatest distance, where neighbours are 1 apart.")
    self_loops: bool = Field(True, description="Whether a neuron is joined to itself.")


class Kernel(Model):
    """A convolution: each target reads a window of the source's grid, with weights shared by offset."""

    kernel: Annotated[Shape, Field(max_length=3)] = Field(
        description="The window's shape, on the last axes of the source's `shape`."
    )
    stride: Annotated[int, Field(ge=1, le=limits.NEURONS)] | Shape = Field(
        1, description="The step from one window to the next: one number, or one for each axis."
    )

    @model_validator(mode="after")
    def _strides_fit(self) -> Self:
        if isinstance(self.stride, list) and len(self.stride) != len(self.kernel):
            raise Error(f"needs one number, or one for each of the {len(self.kernel)} axes.", ("stride",))
        return self


class Ring(Model):
    """The settings of `small_world`."""

    k: int = Field(ge=2, description="The neighbours of each neuron on the ring: an even number.")
    p: float = Field(0.1, ge=0, le=1, description="The probability that a link is moved to a random neuron.")


class SmallWorld(Model):
    """Watts and Strogatz's ring with shortcuts. Each link is a connection in both directions."""

    small_world: Ring = Field(description="Such as `{k: 4, p: 0.1}`.")


class ScaleFree(Model):
    """Barabási and Albert's preferential attachment. Each link is a connection in both directions."""

    scale_free: int = Field(ge=1, description="The links that each neuron makes to those before it.")


class Hat(Model):
    """The settings of `mexican_hat`."""

    excite: float = Field(2, description="The height of the narrow Gaussian.")
    inhibit: float = Field(1, description="The depth of the wide Gaussian.")
    narrow: float = Field(1, gt=0, description="The standard deviation of the narrow one, in cells.")
    wide: float = Field(3, gt=0, description="The standard deviation of the wide one, in cells.")


class MexicanHat(Model):
    """Weights by grid distance d: excite · e^(−d²/2 narrow²) − inhibit · e^(−d²/2 wide²)."""

    mexican_hat: Hat = Field(description="Such as `{narrow: 2, wide: 6}`.")


PatternName = Literal["all", "others", "one_to_one"]
Pattern = Annotated[
    PatternName | Pairs | Random | FanIn | Radius | Kernel | SmallWorld | ScaleFree | WiringFile, Keyed
]
Values = Annotated[Any, Numeric((0, 1, 2, 3, 4, 5), "a number, a list or a matrix", sparse=True)]
Weight = Annotated[Values | Uniform | Normal | MexicanHat, Keyed]


class EdgeSpec(Model):
    """Connections from some neurons to others, with one pattern and one delay."""

    id: Name | None = Field(None, description="A name by which `train` and `weights` select this edge.")
    from_: Reference = Field(alias="from", description="The source neurons: a reference, or a list of them.")
    to: Reference = Field(description="The target neurons: a reference, or a list of them.")
    delay: int | None = Field(
        None,
        ge=0,
        le=limits.DELAY,
        description="Whole ticks. Default: 0, but 1 for a feedback edge under `parallel` update.",
    )
    symmetric: bool | Literal["mean"] = Field(
        False,
        description="Each connection also runs backward, with the one weight. "
        "`mean` averages two directions that were given different weights.",
    )
    trainable: bool = Field(True, description="Whether learning may move the weights.")
    bounds: Bounds | None = Field(
        None,
        description="`[low, high]` for learnt and for randomly drawn weights. `null` leaves an end open.",
    )
    connect: Pattern = Field(
        "all", description="Which source is joined to which target. `others` is all but a neuron to itself."
    )
    weight: Weight | None = Field(
        None,
        description="A number, a matrix `[source][target]`, a list with one for each connection, or a "
        "distribution. Default: a wiring file's, else Glorot uniform.",
    )
    scale: float = Field(1.0, description="Multiplies the starting weights.")
    rewire: float = Field(
        0.0, ge=0, le=1, description="The share of connections to shuffle, keeping every neuron's degrees."
    )

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if problems := list(self._contradictions()):
            raise Error(problems)
        return self

    def _contradictions(self) -> Iterator[Problem]:
        connect, sparse = self.connect, is_sparse(self.weight)
        if sparse and connect != "all":
            yield Problem("a sparse `weight` gives the connections itself. Remove `connect`.", ("connect",))
        if self.rewire and not sparse and connect in ("all", "others"):
            yield Problem("every connection is there already. Use a sparse `connect`.", ("rewire",))
        if self.rewire and isinstance(connect, Kernel):
            yield Problem("a kernel's weights belong to offsets, so it cannot be shuffled.", ("rewire",))
        if isinstance(connect, Kernel) and isinstance(self.weight, MexicanHat):
            yield Problem("a kernel takes numbers or a distribution. Use `radius` here.", ("weight",))
