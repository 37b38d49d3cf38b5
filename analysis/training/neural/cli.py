"""`wbcportal train neural`."""

from __future__ import annotations

import argparse
import shutil
from collections.abc import Sequence
from typing import TYPE_CHECKING

from analysis import extras

if TYPE_CHECKING:
    from analysis.datasets import Sample


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--start",
        choices=("shipped", "public"),
        default="shipped",
        help="go on from the shipped networks, or begin from ImageNet weights at huggingface.co (default: %(default)s)",
    )
    parser.add_argument(
        "--views", type=int, default=128_000, metavar="N", help="of cells, for each cell network (default: %(default)s)"
    )
    parser.add_argument(
        "--keep-wide", action="store_true", help="keep the shipped wide network, and tune only the slim one"
    )
    parser.add_argument(
        "--finder-views",
        type=int,
        default=40_000,
        metavar="N",
        help="of fields; 0 keeps the shipped finder (default: %(default)s)",
    )


def train(samples: Sequence[Sample], options: argparse.Namespace) -> list[str]:
    """Write the model, and return lines that describe it."""
    if remedy := extras.lacking("train"):
        raise ValueError(remedy)
    if options.views < 1 or options.finder_views < 0:
        raise ValueError("--views must be at least 1, and --finder-views at least 0.")
    if options.keep_wide and options.start == "public":
        raise ValueError("--keep-wide goes on from the shipped networks, so it does not go with --start public.")
    from analysis.datasets import read_diagnoses
    from analysis.training.neural import recipe

    plan = recipe.Plan(options.start, options.views, options.keep_wide, options.finder_views, options.seed)
    settings = recipe.train(samples, read_diagnoses(options.data), options.out, plan, max(options.jobs, 1))
    shutil.rmtree(options.out / recipe.WORK)
    cells, record = settings["training"]["cells"], settings["calibration"]
    return [
        f"{settings['version']}, learnt from:",
        *(f"  {source}: {count} windows" for source, count in cells.items()),
        f"It names {record['held_out_accuracy']:.1%} of {record['held_out_cells']} held-out cells exactly.",
    ]
