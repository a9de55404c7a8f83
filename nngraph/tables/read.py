"""Opening a file by its kind."""

from pathlib import Path

import numpy as np

from nngraph.errors import Error
from nngraph.files import PathLike, reading
from nngraph.tables.delimited import read_delimited
from nngraph.tables.layout import HeaderTest
from nngraph.tables.table import Table, from_array

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
GRAPH_FILES = (".graphml", ".gml", ".gexf")
IMAGES = (".png", ".bmp", ".gif", ".jpg", ".jpeg", ".pbm", ".pgm", ".ppm", ".tif", ".tiff", ".webp")


def suffix(path: PathLike) -> str:
    """A file's suffix in lower case."""
    return Path(path).suffix.lower()


def read_table(path: PathLike, sheet: str | None = None, is_header: HeaderTest | None = None) -> Table:
    """The table in a workbook, a ``.npy`` file or a text file of any suffix."""
    if suffix(path) in WORKBOOKS:
        from nngraph.tables.workbook import read_workbook

        return read_workbook(path, sheet, is_header)
    if suffix(path) != ".npy":
        return read_delimited(path, is_header)
    array = read_array(path)
    if array.ndim > 2:
        raise Error(f"a table has two axes, but this array has shape {array.shape}.", place=str(path))
    return from_array(array, str(path))


def read_array(path: PathLike) -> np.ndarray:
    """The numbers or labels in a ``.npy`` file. Pickled objects are refused."""
    with reading(path) as file:
        try:
            # Mapping checks the header against the file's size before any memory is taken.
            array = np.lib.format.open_memmap(file, mode="r")
        except (ValueError, EOFError, OverflowError):
            array = None
    if array is None or array.dtype.kind not in "biufU" or not array.ndim or not array.size:
        raise Error("this is not a whole array of numbers. Write it with numpy.save.", place=str(path))
    return np.array(array)
