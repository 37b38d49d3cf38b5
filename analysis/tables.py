"""CSV as people save it: in any encoding, with any separator, and under a title."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

import charset_normalizer

ABOVE_HEADER = 50  # the most rows of titles
_OPEN_QUOTE = "look for a quote that is not closed."
_ROW_IN_A_CELL = re.compile(r"\n.*\.(jpe?g|png|tiff?|bmp|webp|hei[cf])\b", re.IGNORECASE)


class DatasetError(ValueError):
    """A table, or a folder of labelled images, cannot be read. The message says where, why and what to do."""


class Row(NamedTuple):
    number: int  # as a spreadsheet shows it
    line: int  # as a text editor does
    cells: list[str]


def rows(
    table: object, data: bytes, required: tuple[str, ...], optional: tuple[str, ...] | None
) -> Iterator[tuple[str, dict[str, str]]]:
    """Each filled row under the header, with its file and line. `table` is the file's name in messages.

    A column that is absent reads as empty. With no `optional` columns named, all that are there are meant.
    """
    text = charset_normalizer.from_bytes(data).best()
    if text is None:
        raise DatasetError(f"{table} is not a text file; save it as CSV.")
    found = under_header(table, str(text), lambda cells: set(required) <= set(map(str.casefold, cells)))
    if not found:
        raise DatasetError(f"{table} has no header row; it needs one that names {' and '.join(required)}.")
    header, lines = [cell.casefold() for cell in found[0]], found[1]
    optional = tuple(filter(None, header)) if optional is None else optional
    if twice := [name for name in required + optional if header.count(name) > 1]:
        raise DatasetError(f"{table} has two columns named {twice[0]}; keep one.")
    for _, number, cells in lines:
        if not any(cells) or [cell.casefold() for cell in cells] == header:
            continue
        place = f"{table}, line {number}"
        if any(map(_ROW_IN_A_CELL.search, cells)):  # their images would silently go unscored
            raise DatasetError(f"{place}: a cell runs on into the next row; {_OPEN_QUOTE}")
        if any(cells[len(header) :]):
            raise DatasetError(
                f"{place}: the row has more cells than the header; put quotes around a cell that holds the separator."
            )
        row = dict.fromkeys(required + optional, "") | dict(zip(header, cells, strict=False))
        if not row[required[0]]:
            raise DatasetError(f"{place}: the {required[0]} is empty; fill it in or remove the row.")
        yield place, row


def under_header(
    table: object, text: str, is_header: Callable[[list[str]], bool]
) -> tuple[list[str], Iterator[Row]] | None:
    """The first row that is a header, and the rows after it. That row also settles the delimiter."""
    text = re.sub(r"\Asep=.\s*?(\r\n?|\n)", "", text)  # for Excel, which does not show it
    for delimiter in ",;\t|":
        lines = _lines(table, text, delimiter)
        with suppress(DatasetError):  # under another delimiter, a quoted cell may be too long
            for row in islice(lines, ABOVE_HEADER + 1):
                if is_header(row.cells):
                    return row.cells, lines
    return None


def _lines(table: object, text: str, delimiter: str) -> Iterator[Row]:
    # A quote that is never closed swallows the mark that is put at the end.
    reader = csv.reader(io.StringIO(text + "\n\0", newline=None), delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for number, cells in enumerate(reader, 1):
            if cells and cells[-1].endswith("\n\0"):
                raise csv.Error("a cell runs on to the end of the file")
            if cells != ["\0"]:
                yield Row(number, line, [cell.strip() for cell in cells])
            line = reader.line_num + 1
    except csv.Error as error:
        raise DatasetError(f"{table}, line {line}: {error}; {_OPEN_QUOTE}") from error
