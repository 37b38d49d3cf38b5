"""A list's file, as a header and the rows under it."""

import codecs
from dataclasses import dataclass
from itertools import islice

from django.core.exceptions import ValidationError

from analysis.tables import ABOVE_HEADER, DatasetError, Row, under_header
from wbcportal.intake import workbooks
from wbcportal.intake.columns import is_header

MAX_BYTES = 10 * 2**20
MOST_ROWS = 20_000
MOST_LINES = 10 * MOST_ROWS  # with the empty ones
# For text that is not Unicode. A few names are too little to detect one by: Muñoz would become Muńoz.
ENCODINGS = {
    "cp1252": "Western European",
    "cp1250": "Central European",
    "cp1257": "Baltic",
    "cp1254": "Turkish",
    "cp1253": "Greek",
    "cp1251": "Cyrillic",
    "cp1255": "Hebrew",
    "cp1256": "Arabic",
    "cp932": "Japanese",
    "cp949": "Korean",
    "gbk": "Simplified Chinese",
    "big5": "Traditional Chinese",
    "mac_roman": "Western European (Mac)",
    "cp850": "Western European (DOS)",
}
USUAL_ENCODING = "cp1252"
NO_HEADER = (
    "The list has no header row. It needs one that names its columns, such as “Record number” and “Family name”."
)
TOO_LONG = f"The list has over {MOST_ROWS:,} rows. Send it in parts."


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: list[Row]
    encoding: str = ""  # one of ENCODINGS, if the file needed it


def read(data: bytes, encoding: str = "") -> Table:
    if len(data) > MAX_BYTES:
        raise ValidationError(f"The list is over {MAX_BYTES >> 20} MB. Send it in parts.")
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise ValidationError(
            "This is an old Excel file (XLS), or has a password. Save it as XLSX or CSV, without one."
        )
    table = _from_workbook(data) if data.startswith(b"PK\x03\x04") else _from_text(data, encoding or USUAL_ENCODING)
    rows = [row for row in table.rows if any(row.cells) and row.cells != table.header]
    if len(rows) > MOST_ROWS:
        raise ValidationError(TOO_LONG)
    if not rows:
        raise ValidationError("The list has no rows under its header.")
    return Table(table.header, rows, table.encoding)


def _from_workbook(data: bytes) -> Table:
    found = {}
    for name, rows in workbooks.sheets(data, MOST_ROWS + ABOVE_HEADER + 1).items():
        if headers := [place for place, row in enumerate(rows[: ABOVE_HEADER + 1]) if is_header(row.cells)]:
            found[name] = Table(rows[headers[0]].cells, rows[headers[0] + 1 :])
    if len(filled := [name for name, table in found.items() if table.rows]) > 1:
        raise ValidationError(f"The sheets “{filled[0]}” and “{filled[1]}” each hold a list. Send one at a time.")
    if not found:
        raise ValidationError(NO_HEADER)
    return found[(filled or list(found))[0]]


def _from_text(data: bytes, encoding: str) -> Table:
    try:
        wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        text, encoding = data.decode("utf-16" if wide else "utf-8-sig"), ""
    except UnicodeDecodeError:
        text = data.decode(encoding, "replace")
    if "\0" in text[:100]:
        raise ValidationError("The file is neither text nor an Excel workbook. Save it as XLSX or as CSV UTF-8.")
    try:
        if not (found := under_header("The list", text, is_header)):
            raise ValidationError(NO_HEADER)
        header, rows = found[0], list(islice(found[1], MOST_LINES + 1))
    except DatasetError as error:
        raise ValidationError(str(error)) from None
    if len(rows) > MOST_LINES:
        raise ValidationError(TOO_LONG)
    return Table(header, rows, encoding)
