"""Lays a report out on A4."""

import io
from collections.abc import Iterator
from functools import partial

from reportlab.lib.enums import TA_RIGHT
from reportlab.platypus import (
    CondPageBreak,
    Flowable,
    Image,
    KeepTogether,
    Spacer,
    Table,
)

from wbcportal.reports.layout import (
    BODY,
    FLAG,
    FLAG_WASH,
    HEADING,
    INK,
    LEADING,
    LINE,
    MUTED,
    SMALL,
    STRONG,
    SUNK,
    TITLE,
    WIDTH,
    document,
    facts,
    grid,
    panel,
    paragraph,
    table,
)
from wbcportal.reports.lettering import BOLD, REGULAR
from wbcportal.reports.pictures import LEGEND, pictures
from wbcportal.reports.wording import Wording

PICTURES_A_ROW = 6


def render(wording: Wording, sha256: str) -> bytes:
    """`sha256` is the snapshot's. The same snapshot gives the same bytes, until the layout or reportlab changes."""
    small_print = [wording.content["notice"], f"Signed snapshot's SHA-256: {sha256}"]
    return document(wording.title, lambda: _head(wording), lambda: _story(wording), small_print)


def _typed(text: str) -> list[Flowable]:
    """Keeps the writer's lines."""
    return [paragraph(line) if line.strip() else Spacer(0, 5) for line in text.splitlines()]


def _head(wording: Wording) -> Table:
    """On every page, so that none can be taken for another patient's, or for another version's."""
    standing = wording.standing.upper() + (" · SYNTHETIC" if wording.content["synthetic"] else "")
    return table(
        [
            [paragraph(wording.title, TITLE), paragraph(standing, LEADING, alignment=TA_RIGHT)],
            [paragraph(wording.laboratory, textColor=MUTED), ""],
            [paragraph(wording.identity, SMALL, textColor=INK), ""],
        ],
        [0.33, 0.67],
        ("TOPPADDING", (1, 0), (1, 0), 5),
        ("SPAN", (0, 1), (1, 1)),
        ("SPAN", (0, 2), (1, 2)),
        ("BOTTOMPADDING", (0, 2), (-1, 2), 4),
        ("LINEBELOW", (0, 2), (-1, 2), 0.8, INK),
    )


def _story(wording: Wording) -> Iterator[Flowable]:
    for word, text in wording.warnings:
        yield panel([paragraph(word.upper(), TITLE), paragraph(text)], SUNK, ("BOX", (0, 0), (-1, -1), 1.6, INK))
    yield facts(wording.identifiers, LEADING, (0.5, 0.25, 0.25))
    yield facts(wording.specimen)
    if not wording.retracted:
        yield from _results(wording)
    if wording.calls:
        yield paragraph("Telephoned", HEADING)
        yield from map(paragraph, wording.calls)
    yield Spacer(0, 9)
    method = [] if wording.retracted else [paragraph(wording.method, SMALL, spaceBefore=3)]
    yield KeepTogether([*(paragraph(signature, STRONG) for signature in wording.signatures), *method])
    if not wording.retracted:
        yield from _cells(wording)


def _results(wording: Wording) -> Iterator[Flowable]:
    if wording.clinical_details:
        yield paragraph("Clinical details", SMALL, keepWithNext=True)
        yield from _typed(wording.clinical_details)
    yield paragraph("Conclusion", HEADING)
    colour, wash = (FLAG, FLAG_WASH) if wording.flagged else (MUTED, SUNK)
    sentences = [paragraph(each.text, LEADING if each.strong else BODY) for each in wording.conclusion]
    yield panel(sentences, wash, ("LINEBEFORE", (0, 0), (0, -1), 3, colour, "butt"))
    for name, text in wording.comments:
        yield CondPageBreak(3 * HEADING.leading)  # keepWithNext would move a long comment whole to the next page
        yield paragraph(name, HEADING, keepWithNext=False)
        yield from _typed(text)
    yield KeepTogether([paragraph(wording.count_title, HEADING), _differential(wording), facts(wording.totals)])
    yield paragraph("Morphology", HEADING)
    if wording.morphology:
        yield facts(wording.morphology)
    yield paragraph(wording.not_assessed)


def _differential(wording: Wording) -> Table:
    right = partial(paragraph, alignment=TA_RIGHT)
    rows = [[paragraph(wording.columns[0], SMALL), *(right(column, SMALL) for column in wording.columns[1:])]]
    rules = []
    for at, row in enumerate(wording.rows, 1):
        style = BODY.clone("part", textColor=MUTED, fontSize=8.2, leading=10.6) if row.part else BODY
        style = STRONG.clone("grave", textColor=FLAG) if row.grave else style
        marked = style.clone("marked", fontName=BOLD) if row.mark else style
        rows.append(
            [
                paragraph(row.name, style, leftIndent=10 * row.part),
                right(row.count, style),
                right(row.result, style),
                right(row.interval, style, textColor=MUTED, fontName=REGULAR),
                right(row.absolute, marked),
                right(row.mark, marked),
                right(row.reference, style, textColor=MUTED),
            ]
        )
        rules += [] if row.part else [("LINEABOVE", (0, at), (-1, at), 0.4, LINE)]
    rules.append(("LINEBELOW", (0, -1), (-1, -1), 0.4, LINE))
    return table(rows, [0.31, 0.08, 0.14, 0.16, 0.13, 0.03, 0.15], *rules, repeatRows=1, spaceAfter=5)


def _cells(wording: Wording) -> Iterator[Flowable]:
    side = WIDTH / PICTURES_A_ROW - 5
    cells = [
        [Image(io.BytesIO(each.jpeg), side, side) if each.jpeg else Spacer(0, side), paragraph(each.caption, SMALL)]
        for each in pictures(wording.content)
    ]
    if cells:
        pictured = grid(cells, [1 / PICTURES_A_ROW] * PICTURES_A_ROW)
        yield KeepTogether([paragraph("Chosen cells", HEADING), pictured, paragraph(LEGEND, SMALL)])
