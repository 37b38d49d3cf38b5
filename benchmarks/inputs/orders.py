"""Lists of new patients and their orders."""

import io
import random
import string
from datetime import datetime, timedelta

import xlsxwriter

HEADER = ["Accession", "MRN", "Last name", "First name", "DOB", "Sex", "Collected", "WBC", "Priority", "Ward"]


def orders(count: int, series: str) -> list[list]:
    """One WBC in fifty is critical, and so opens a call."""
    chance, today = random.Random(series), datetime.now().replace(hour=0, minute=0, second=0, microsecond=0)  # noqa: DTZ005

    def name() -> str:
        return "".join(chance.choices(string.ascii_lowercase + "éü", k=7)).title()

    return [
        [
            *(f"{series}-{number:06}", f"{series}{number:07}", name(), name()),
            *(today - timedelta(days=chance.randrange(30, 33_000)), chance.choice("FM")),
            today - timedelta(days=chance.randrange(2, 20), minutes=chance.randrange(300, 900)),
            0.3 if number % 50 == 0 else round(chance.lognormvariate(2, 0.5), 1),
            *(chance.choice(["Routine"] * 9 + ["STAT"]), f"Ward {chance.randrange(30)}"),
        ]
        for number in range(count)
    ]


def as_csv(rows: list[list]) -> bytes:
    def text(cell: object) -> str:
        return f"{cell:%d.%m.%Y %H:%M}" if isinstance(cell, datetime) else str(cell).replace(".", ",")

    return "\r\n".join(";".join(map(text, row)) for row in [HEADER, *rows]).encode("utf-8-sig")


def as_workbook(rows: list[list]) -> bytes:
    with xlsxwriter.Workbook(file := io.BytesIO(), {"default_date_format": "dd/mm/yyyy hh:mm"}) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([HEADER, *rows]):
            sheet.write_row(number, 0, row)
    return file.getvalue()
