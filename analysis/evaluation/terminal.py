"""The scores as tables in a terminal."""

from rich import box
from rich.console import Console
from rich.table import Column
from rich.table import Table as Grid
from rich.text import Text

from analysis.evaluation import tables
from analysis.evaluation.scorecard import Scorecard
from analysis.evaluation.tables import Table, Value

_PIPED_WIDTH = 130


def show(card: Scorecard) -> None:
    console = Console(markup=False, highlight=False, emoji=False)  # names come from the data
    if not console.is_terminal:
        console.width = _PIPED_WIDTH
    with console.capture() as captured:
        for line in [*tables.heading(card), "Brackets hold 95% intervals."]:
            console.print(line, soft_wrap=True)
        for name, scores in card.sources.items():
            console.print()
            console.rule(Text(name, "bold"), align="left", characters="=", style="dim")
            console.print(tables.images_line(scores))
            for table in (
                tables.figures_table(scores),
                tables.classes_table("Classes, grouped", scores.grouped),
                tables.smears_table(scores),
                tables.reliability_table(scores),
                tables.problems_table(scores),
            ):
                if table.rows:
                    console.print("", _grid(table), *([Text(table.note, "dim")] if table.note else []), sep="\n")
    # A source's name, or "µ", may be more than the terminal can print.
    console.file.write(captured.get().encode(console.encoding, "replace").decode(console.encoding))


def _grid(table: Table) -> Grid:
    columns = (
        Column(name, justify="right" if isinstance(cell, Value) else "left", overflow="fold")
        for name, cell in zip(table.header, table.rows[0], strict=True)
    )
    grid = Grid(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    widths = [
        max(len(cell.interval) if isinstance(cell, Value) else 0 for cell in column)
        for column in zip(*table.rows, strict=True)
    ]
    for row in table.rows:
        grid.add_row(*map(_text, row, widths))
    return grid


def _text(cell: str | Value, interval_width: int) -> Text:
    if isinstance(cell, str):
        return Text(cell)
    interval = f"({cell.interval})" if cell.interval else ""
    return Text.assemble(cell.text, (interval.rjust(interval_width + 3) if interval_width else "", "dim"))
