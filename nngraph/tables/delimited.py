"""CSV and its relatives: cells parted by commas, semicolons, tabs, bars or runs of spaces."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

from nngraph import limits
from nngraph.errors import Error
from nngraph.files import PathLike, read_text, reading
from nngraph.tables import cells
from nngraph.tables.layout import COMMENT, HEAD, HeaderTest, Row, first_rows, gather, judge
from nngraph.tables.table import Table

LARGE = 300_000
"""Characters from which Arrow's reader repays the time that it takes to import."""

_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_SPACED_NUMBERS = re.compile(r"[-+]?[\d.]+(,\d+)?( +[-+]?[\d.]+(,\d+)?)([ \t]|$)")
_DECIMAL_COMMA = re.compile(r"-?\d+(,\d+)?")


def read_delimited(path: PathLike, is_header: HeaderTest | None = None) -> Table:
    """The table in a text file."""
    with reading(path) as file:
        limits.check(file.stat().st_size, limits.TABLE_BYTES, f"bytes in {path}", "Save the numbers as .npy.")
    source, text = str(path), read_text(path)
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    delimiter = _delimiter(_lines(text))
    head = first_rows(_rows(source, _lines(text), delimiter))
    layout = judge(source, head, is_header)
    if delimiter == ";" or ("," in text[:LARGE] and (delimiter != "," or '"' in text[:LARGE])):
        early = (row for row in _rows(source, _lines(text), delimiter) if row.line >= layout.first)
        sample = islice((cell for row in early for cell in row.cells), 5000)
        layout = replace(layout, mark=cells.decimal_mark(sample, delimiter))
    if len(text) > LARGE:
        from nngraph.tables.arrow import read_columns

        if table := read_columns(layout, head, text, delimiter):
            return table
    return gather(layout, _rows(source, io.StringIO(text), delimiter))


def _lines(text: str) -> Iterator[str]:
    return (line[0] for line in _LINE.finditer(text))


def _delimiter(lines: Iterable[str]) -> str:
    """The first of the usual delimiters that parts most lines. A comma may be a decimal mark."""
    bare = (re.sub(r'"[^"]*"', "q", line[:1000]).strip(" \t\n;") for line in lines)
    head = list(islice((line for line in bare if line.strip(",") and not COMMENT.match(line)), HEAD))
    body = [re.sub(r"([,;])\s+", r"\1", line) for line in head[len(head) // 2 :]]
    if all(_SPACED_NUMBERS.match(line) and ";" not in line for line in body):
        return " "
    if (
        len(head) > 1
        and re.fullmatch(r"[^\W\d]\w*", head[0])
        and all(map(_DECIMAL_COMMA.fullmatch, head[1:]))
    ):
        return ";"  # One name above 1,5 and 2,25: these are one column.
    for delimiter in "\t;,| ":
        if 2 * sum(delimiter in line for line in body) > len(body):
            return delimiter
    return next((delimiter for delimiter in "\t;" if any(delimiter in line for line in head)), ",")


def _rows(source: str, lines: Iterable[str], delimiter: str) -> Iterator[Row]:
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for record in reader:
            if reader.line_num > line and _swallows_rows(record, delimiter):
                raise csv.Error
            row = [cell.strip() for cell in record]
            if row and row[-1].endswith(";"):  # As MATLAB ends a row.
                row[-1] = row[-1].rstrip("; ")
            if delimiter == " " and row[:1] in (["#"], ["%"]):
                row[0] += " "
            if any(row):
                yield Row(line, row)
            line = reader.line_num + 1
    except csv.Error:
        raise Error(
            'a cell that starts here does not end. Close or remove its quotation mark (").',
            place=f"{source}:{line}",
        ) from None


def _swallows_rows(record: list[str], delimiter: str) -> bool:
    """Whether a cell of several lines holds what are really further rows."""
    return any(rest.count(delimiter) >= len(record) - 1 for cell in record for rest in cell.split("\n")[1:])
