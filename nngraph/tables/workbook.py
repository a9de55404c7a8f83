"""Excel and OpenDocument workbooks."""

from typing import Any

from python_calamine import CalamineError, CalamineWorkbook

from nngraph.errors import Error, suggest
from nngraph.files import PathLike, reading
from nngraph.tables.layout import HEAD, HeaderTest, Row, gather, judge
from nngraph.tables.table import Table, log


def read_workbook(path: PathLike, sheet: str | None = None, is_header: HeaderTest | None = None) -> Table:
    """The table on the named sheet, or else on the first that holds more than notes."""
    source = str(path)
    try:
        with reading(path) as file, file.open("rb") as stream:
            book = CalamineWorkbook.from_filelike(stream)
        if sheet is None:
            sheet = _data_sheet(source, book)
        elif sheet not in book.sheet_names:
            raise Error(f"there is no sheet {sheet!r}. {suggest(sheet, book.sheet_names)}", place=source)
        values = book.get_sheet_by_name(sheet).to_python(skip_empty_area=False)
    except CalamineError as error:
        raise Error(f"this is not a readable workbook ({error}). Save it again.", place=source) from None
    rows = [Row(line, list(map(_text, row))) for line, row in enumerate(values, 1)]
    rows = [row for row in rows if any(row.cells)]
    return gather(judge(source, rows[:HEAD], is_header), rows)


def _text(value: Any) -> str:
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value).strip()


def _data_sheet(source: str, book: CalamineWorkbook) -> str:
    names = book.sheet_names
    if len(names) > 1:
        heads = {name: book.get_sheet_by_name(name).to_python(nrows=HEAD) for name in names}
        sizes = {name: sum(cell != "" for row in head for cell in row) for name, head in heads.items()}
        numeric = [name for name, head in heads.items() if any(float in map(type, row) for row in head)]
        names = [
            name
            for name in numeric or names
            if 4 * sizes[name] >= max(map(sizes.__getitem__, numeric or names))
        ]
    if not names:
        raise Error("there is no data in this file.", place=source)
    if len(names) > 1:
        log.warning(f"{source}: reading the sheet {names[0]!r}, and not {', '.join(map(repr, names[1:]))}")
    return names[0]
