"""Arrays and nested lists as rows."""

from typing import Any

import numpy as np

from nngraph.arrays import Ints
from nngraph.data.samples import boundaries
from nngraph.errors import Error


def as_array(value: Any, name: str) -> np.ndarray | None:
    """The array of numbers or labels that `value` is; None if its entries differ in length."""
    if isinstance(value, np.ma.MaskedArray):
        value = np.where(value.mask, np.nan, value.data)
    try:
        array = np.asarray(value.toarray() if hasattr(value, "toarray") else value)
    except ValueError:
        return None
    if array.dtype.kind == "O" and array.ndim == 1 and any(map(_is_list, array)):
        return None
    if array.dtype.kind not in "biufUO" or (array.dtype.kind == "O" and not array.ndim):
        raise Error(
            f"expected an array of real numbers, not {type(value).__name__} ({array.dtype}).", place=name
        )
    return array


def flattened(array: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The array with each picture of a node's `shape` as one row."""
    if len(shape) > 1 and array.shape[-len(shape) :] == shape and shape[-1] != np.prod(shape):
        return array.reshape(*array.shape[: -len(shape)], np.prod(shape))
    return array


def input_rows(
    value: Any, name: str, width: int, shape: tuple[int, ...] = ()
) -> tuple[np.ndarray, Ints | None]:
    """`value` as ``[row][column]``, and the starts of its sequences if it has any."""
    array = as_array(value, name)
    if array is None:
        return _joined([_sequence(item, name, width) for item in value], name)
    array = flattened(array, shape)
    if not len(np.atleast_1d(array)) or 0 in array.shape[:-1]:
        raise Error("there are no rows. Give at least one.", place=name)
    if array.ndim > 3:
        raise Error(f"shape {array.shape} has too many axes. Give (samples, ticks, features).", place=name)
    if array.ndim == 3:
        return np.concatenate(array), boundaries([array.shape[1]] * len(array))
    return array if array.ndim == 2 else array.reshape((-1, 1) if width == 1 else (1, -1)), None


def target_rows(value: Any, name: str, width: int, rows: int, starts: Ints | None) -> np.ndarray:
    """`value` as ``[row][column]``, with a row for each row of the inputs, or for each sequence."""
    array = as_array(value, name)
    if array is None:
        array = as_array(value := _filled(value, width), name)
    lengths = None if starts is None else np.diff(starts).tolist()
    if array is None or array.ndim == 3 or (lengths and array.ndim == 2 and _per_tick(array, lengths, width)):
        array, own = input_rows(value if array is None else np.atleast_3d(array), name, 1)
        if own is None or lengths != np.diff(own).tolist():
            raise Error(
                "the targets do not have the inputs' sequences and lengths. Make them match.", place=name
            )
    if array.ndim < 2:
        one = array.size == width > 1 and (len(lengths) if lengths else rows) == 1
        array = array.reshape((1, -1) if one and (rows != width or not lengths) else (-1, 1))
    if array.ndim > 2:
        raise Error(f"shape {array.shape} has too many axes. Give (samples, ticks, outputs).", place=name)
    return array


def _per_tick(array: np.ndarray, lengths: list[int], width: int) -> bool:
    return lengths == [array.shape[1]] * len(array) and array.shape[1] != width


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple) or bool(getattr(value, "ndim", 0))


def _filled(value: Any, width: int) -> Any:
    """The lists, with a row of None for each None that stands among rows."""
    if not isinstance(value, list | tuple) or not any(map(_is_list, value)):
        return value
    return [[None] * width if item is None else _filled(item, width) for item in value]


def _sequence(item: Any, name: str, width: int) -> np.ndarray:
    array = as_array(item, name) if _is_list(item) else np.asarray(item)
    if array is not None and array.size and (array.ndim == 2 or (array.ndim == 1 and width == 1)):
        return array.reshape(len(array), -1)
    raise Error(
        f"the entries differ in length. Give each row {width} values, and each sequence a row.", place=name
    )


def _joined(sequences: list[np.ndarray], name: str) -> tuple[np.ndarray, Ints]:
    if len({sequence.shape[1] for sequence in sequences}) > 1:
        raise Error("the sequences differ in their number of columns. Give each the same.", place=name)
    if len({sequence.dtype.kind == "U" for sequence in sequences}) > 1:
        sequences = [sequence.astype(object) for sequence in sequences]
    return np.concatenate(sequences), boundaries(list(map(len, sequences)))
