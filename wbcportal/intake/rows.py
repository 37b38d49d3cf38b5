"""What the rows of a list say, before any is held against the register."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from django.core.exceptions import ValidationError
from django.utils import timezone

from analysis.tables import Row
from wbcportal.intake import columns, values
from wbcportal.intake.columns import MEASURED, TIME_OF
from wbcportal.intake.tables import Table
from wbcportal.intake.workbooks import DateCell
from wbcportal.lab.dates import Written
from wbcportal.lab.models import DateOrder, Site
from wbcportal.smears.models import Priority

DATES = ("birth_date", *TIME_OF)
LONGEST_CELL = 2000
IN_HEADINGS = {"dmy": r"(dd|tt|jj)\W+mm", "mdy": r"mm\W+dd"}


@dataclass
class Entry:
    """One row. Its `values` are named as registration names them, and lack those that are blank or faulty."""

    row: int
    values: dict[str, Any] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def refuse(self, error: ValidationError) -> None:
        for name, messages in error.message_dict.items():
            self.fault(name, " ".join(messages))

    def fault(self, name: str, message: str) -> None:
        self.faults.append(f"{columns.title(name)}: {message}" if columns.title(name) else message)


class Reader:
    def __init__(self, table: Table, site: Site, date_order: str = "") -> None:
        self.table, self.site, self.zone = table, site, site.zone
        self.today = timezone.localdate(timezone=self.zone)
        self.columns = columns.recognise(table.header)
        self.factors = {name: self._factor(name) for name in MEASURED if name in self.columns}
        self.dates = {name: [self._date(row, name) for row in table.rows] for name in DATES if name in self.columns}
        self.swapped = {name for name in self.dates if self._half_converted(name)}
        self.date_order, self.open_date = self._date_order(date_order)

    @property
    def used(self) -> dict[str, str]:
        """What each heading was taken for."""
        return {column.heading: columns.title(name) for name, column in self.columns.items()}

    @property
    def unused(self) -> list[str]:
        """The headings of the columns that hold something and are not read."""
        used = {column.place for column in self.columns.values()}
        places = (place for place in range(len(self.table.header)) if place not in used)
        return [
            self.table.header[place] or f"column {place + 1}, which has no heading"
            for place in places
            if any(any(row.cells[place : place + 1]) for row in self.table.rows)
        ]

    def entries(self) -> Iterator[Entry]:
        for index, row in enumerate(self.table.rows):
            entry = Entry(row.number)
            if any(row.cells[len(self.table.header) :]):
                entry.fault("", "The row has more cells than the header. Put quotes around a cell that has a comma.")
            elif any(len(cell) > LONGEST_CELL or self._runs_on(cell) for cell in row.cells):
                entry.fault(
                    "", "A cell is too long, or runs on into the next row. Look for a quote that is not closed."
                )
            else:
                for name in self.columns:
                    if (typed := self._cell(row, name)) and name not in TIME_OF.values():
                        try:
                            entry.values |= self._read(entry, name, typed, index)
                        except ValidationError as error:
                            entry.fault(name, " ".join(error.messages))
            yield entry

    def _read(self, entry: Entry, name: str, typed: str, index: int) -> dict[str, Any]:
        if name in ("mrn", "accession"):
            return {name: read} if (read := values.identifier(typed)) else {}
        if name == "name":
            return dict(zip(("family_name", "given_name"), values.full_name(typed), strict=True))
        if name in ("family_name", "given_name"):  # Null and Na are names
            return {} if name == "given_name" and typed in ("N/A", "NULL", "-", "?") else {name: values.name(typed)}
        if values.is_missing(typed):
            return {}
        if name in MEASURED:
            amount = values.amount(name, typed, self.factors[name])
            return {name: round(amount * self.site.wbc_factor, 6) if name == "wbc" else amount}
        if name in DATES:
            return {name: self._when(entry, name, typed, self.dates[name][index])}
        if name == "sex":
            return {name: values.word(name, typed)}
        if name in ("priority", "urgent"):  # where a list has both, either can make it STAT
            said = values.word(name, typed)
            return {} if entry.values.get("priority") == Priority.STAT else {"priority": said}
        return {name: values.text(typed)}

    def _when(self, entry: Entry, name: str, typed: str, written: Written) -> Any:
        if name in self.swapped and isinstance(typed, DateCell) and typed[5:7] != typed[8:10]:
            raise ValidationError(
                f"Excel read only some of this column as dates, so it may have swapped day and month in {typed[:10]}. "
                "Import the file that it came from."
            )
        if name == "birth_date":
            return written.birthday(self.date_order, self.today)
        moment = written.moment(self.date_order, self.today, self.zone)
        if name == "collected_at" and not written.has_time:
            entry.warnings.append("The collection has no time of day, so 00:00 is recorded.")
        return moment

    def _cell(self, row: Row, name: str) -> str:
        place = self.columns[name].place if name in self.columns else len(row.cells)
        return row.cells[place] if place < len(row.cells) else ""

    def _runs_on(self, cell: str) -> bool:
        """Whether it holds a line break and as many separators as a whole row."""
        return "\n" in cell and max(map(cell.count, ",;\t|")) >= len(self.table.header) - 1

    def _date(self, row: Row, name: str) -> Written:
        time = self._cell(row, TIME_OF.get(name, ""))
        return Written(f"{self._cell(row, name)} {'' if values.is_missing(time) else time}".strip()[:100])

    def _factor(self, name: str) -> float:
        column = self.columns[name]
        try:
            usual = self.site.wbc_factor if name == "wbc" else 1
            return values.per_standard_unit(name, column.hint) if column.hint else usual
        except ValidationError as error:
            raise ValidationError(f"The column “{column.heading}”: {error.messages[0]}") from None

    def _half_converted(self, name: str) -> bool:
        """Excel, given dates in another country's order, swaps those that it can and leaves the rest as text."""
        days = [int(cell[8:10]) for row in self.table.rows if isinstance(cell := self._cell(row, name), DateCell)]
        return max(days, default=31) <= 12 and any(len(written.orders) == 1 for written in self.dates[name])

    def _date_order(self, chosen: str) -> tuple[str, str]:
        """The order to read in and, if it is only a stand-in until a person says, a date that needs the answer."""
        numeric = [written for column in self.dates.values() for written in column if written.orders]
        telling = [written for written in numeric if len(written.orders) == 1]
        shown = Counter(str(written.orders[0]) for written in telling)
        hints = [self.columns[name].hint for name in self.dates]
        stated = [order for order, start in IN_HEADINGS.items() if any(re.match(start, hint) for hint in hints)]
        if chosen or len(stated) == 1:
            return chosen or stated[0], ""
        order = max(shown, key=shown.__getitem__) if shown else self.site.date_order
        # Dates that are written another way may come from another program.
        marks = {written.parts["mark"] for written in telling}
        if self.site.date_order:
            unsure = numeric if order != self.site.date_order else []
        else:
            unsure = [written for written in numeric if written.parts["mark"] not in marks]
        return order or DateOrder.DAY_FIRST, next((each.typed for each in unsure if len(each.orders) == 2), "")
