"""The table as CSV and as XLSX."""

from collections.abc import Iterable, Iterator
from typing import IO, Any

from wbcportal.audit.spreadsheets import as_text, csv_text
from wbcportal.cohorts.table import BLANK, IDENTIFYING, dictionary
from wbcportal.reports.cases import MEASURES


def as_csv(rows: Iterable[list[Any]], *, identified: bool = False) -> Iterator[str]:
    if identified:
        rows = ([*row[: -len(IDENTIFYING)], *map(as_text, row[-len(IDENTIFYING) :])] for row in rows)
    return csv_text(dictionary(identified=identified), rows)


def dictionary_csv() -> Iterator[str]:
    return csv_text(["column", "holds"], [*dictionary(identified=True).items(), ("", BLANK)])


def write_xlsx(file: IO[bytes], rows: Iterable[list[Any]], *, identified: bool) -> None:
    """Text is written as text, so that none is read as a formula and a record number keeps its zeros."""
    from xlsxwriter import Workbook

    columns = dictionary(identified=identified)
    measured = {at for at, name in enumerate(columns) if name in MEASURES}
    with Workbook(file, {"constant_memory": True, "use_zip64": True}) as book:
        sheet, legend, bold = book.add_worksheet("Smears"), book.add_worksheet("Dictionary"), book.add_format()
        bold.set_bold()
        sheet.freeze_panes(1, 1)
        sheet.set_column(0, len(columns) - 1, 20)
        sheet.write_row(0, 0, list(columns), bold)
        for number, row in enumerate(rows, 1):
            for at, value in enumerate(row):
                if value not in ("", None):
                    as_number = at in measured or not isinstance(value, str)
                    sheet.write_number(number, at, float(value)) if as_number else sheet.write_string(number, at, value)
        legend.set_column(0, 0, 36)
        legend.set_column(1, 1, 100)
        for number, entry in enumerate([("column", "holds"), *columns.items(), ("", BLANK)]):
            legend.write_row(number, 0, entry, None if number else bold)
