"""CSV as people save it: in any encoding, with any separator, and under a title."""

import csv
import io
import re
from collections.abc import Iterator

import charset_normalizer

_ROW_IN_A_CELL = re.compile(r"\n.*\.(jpe?g|png|tiff?|bmp|webp|hei[cf])\b", re.IGNORECASE)


class DatasetError(ValueError):
    """A table, or a folder of labelled images, cannot be read. The message says where, why and what to do."""


def rows(
    table: object, data: bytes, required: tuple[str, ...], optional: tuple[str, ...] | None
) -> Iterator[tuple[str, dict[str, str]]]:
    """Each filled row under the header, with its file and line. `table` is the file's name in messages.

    A column that is absent reads as empty. With no `optional` columns named, all that are there are meant.
    """
    text = charset_normalizer.from_bytes(data).best()
    if text is None:
        raise DatasetError(f"{table} is not a text file; save it as CSV.")
    header, lines = _under_header(table, str(text), required)
    optional = tuple(filter(None, header)) if optional is None else optional
    if twice := [name for name in required + optional if header.count(name) > 1]:
        raise DatasetError(f"{table} has two columns named {twice[0]}; keep one.")
    for number, cells in lines:
        if not any(cells) or [cell.casefold() for cell in cells] == header:
            continue
        place = f"{table}, line {number}"
        if any(cells[len(header) :]):
            raise DatasetError(
                f"{place}: the row has more cells than the header; put quotes around a cell that holds the separator."
            )
        row = dict.fromkeys(required + optional, "") | dict(zip(header, cells, strict=False))
        if not row[required[0]]:
            raise DatasetError(f"{place}: the {required[0]} is empty; fill it in or remove the row.")
        yield place, row


def _under_header(
    table: object, text: str, required: tuple[str, ...]
) -> tuple[list[str], Iterator[tuple[int, list[str]]]]:
    """The first row that names the required columns, and the rows after it. That row also settles the delimiter."""
    for delimiter in ",;\t|":
        lines = _lines(table, text, delimiter)
        for number, cells in lines:
            header = [cell.casefold() for cell in cells]
            if set(required) <= set(header):
                return header, lines
            if number > 50:
                break
    raise DatasetError(f"{table} has no header row; it needs one that names {' and '.join(required)}.")


def _lines(table: object, text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    number = 1
    try:
        for cells in reader:
            # An open quote makes one cell of the rows that follow, and their images would silently go unscored.
            if any(_ROW_IN_A_CELL.search(cell) for cell in cells):
                raise csv.Error("a cell runs on into the next row")
            yield number, [cell.strip() for cell in cells]
            number = reader.line_num + 1
    except csv.Error as error:
        raise DatasetError(f"{table}, line {number}: {error}; look for a quote that is not closed.") from error
