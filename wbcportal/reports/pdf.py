"""Lays a report out on A4."""

import io
import threading
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from reportlab import rl_config
from reportlab.lib.colors import Color, HexColor
from reportlab.lib.enums import TA_RIGHT
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import ParagraphStyle
from reportlab.lib.units import mm
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import (
    BaseDocTemplate,
    CondPageBreak,
    Flowable,
    Frame,
    Image,
    KeepInFrame,
    KeepTogether,
    PageTemplate,
    Paragraph,
    Spacer,
    Table,
)

from wbcportal.reports.lettering import BOLD, REGULAR, load_font, markup
from wbcportal.reports.pictures import LEGEND, pictures
from wbcportal.reports.wording import Fact, Wording

MARGIN = 17 * mm
WIDTH = A4[0] - 2 * MARGIN
FOOT = 20 * mm
TALLEST_HEAD = 90 * mm
PICTURES_A_ROW = 6

INK, MUTED, LINE, SUNK = map(HexColor, ("#1a1d26", "#4d5464", "#c9cdd8", "#f1f2f6"))
FLAG, FLAG_WASH = HexColor("#b3192b"), HexColor("#fdedee")

BODY = ParagraphStyle("body", fontName=REGULAR, bulletFontName=REGULAR, fontSize=8.8, leading=11.8, textColor=INK)
STRONG = BODY.clone("strong", fontName=BOLD)
SMALL = BODY.clone("small", fontSize=7.2, leading=9.6, textColor=MUTED)
TITLE = STRONG.clone("title", fontSize=14, leading=18)
LEADING = STRONG.clone("leading", fontSize=10.2, leading=13.6)
HEADING = STRONG.clone("heading", fontSize=9.6, spaceBefore=9, spaceAfter=3, keepWithNext=True)

rl_config.useA85 = False  # else it spells each picture in ASCII, slowly and a quarter larger
_drawing = threading.Lock()  # a reportlab font has one read position, which all documents share


def render(wording: Wording, sha256: str) -> bytes:
    """`sha256` is the snapshot's. The same snapshot gives the same bytes, until the layout or reportlab changes."""
    with _drawing:
        load_font()
        file, head = io.BytesIO(), KeepInFrame(WIDTH, TALLEST_HEAD, [_head(wording)], mode="shrink")
        top = A4[1] - 13 * mm - head.wrapOn(Canvas(io.BytesIO()), WIDTH, TALLEST_HEAD)[1]
        body = Frame(MARGIN, FOOT, WIDTH, top - FOOT, leftPadding=0, rightPadding=0, topPadding=8)
        page = PageTemplate(frames=[body], onPage=lambda canvas, _: head.drawOn(canvas, MARGIN, top))
        document = BaseDocTemplate(
            file, pagesize=A4, pageTemplates=[page], invariant=True, initialFontName=REGULAR, lang="en"
        )
        document.title, document.author, document.subject, document.creator = wording.title, "", "", "wbcportal"
        small_print = [wording.content["notice"], f"Signed snapshot's SHA-256: {sha256}"]
        document.build(list(_story(wording)), canvasmaker=partial(_Numbered, small_print=small_print))
        return file.getvalue()


class _Numbered(Canvas):
    """Each page's foot is a form that is filled in at the end, when the number of pages is known."""

    def __init__(self, *args: Any, small_print: list[str], **options: Any) -> None:
        super().__init__(*args, **options)
        self.small_print = small_print

    def showPage(self) -> None:
        self.doForm(f"foot{self.getPageNumber()}")
        super().showPage()

    def save(self) -> None:
        pages = self.getPageNumber() - 1
        for page in range(1, pages + 1):
            self.beginForm(f"foot{page}")
            self.setFillColor(MUTED)
            self.setFont(REGULAR, 6.5)
            for line, text in enumerate(self.small_print):
                self.drawString(MARGIN, FOOT - 12 - 9 * line, text)
            self.setFillColor(INK)
            self.setFont(REGULAR, 8)
            self.drawRightString(MARGIN + WIDTH, FOOT - 12, f"Page {page} of {pages}")
            self.endForm()
        super().save()


def _text(text: str, style: ParagraphStyle = BODY, **changes: Any) -> Paragraph:
    """One paragraph, whatever line breaks the text has."""
    return Paragraph(markup(text), style.clone(style.name, **changes))


def _typed(text: str) -> list[Flowable]:
    """Keeps the writer's lines."""
    return [_text(line) if line.strip() else Spacer(0, 5) for line in text.splitlines()]


def _table(rows: list[list[Any]], shares: Sequence[float], *commands: tuple, **options: Any) -> Table:
    whole = (0, 0), (-1, -1)
    padding = {"LEFT": 0, "RIGHT": 0, "TOP": 1, "BOTTOM": 1}
    style = [(f"{side}PADDING", *whole, points) for side, points in padding.items()]
    style += [("VALIGN", *whole, "TOP"), ("FONTNAME", *whole, REGULAR), *commands]
    return Table(rows, [WIDTH * share for share in shares], style=style, hAlign="LEFT", **options)


def _head(wording: Wording) -> Table:
    """On every page, so that none can be taken for another patient's, or for another version's."""
    standing = wording.standing.upper() + (" · SYNTHETIC" if wording.content["synthetic"] else "")
    return _table(
        [
            [_text(wording.title, TITLE), _text(standing, LEADING, alignment=TA_RIGHT)],
            [_text(wording.laboratory, textColor=MUTED), ""],
            [_text(wording.identity, SMALL, textColor=INK), ""],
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
        yield _panel([_text(word.upper(), TITLE), _text(text)], SUNK, ("BOX", (0, 0), (-1, -1), 1.6, INK))
    yield _facts(wording.identifiers, LEADING, (0.5, 0.25, 0.25))
    yield _facts(wording.specimen)
    if not wording.retracted:
        yield from _results(wording)
    if wording.calls:
        yield _text("Telephoned", HEADING)
        yield from map(_text, wording.calls)
    yield Spacer(0, 9)
    method = [] if wording.retracted else [_text(wording.method, SMALL, spaceBefore=3)]
    yield KeepTogether([*(_text(signature, STRONG) for signature in wording.signatures), *method])
    if not wording.retracted:
        yield from _cells(wording)


def _results(wording: Wording) -> Iterator[Flowable]:
    if wording.clinical_details:
        yield _text("Clinical details", SMALL, keepWithNext=True)
        yield from _typed(wording.clinical_details)
    yield _text("Conclusion", HEADING)
    colour, wash = (FLAG, FLAG_WASH) if wording.flagged else (MUTED, SUNK)
    sentences = [_text(each.text, LEADING if each.strong else BODY) for each in wording.conclusion]
    yield _panel(sentences, wash, ("LINEBEFORE", (0, 0), (0, -1), 3, colour, "butt"))
    for name, text in wording.comments:
        yield CondPageBreak(3 * HEADING.leading)  # keepWithNext would move a long comment whole to the next page
        yield _text(name, HEADING, keepWithNext=False)
        yield from _typed(text)
    yield KeepTogether([_text(wording.count_title, HEADING), _differential(wording), _facts(wording.totals)])
    yield _text("Morphology", HEADING)
    if wording.morphology:
        yield _facts(wording.morphology)
    yield _text(wording.not_assessed)


def _panel(paragraphs: list[Paragraph], wash: Color, edge: tuple) -> Table:
    whole = (0, 0), (-1, -1)
    return _table(
        [[paragraph] for paragraph in paragraphs],
        [1],
        ("BACKGROUND", *whole, wash),
        ("LEFTPADDING", *whole, 9),
        ("RIGHTPADDING", *whole, 9),
        ("TOPPADDING", (0, 0), (0, 0), 5),
        ("BOTTOMPADDING", (0, -1), (0, -1), 6),
        edge,
        splitInRow=True,
        spaceAfter=5,
    )


def _grid(cells: list[Any], shares: Sequence[float], **options: Any) -> Table:
    across = len(shares)
    cells = cells + [""] * (-len(cells) % across)
    rows = [cells[at : at + across] for at in range(0, len(cells), across)]
    gaps = [(f"{side}PADDING", (0, 0), (-1, -1), points) for side, points in (("RIGHT", 5), ("BOTTOM", 3))]
    return _table(rows, shares, *gaps, **options)


def _facts(facts: list[Fact], style: ParagraphStyle = BODY, shares: Sequence[float] = (0.25,) * 4) -> Table:
    return _grid([[_text(name, SMALL), _text(text, style)] for name, text in facts], shares, splitInRow=True)


def _differential(wording: Wording) -> Table:
    right = partial(_text, alignment=TA_RIGHT)
    rows = [[_text(wording.columns[0], SMALL), *(right(column, SMALL) for column in wording.columns[1:])]]
    rules = []
    for at, row in enumerate(wording.rows, 1):
        style = BODY.clone("part", textColor=MUTED, fontSize=8.2, leading=10.6) if row.part else BODY
        style = STRONG.clone("grave", textColor=FLAG) if row.grave else style
        marked = style.clone("marked", fontName=BOLD) if row.mark else style
        rows.append(
            [
                _text(row.name, style, leftIndent=10 * row.part),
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
    return _table(rows, [0.31, 0.08, 0.14, 0.16, 0.13, 0.03, 0.15], *rules, repeatRows=1, spaceAfter=5)


def _cells(wording: Wording) -> Iterator[Flowable]:
    side = WIDTH / PICTURES_A_ROW - 5
    cells = [
        [Image(io.BytesIO(each.jpeg), side, side) if each.jpeg else Spacer(0, side), _text(each.caption, SMALL)]
        for each in pictures(wording.content)
    ]
    if cells:
        grid = _grid(cells, [1 / PICTURES_A_ROW] * PICTURES_A_ROW)
        yield KeepTogether([_text("Chosen cells", HEADING), grid, _text(LEGEND, SMALL)])
