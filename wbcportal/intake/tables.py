"""A list's file, as a header and the rows under it."""

import codecs
import re
from dataclasses import dataclass, replace
from itertools import islice

from django.core.exceptions import ValidationError

from analysis.tables import ABOVE_HEADER, DatasetError, Row, under_header
from wbcportal.intake import workbooks
from wbcportal.intake.columns import is_header
from wbcportal.lab.models import ENCODINGS

MAX_BYTES = 10 * 2**20
MOST_ROWS = 20_000
MOST_LINES = 10 * MOST_ROWS  # with the empty ones
# Text that is not Unicode is taken as Western European only where no other alphabet could make other names of it.
# A few names are too little for a detector to go by: it made Muñoz into Muńoz.
_WORD = re.compile(rb"[A-Za-z\x80-\xff]{1,30}")
_UNSURE = re.compile(r"[^a-záâäçéëíîóôöúüßµ×°’–\xa0]|(?-i:[a-z][’–]|[’–\xa0][a-z])|[^a-z]{3}", re.IGNORECASE)
_ALSO_BALTIC = re.compile(r"[a-záâçëíî]*", re.IGNORECASE)  # Kazlauskienë is Kazlauskienė
NO_HEADER = (
    "The list has no header row. It needs one that names its columns, such as “Record number” and “Family name”."
)
TOO_LONG = f"The list has over {MOST_ROWS:,} rows. Send it in parts."


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: list[Row]
    encoding: str = ""  # one of ENCODINGS, if the file needed it
    unsure: bytes = b""  # words for which that is only a stand-in, until a person says

    @property
    def readings(self) -> dict[str, str]:
        """Those words, by encoding."""
        return {encoding: self.unsure.decode(encoding, "replace") for encoding in ENCODINGS}


def read(data: bytes, encoding: str = "") -> Table:
    if len(data) > MAX_BYTES:
        raise ValidationError(f"The list is over {MAX_BYTES >> 20} MB. Send it in parts.")
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise ValidationError(
            "This is an old Excel file (XLS), or has a password. Save it as XLSX or CSV, without one."
        )
    table = _from_workbook(data) if data.startswith(b"PK\x03\x04") else _from_text(data, encoding or "cp1252")
    rows = [row for row in table.rows if "".join(row.cells).strip("-–—=") and row.cells != table.header]
    if len(rows) > MOST_ROWS:
        raise ValidationError(TOO_LONG)
    if not rows:
        raise ValidationError("The list has no rows under its header.")
    return replace(table, rows=rows, unsure=_unsure(data) if table.encoding and not encoding else b"")


def _unsure(data: bytes) -> bytes:
    words = {
        word: word.decode("cp1252", "replace") for word in dict.fromkeys(_WORD.findall(data)) if not word.isascii()
    }
    baltic = all(map(_ALSO_BALTIC.fullmatch, words.values()))
    return b" ".join(islice((word for word, read in words.items() if baltic or _UNSURE.search(read)), 3))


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
