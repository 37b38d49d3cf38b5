"""`wbcportal evaluate`: score a method on labelled images."""

from __future__ import annotations

import argparse
import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # `wbcportal --help` imports this module, so the rest is loaded only by `run`
    from analysis.datasets import Sample
    from analysis.evaluation.records import Smear

__all__ = ["add_arguments", "run"]

_EVERY_SPLIT = "all"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", type=Path, metavar="DATA", help="a folder with an images.csv, or a folder per class")
    parser.add_argument(
        "--method",
        default="neural",
        metavar="M",
        help="a method, a variant, a model's folder or a site model's file (default: %(default)s)",
    )
    parser.add_argument(
        "--split",
        default="test",
        type=str.lower,
        metavar="S",
        help=f"a split, or {_EVERY_SPLIT} (default: %(default)s)",
    )
    parser.add_argument("--source", action="append", default=[], metavar="NAME", help="only this source; may repeat")
    parser.add_argument("--json", action="store_true", help="print every score as JSON")
    parser.add_argument(
        "--report", type=Path, metavar="FILE", help="also write an HTML report, with the worst mistakes"
    )


def run(options: argparse.Namespace) -> int:
    """The exit status: 0 whatever the scores, or 2 if the data, the method or the report's path cannot be used."""
    from analysis import methods
    from analysis.datasets import DatasetError, read_dataset, read_diagnoses
    from analysis.evaluation import report, terminal
    from analysis.evaluation.scorecard import Scorecard, score_sources

    try:
        samples = read_dataset(options.data, None if options.split == _EVERY_SPLIT else options.split, options.source)
        diagnoses = read_diagnoses(options.data)
        method = methods.load(options.method)
        if options.report:
            _check_writable(options.report)
    except (ValueError, OSError) as error:
        return _fail(error)
    try:
        smears = _analyse(samples, options.method, diagnoses)
        card = Scorecard(
            method=options.method,
            model=method.model,
            scope=method.scope or None,
            data=str(options.data),
            split=options.split,
            notes=_notes(samples),
            sources=score_sources(smears),
        )
        if options.json:
            print(json.dumps(asdict(card), allow_nan=False))
        else:
            terminal.show(card)
        if options.report:
            page = report.render(card, [outcome for smear in smears for outcome in smear.outcomes])
            options.report.write_text(page, encoding="utf-8", errors="replace")
            print(f"Wrote {options.report}", file=sys.stderr)
    except (DatasetError, OSError) as error:
        return _fail(error)
    return 0


def _fail(error: Exception) -> int:
    print(f"wbcportal evaluate: {error}", file=sys.stderr)
    return 2


def _check_writable(report: Path) -> None:
    """Fail now, not after the analysis, and leave an earlier report as it is until the new one is ready."""
    report.parent.mkdir(parents=True, exist_ok=True)
    existed = report.exists()
    report.open("a").close()
    if not existed:
        report.unlink()


def _notes(samples: list[Sample]) -> list[str]:
    from analysis.datasets import DRAWN_SPLIT

    notes = []
    if samples[0].split_drawn:
        notes.append(f"{DRAWN_SPLIT} For a model that never saw this folder, `--split all` scores every image.")
    if training := sum(sample.split == "train" for sample in samples):
        notes.append(f"{training:,} of these images are `train`: the scores flatter any model that learnt from them.")
    if not any(sample.label or sample.mask or sample.boxes is not None for sample in samples):
        notes.append("No image has a label, a mask or boxes: check the names of the columns in images.csv.")
    return notes


def _analyse(samples: list[Sample], method: str, diagnoses: dict[str, str]) -> list[Smear]:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    from analysis.datasets import smears
    from analysis.evaluation.running import run_smear

    console, done = Console(stderr=True), []
    name = TextColumn("{task.description}", markup=False)
    columns = SpinnerColumn("line"), name, BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    with Progress(*columns, console=console, redirect_stdout=False) as progress:
        task = progress.add_task("", total=len(samples))
        for group in smears(samples):
            progress.update(task, description=f"Analysing {group[0].source}")
            done.append(run_smear(group, method, diagnoses))
            progress.update(task, advance=len(group), description="Analysed")
    return done
