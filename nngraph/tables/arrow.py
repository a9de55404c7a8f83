"""Large clean tables through Apache Arrow. Whatever is irregular is left to the plain reader."""

from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from nngraph.arrays import Floats, Ints
from nngraph.tables.layout import Layout, finish
from nngraph.tables.table import Column, Table


class ArrowColumn(Column):
    """A column whose cells stay in Arrow's memory."""

    def _plain_numbers(self) -> Floats:
        return self.values.cast(pa.float64()).to_numpy()

    def _distinct(self) -> tuple[list[str], Ints]:
        coded = self.values.combine_chunks().dictionary_encode()
        return coded.dictionary.to_pylist(), coded.indices.to_numpy()


def read_columns(layout: Layout, text: str, delimiter: str) -> Table | None:
    """The table, if every line from the first row of data on is one full row."""
    if delimiter == " " and ("  " in text or "\t" in text):
        return None
    data = text.rstrip("\n").encode()
    names = list(map(str, range(layout.width)))
    try:
        table = csv.read_csv(
            pa.BufferReader(data),
            csv.ReadOptions(column_names=names, skip_rows=layout.first - 1, block_size=1 << 22),
            csv.ParseOptions(delimiter=delimiter),
            csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    lines = range(layout.first, data.count(b"\n") + 2)
    columns = (
        [pc.ascii_trim_whitespace(column) for column in table.columns] if b" " in data else table.columns
    )
    irregular = pc.is_in(pc.utf8_slice_codeunits(columns[0], 0, 1), pa.array(["", "#", "%", "`"]))
    if len(lines) != len(table) or pc.any(irregular).as_py() or b' "' in data or b";\n" in data[-1000:]:
        return None
    return finish(layout, [ArrowColumn(column) for column in columns], lines)


def write_columns(stream: BinaryIO, columns: list[np.ndarray]) -> None:
    """Write the rows of these columns as CSV."""
    table = pa.table(columns, names=list(map(str, range(len(columns)))))
    for batch in table.to_batches(1 << 16):
        text = pa.BufferOutputStream()
        csv.write_csv(batch, text, csv.WriteOptions(include_header=False))
        stream.write(text.getvalue())
