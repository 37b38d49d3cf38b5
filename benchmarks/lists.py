"""`python -m benchmarks.lists [ROWS]`: previewing and importing a list of new patients and orders, through the API.

It uses a throwaway data folder, and SQLite unless BENCHMARK_DATABASE_URL names an empty PostgreSQL database.
"""

import io
import os
import random
import string
import sys
import tempfile
import time
from datetime import datetime, timedelta

import django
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


def measure(count: int) -> None:
    from django.core.files.uploadedfile import SimpleUploadedFile
    from django.db import connection
    from django.test import Client

    from wbcportal.accounts.actions import add_user
    from wbcportal.accounts.tokens import issue_token

    token = issue_token(add_user("bench", ["staff"], None, by="benchmark"), by="benchmark")
    client = Client(headers={"Authorization": f"Token {token}", "Host": "localhost"})
    for name, write in [("CSV", as_csv), ("XLSX", as_workbook)]:
        data = write(orders(count, name[0]))
        for title, step, status in [("preview", "preview", 200), ("import", "import", 201), ("again", "import", 200)]:
            locked = []

            def watch(execute, *statement, locked=locked):
                try:
                    return execute(*statement)
                finally:
                    locked += [time.perf_counter()] * connection.in_atomic_block

            start, cpu = time.perf_counter(), time.process_time()
            with connection.execute_wrapper(watch):
                answer = client.post(f"/api/v1/orders/{step}/", {"file": SimpleUploadedFile("list", data)})
            seconds, cpu = time.perf_counter() - start, time.process_time() - cpu
            assert answer.status_code == status, answer.json()["detail"]
            held = f", {locked[-1] - locked[0]:.1f} s in its transaction" if status == 201 else ""
            print(f"{count:,} rows of {name}, {title}: {seconds:.1f} s ({cpu:.1f} s of CPU){held}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        database = os.environ.get("BENCHMARK_DATABASE_URL", "")
        os.environ.update(WBC_DATA_DIR=folder, DATABASE_URL=database, DJANGO_SETTINGS_MODULE="wbcportal.settings")
        django.setup()
        from wbcportal.ops.installation import migrate

        migrate()
        measure(int(sys.argv[1]) if sys.argv[1:] else 10_000)
