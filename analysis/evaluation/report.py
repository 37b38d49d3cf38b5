"""The scores and the worst mistakes as one HTML file that needs no network and runs no script."""

from collections.abc import Iterator, Sequence
from operator import attrgetter
from pathlib import Path
from xml.etree.ElementTree import Element, tostring

from analysis.evaluation import tables
from analysis.evaluation.classes import spoken
from analysis.evaluation.confusion import Classification
from analysis.evaluation.figures import TITLES
from analysis.evaluation.markup import tag
from analysis.evaluation.mistakes import Gallery, galleries
from analysis.evaluation.pictures import figure
from analysis.evaluation.records import Outcome
from analysis.evaluation.scorecard import Scorecard, SourceScores
from analysis.evaluation.tables import Table, Value

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_CAUTION = (
    "Grey ranges are 95% intervals. An unclassified or missed cell counts as an error, and labels can be wrong too. "
    "This software is not a cleared medical device."
)
_KEY = (
    "Blue is the cell as it was outlined, and yellow its nucleus. Dashed black lines are the true boxes or masks, "
    "and a circle marks a missed or false cell. Point at a picture to hide the lines."
)
_SMEAR_ROWS = (
    ("Real smears with 5% blasts or more, referred", "with_blasts", attrgetter("referred")),
    ("Resampled 5%-blast smears, referred", "five_percent_blasts", attrgetter("referred")),
    ("Resampled normal smears, not cleared", "normal", attrgetter("not_cleared")),
    ("Resampled left shifts with the APL flag", "left_shifted", attrgetter("apl")),
    ("APL patients with the APL flag", "diagnosis:APL", attrgetter("apl")),
    ("Other AML patients with the APL flag", "diagnosis:AML", attrgetter("apl")),
)


def render(card: Scorecard, outcomes: Sequence[Outcome]) -> str:
    """The page. Only the images that it shows are read again."""
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=_POLICY),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", f"Evaluation of {card.method}"),
        tag("style", Path(__file__).with_name("report.css").read_text(encoding="utf-8")),
    )
    parts: list[tuple[str, Sequence[Element | None]]] = [
        ("Overview", [_table(_overview(card), "overview")]),
        ("Worst mistakes", _mistakes(galleries(outcomes))),
        *((name, list(_source(scores))) for name, scores in card.sources.items()),
    ]
    header = tag(
        "header",
        tag("h1", "Evaluation"),
        *(tag("p", line) for line in tables.heading(card)),
        tag("p", _CAUTION, class_="note"),
        tag("nav", *(tag("a", name, href=f"#part-{number}") for number, (name, _) in enumerate(parts))),
    )
    main = (tag("section", tag("h2", name), *body, id=f"part-{number}") for number, (name, body) in enumerate(parts))
    page = tag("html", head, tag("body", header, tag("main", *main)), lang="en")
    return "<!doctype html>\n" + tostring(page, "unicode", method="html")


def _overview(card: Scorecard) -> Table:
    sources = card.sources.values()
    rows: list[list[str | Value]] = [
        ["Images", *(Value(f"{scores.images['total']:,}") for scores in sources)],
        ["Unusable or refused", *(Value(f"{len(scores.problems):,}") for scores in sources)],
    ]
    for key, title in TITLES.items():
        if any(key in scores.figures for scores in sources):
            rows.append([title, *(tables.value(scores.figures.get(key)) for scores in sources)])
    for title, kind, rate in _SMEAR_ROWS:
        rates = [rate(scores.smears[kind]) if kind in scores.smears else None for scores in sources]
        if any(rates):
            rows.append([title, *map(tables.value, rates)])
    return Table("", ["Figure", *card.sources], rows, "A dash: the source's labels do not allow that figure.")


def _mistakes(found: Sequence[Gallery]) -> list[Element]:
    parts = [tag("p", _KEY if found else "No mistake was found.", class_="note")]
    for gallery in found:
        shown = f"the worst {len(gallery.worst)} of " if len(gallery.worst) < gallery.total else ""
        parts.append(tag("h3", gallery.title, tag("small", f" {shown}{gallery.total:,}")))
        pictures = (figure(outcome, gallery.about) for outcome in gallery.worst)
        parts.append(tag("div", *pictures, class_=f"gallery {gallery.about}"))
    return parts


def _source(scores: SourceScores) -> Iterator[Element]:
    yield tag("p", tables.images_line(scores), class_="note")
    yield _row(
        _table(tables.figures_table(scores)),
        _table(tables.classes_table("Classes, grouped", scores.grouped)),
        _matrix("Confusion, grouped", scores.grouped),
        _table(tables.reliability_table(scores)),
        _table(tables.smears_table(scores)),
        _table(tables.problems_table(scores)),
    )
    if scores.ungrouped:
        classes = _table(tables.classes_table("Classes, ungrouped", scores.ungrouped))
        both = _row(classes, _matrix("Confusion, ungrouped", scores.ungrouped))
        yield tag("details", tag("summary", "Every class apart"), both)
    if scores.patients:
        yield tag("details", tag("summary", "Every patient"), _row(_table(tables.patients_table(scores))))


def _row(*blocks: Element | None) -> Element:
    return tag("div", *blocks, class_="blocks")


def _block(title: str, table: Element, note: str) -> Element:
    scrolling = tag("div", table, class_="scroll")
    return tag("div", tag("h3", title) if title else None, scrolling, tag("p", note, class_="note") if note else None)


def _table(table: Table, style: str = "") -> Element | None:
    if not table.rows:
        return None
    styles = [_column_style(column) for column in zip(*table.rows, strict=True)]
    header = (tag("th", name, scope="col", class_=own) for name, own in zip(table.header, styles, strict=True))
    body = (tag("tr", *map(_cell, row, styles)) for row in table.rows)
    element = tag("table", tag("thead", tag("tr", *header)), tag("tbody", *body), class_=style)
    return _block(table.title, element, table.note)


def _column_style(column: Sequence[str | Value]) -> str:
    values = [cell for cell in column if isinstance(cell, Value)]
    return "number ranged" if any(value.interval for value in values) else "number" if values else ""


def _cell(cell: str | Value, style: str) -> Element:
    if isinstance(cell, str):
        return tag("td", cell)
    return tag("td", cell.text, tag("small", cell.interval) if cell.interval else None, class_=style)


def _matrix(title: str, scores: Classification | None) -> Element | None:
    if scores is None:
        return None
    header = tag("tr", tag("td"), *(tag("th", tag("span", spoken(name)), scope="col") for name in scores.classes))
    rows = []
    for truth, answers in scores.confusion.items():
        cells = [tag("th", spoken(truth), scope="row")]
        for name in scores.classes:
            count = answers.get(name, 0)
            depth = (count / sum(answers.values())) ** 0.5  # the root keeps a rare mistake visible
            style = "right" if name == truth else "wrong"
            cells.append(tag("td", str(count or ""), class_=style, style=f"--depth:{depth:.2f}" if count else ""))
        rows.append(tag("tr", *cells))
    table = tag("table", tag("thead", header), tag("tbody", *rows), class_="matrix")
    return _block(title, table, "Rows are labels and columns are answers. Boxed counts are right.")
