"""The validation report on A4, for an inspector."""

import io
from collections.abc import Iterator

from django.utils import timezone
from django.utils.dateformat import format as spell
from reportlab.lib.enums import TA_RIGHT
from reportlab.platypus import Flowable, Image, KeepTogether, Spacer, Table

from wbcportal.quality import wording
from wbcportal.quality.validation import REFERENCES, Validation
from wbcportal.reports import layout
from wbcportal.reports.layout import BODY, HEADING, LINE, SMALL, WIDTH, paragraph
from wbcportal.reports.snapshot import NOTICE


def render(found: Validation, laboratory: str, printed_by: str) -> bytes:
    sections = list(wording.sections(found))
    pictures = {id(chart): chart.render("png") for section in sections for chart in section.charts}

    def head() -> Table:
        title = [
            paragraph("Local validation", layout.TITLE),
            paragraph(f"Against {REFERENCES[found.reference].lower()}", alignment=TA_RIGHT),
        ]
        rule = ("LINEBELOW", (0, 1), (-1, 1), 0.8, layout.INK)
        return layout.table([title, [paragraph(laboratory or " ", SMALL), ""]], [0.6, 0.4], rule)

    def story() -> Iterator[Flowable]:
        yield layout.facts(wording.facts(found))
        for warning in filter(None, (found.alert, wording.caveat(found))):
            yield layout.panel(
                [paragraph(warning)], layout.SUNK, ("LINEBEFORE", (0, 0), (0, -1), 3, layout.MUTED, "butt")
            )
        for section in sections:
            charts = [
                Image(io.BytesIO(pictures[id(c)]), WIDTH, WIDTH * c.inches[1] / c.inches[0]) for c in section.charts
            ]
            yield KeepTogether(
                [paragraph(section.title, HEADING), paragraph(section.text, SMALL), *charts, _table(section)]
            )
        yield Spacer(0, 24)
        yield paragraph(f"Accepted for use by: {'_' * 44}   Date: {'_' * 18}")

    printed = f"Printed by {printed_by} on {spell(timezone.localtime(), 'j M Y, H:i')}."
    return layout.document("Local validation", head, story, [NOTICE, printed])


def _table(section: wording.Section) -> Table:
    columns = len(section.header)
    first, style = (0.2, SMALL.clone("dense", textColor=layout.INK, fontSize=6.6)) if columns > 6 else (0.22, BODY)
    first = 0.45 if columns < 4 else first
    rows = [
        [paragraph(row[0], own), *(paragraph(cell, own, alignment=TA_RIGHT) for cell in row[1:])]
        for row, own in [(section.header, style if columns > 6 else SMALL), *((row, style) for row in section.rows)]
    ]
    shares = [first] + [(1 - first) / (columns - 1)] * (columns - 1)
    return layout.table(rows, shares, ("LINEBELOW", (0, 0), (-1, -1), 0.4, LINE), spaceBefore=4, spaceAfter=6)
