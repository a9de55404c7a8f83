"""An edge's starting weights, from each form that a spec may give them in."""

import numpy as np

from nngraph.arrays import Floats
from nngraph.errors import Error
from nngraph.graph.grids import overlay, squared_distances
from nngraph.graph.site import Links, Site
from nngraph.spec.edges import Hat, MexicanHat, Pairs
from nngraph.spec.values import Distribution, is_sparse

AT = ("weight",)


def is_drawn(site: Site, links: Links | None = None) -> bool:
    """Whether the weights are random."""
    weight = site.spec.weight
    return isinstance(weight, Distribution) or (weight is None and (links is None or links.weights is None))


def starting_weights(site: Site, links: Links | None) -> Floats:
    """A weight for each of `links` or each that they share, or a matrix where no links means all to all."""
    weight, (rows, columns) = site.spec.weight, site.shape
    shape = (rows, columns) if links is None else links.shape or links.i.shape
    if is_drawn(site, links):
        both_ways = 2 if site.spec.symmetric and site.is_square else 1
        return _drawn(
            site, shape, rows * columns if links is None else min(both_ways * len(links.i), rows * columns)
        )
    if isinstance(weight, float):
        return np.full(shape, weight)
    if isinstance(weight, MexicanHat):
        return _mexican_hat(weight.mexican_hat, site, links)
    if links is None:
        return _matrix(np.asarray(weight), site)
    if weight is None or is_sparse(weight):
        return np.array(links.weights, float)
    return _listed(np.asarray(weight), site, links)


def _drawn(site: Site, shape: tuple[int, ...], connections: int) -> Floats:
    generator, weight = site.generator("weight"), site.spec.weight
    if isinstance(weight, Distribution):
        return weight.draw(generator, shape)
    fan_out, fan_in = (max(connections / size, 1) for size in site.shape)
    limit = (6 / (fan_in + fan_out)) ** 0.5  # Glorot and Bengio, with the fans that this wiring really has.
    return generator.uniform(-limit, limit, shape)


def _mexican_hat(hat: Hat, site: Site, links: Links | None) -> Floats:
    i, j = np.indices(site.shape, sparse=True) if links is None else (links.i, links.j)
    half = squared_distances(*overlay(site.graph, site.sources, site.targets), i, j) / 2
    return hat.excite * np.exp(-half / hat.narrow / hat.narrow) - hat.inhibit * np.exp(
        -half / hat.wide / hat.wide
    )


def _listed(values: np.ndarray, site: Site, links: Links) -> Floats:
    if links.shape:
        if values.squeeze().shape not in (tuple(n for n in links.shape if n > 1), (np.prod(links.shape),)):
            raise Error(f"is {_size(values.shape)}, but this kernel's weights are {_size(links.shape)}.", AT)
        return values.astype(float)
    if values.ndim == 1 and (site.spec.connect == "one_to_one" or isinstance(site.spec.connect, Pairs)):
        if len(values) != len(links.i):
            raise Error(f"has {len(values)} values for {len(links.i)} connections. Give one for each.", AT)
        return values.astype(float)
    return _matrix(values, site)[links.i, links.j]


def _matrix(values: np.ndarray, site: Site) -> Floats:
    if values.ndim == 1 and 1 in site.shape and len(values) == max(site.shape):
        values = values.reshape(site.shape)
    return check_matrix(values, site.shape).astype(float)


def check_matrix(matrix: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """The matrix, if it has a row for each source and a column for each target."""
    if matrix.shape != shape:
        remedy = "Transpose it." if matrix.shape == shape[::-1] else "Give a row for each source."
        raise Error(f"is {_size(matrix.shape)}, but [source][target] is {_size(shape)} here. {remedy}", AT)
    return matrix


def _size(shape: tuple[int, ...]) -> str:
    return f"a list of {shape[0]}" if len(shape) == 1 else " × ".join(map(str, shape))
