"""What every PDF is made of: A4 pages with a head and a numbered foot, text and tables."""

import io
import threading
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

from reportlab import rl_config
from reportlab.lib.colors import Color, HexColor
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import ParagraphStyle
from reportlab.lib.units import mm
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import (
    BaseDocTemplate,
    Flowable,
    Frame,
    KeepInFrame,
    PageTemplate,
    Paragraph,
    Table,
)

from wbcportal.reports.lettering import BOLD, REGULAR, load_font, markup

MARGIN = 17 * mm
WIDTH = A4[0] - 2 * MARGIN
FOOT = 20 * mm
TALLEST_HEAD = 90 * mm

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


def document(
    title: str, head: Callable[[], Flowable], story: Callable[[], Iterable[Flowable]], small_print: list[str]
) -> bytes:
    """`head` and `story` are called once the font is ready. The same content gives the same bytes."""
    with _drawing:
        load_font()
        file, frame = io.BytesIO(), KeepInFrame(WIDTH, TALLEST_HEAD, [head()], mode="shrink")
        top = A4[1] - 13 * mm - frame.wrapOn(Canvas(io.BytesIO()), WIDTH, TALLEST_HEAD)[1]
        body = Frame(MARGIN, FOOT, WIDTH, top - FOOT, leftPadding=0, rightPadding=0, topPadding=8)
        page = PageTemplate(frames=[body], onPage=lambda canvas, _: frame.drawOn(canvas, MARGIN, top))
        made = BaseDocTemplate(
            file, pagesize=A4, pageTemplates=[page], invariant=True, initialFontName=REGULAR, lang="en"
        )
        made.title, made.author, made.subject, made.creator = title, "", "", "wbcportal"
        made.build(list(story()), canvasmaker=partial(_Numbered, small_print=small_print))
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


def paragraph(text: str, style: ParagraphStyle = BODY, **changes: Any) -> Paragraph:
    """One paragraph, whatever line breaks the text has."""
    return Paragraph(markup(text), style.clone(style.name, **changes))


def table(rows: list[list[Any]], shares: Sequence[float], *commands: tuple, **options: Any) -> Table:
    whole = (0, 0), (-1, -1)
    padding = {"LEFT": 0, "RIGHT": 0, "TOP": 1, "BOTTOM": 1}
    style = [(f"{side}PADDING", *whole, points) for side, points in padding.items()]
    style += [("VALIGN", *whole, "TOP"), ("FONTNAME", *whole, REGULAR), *commands]
    return Table(rows, [WIDTH * share for share in shares], style=style, hAlign="LEFT", **options)


def panel(paragraphs: list[Paragraph], wash: Color, edge: tuple) -> Table:
    whole = (0, 0), (-1, -1)
    return table(
        [[each] for each in paragraphs],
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


def grid(cells: list[Any], shares: Sequence[float], **options: Any) -> Table:
    across = len(shares)
    cells = cells + [""] * (-len(cells) % across)
    rows = [cells[at : at + across] for at in range(0, len(cells), across)]
    gaps = [(f"{side}PADDING", (0, 0), (-1, -1), points) for side, points in (("RIGHT", 5), ("BOTTOM", 3))]
    return table(rows, shares, *gaps, **options)


def facts(
    named: Sequence[tuple[str, str]], style: ParagraphStyle = BODY, shares: Sequence[float] = (0.25,) * 4
) -> Table:
    return grid([[paragraph(name, SMALL), paragraph(text, style)] for name, text in named], shares, splitInRow=True)
