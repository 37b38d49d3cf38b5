"""Excel workbooks: reading their cells as the text that a person sees, and the template for a list."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from datetime import datetime, time, timedelta
from typing import Any

from django.core.exceptions import ValidationError

from analysis.tables import Row

MOST_UNPACKED = 30 * 2**20
MOST_SWELLING = 50  # a real workbook packs to a fifteenth or so
MOST_ELEMENTS = 1_000_000  # two a cell, and two for each different text
TOO_LARGE = "The workbook unpacks to too much for a list. Save the list alone, as CSV."
MOST_COLUMNS = 500
LAST_ROW = 2**20


class DateCell(str):
    """What the spreadsheet holds as a date, whatever was typed."""


def sheets(data: bytes, most_rows: int) -> dict[str, list[Row]]:
    """The filled rows of each sheet that is not hidden."""
    import openpyxl  # slow to import

    try:
        _refuse_large(data, most_rows)
        with warnings.catch_warnings(action="ignore"):  # of features that it does not read
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
            return {sheet.title: list(_rows(sheet)) for sheet in book.worksheets if sheet.sheet_state == "visible"}
    except ValidationError:
        raise
    except Exception:  # a damaged file can raise nearly anything
        raise ValidationError("The file is damaged, or is no Excel workbook. Save it as XLSX or CSV.") from None


def _refuse_large(data: bytes, most_rows: int) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        parts = archive.infolist()
        if sum(part.file_size for part in parts) > min(MOST_UNPACKED, 2**20 + MOST_SWELLING * len(data)):
            raise ValidationError(TOO_LARGE)
        elements = 0
        for part in parts:
            if part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # zipfile cannot bound the others
                raise zipfile.BadZipFile
            with archive.open(part) as file:
                xml = file.read(part.file_size)  # or a part that understates its size is unpacked whole
            if xml.count(b"</row>") > most_rows:
                raise ValidationError("The workbook has too many rows. Send the list in parts.")
            if (elements := elements + xml.count(b"<") - xml.count(b"</")) > MOST_ELEMENTS:
                raise ValidationError(TOO_LARGE)


def _rows(sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # some programs state too few rows
    for number, cells in enumerate(sheet.iter_rows(), 1):
        if number > LAST_ROW or len(cells) > MOST_COLUMNS:
            raise ValidationError(f"The workbook has over {MOST_COLUMNS} columns or too many rows. Save it as CSV.")
        if any(texts := [_text(cell) for cell in cells]):
            yield Row(number, number, texts)


def _text(cell: Any) -> str:
    value = cell.value
    if value is None or isinstance(value, str):
        return (value or "").replace("_x000D_", "").strip()
    if isinstance(value, datetime):
        value = (value + timedelta(milliseconds=500)).replace(microsecond=0)
        return DateCell(value.date() if value.time() == time() else value)
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value)
    shown = (cell.number_format or "").split(";")[0]
    if abs(value) >= 1e15 or (abs(value) >= 1e11 and "E+" in shown):  # digits are lost, or may be
        return f"{value:.5E}"
    if value % 1 == 0 and re.fullmatch(r'(0|\\.|[ -]|"[^"]*")+', shown):
        return _padded(int(value), shown)
    return f"{value:.15g}"


def _padded(number: int, shown: str) -> str:
    """As a format such as 000000 or "H"00-0000 shows it."""
    pieces = re.findall(r'\\.|"[^"]*"|.', shown)
    digits = list(str(number).zfill(pieces.count("0")))
    texts = [digits.pop() if piece == "0" else piece.strip('"\\') for piece in reversed(pieces)][::-1]
    texts.insert(pieces.index("0"), "".join(digits))
    return "".join(texts).strip()


def template(headings: list[str]) -> bytes:
    """Every column is text, so that Excel keeps leading zeros and leaves dates as they are typed."""
    import xlsxwriter

    with xlsxwriter.Workbook(file := io.BytesIO(), {"in_memory": True}) as book:
        sheet = book.add_worksheet("Orders")
        sheet.set_column(0, len(headings) - 1, 20, book.add_format({"num_format": "@"}))
        sheet.write_row(0, 0, headings, book.add_format({"bold": True}))
        sheet.freeze_panes(1, 0)
    return file.getvalue()
