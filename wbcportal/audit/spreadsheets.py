"""CSV that a spreadsheet opens as it was meant."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice

# Where a spreadsheet may start a cell, whichever separator it splits on, and would read on as a formula.
_FORMULA = re.compile(r"""(^|[;\t\r\n])(?=[\s"]*[-=+@＝＋－＠])""")


def as_text(typed: object) -> str:
    """For a cell that a person may have typed."""
    return _FORMULA.sub(r"\1'", str(typed))


def csv_text(header: Iterable[str], rows: Iterable[Iterable[object]]) -> Iterator[str]:
    """The file, in pieces."""
    yield "\ufeff"  # without the mark, Excel does not read the file as UTF-8
    lines = chain([header], rows)
    while batch := list(islice(lines, 500)):
        buffer = io.StringIO()
        csv.writer(buffer).writerows(batch)
        yield buffer.getvalue()
