"""`wbcportal train classical`."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from analysis.datasets import Sample


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--variant",
        action="append",
        metavar="NAME",
        help="`default`, `paper` or one of the papers' comparisons; may repeat (default: the first two)",
    )


def train(samples: Sequence[Sample], options: argparse.Namespace) -> list[str]:
    """Write the model, and return lines that describe it."""
    from analysis.methods.classical.model import save
    from analysis.methods.classical.variants import DEFAULT, VARIANTS
    from analysis.training.classical import recipe
    from analysis.training.workers import Workers

    names = list(dict.fromkeys(options.variant or [DEFAULT, "paper"]))
    if unknown := [name for name in names if name not in VARIANTS]:
        raise ValueError(f"There is no variant {unknown[0]!r}; choose from {', '.join(VARIANTS)}.")
    options.out.mkdir(parents=True, exist_ok=True)
    workers = Workers(max(options.jobs, 1))
    found = recipe.prepare(samples, options.seed, workers)
    trained = [recipe.train(found, name, options.seed, workers) for name in names]
    save(
        [model for model, _ in trained], options.out, {"seed": options.seed} | {m.name: record for m, record in trained}
    )
    lines = []
    for model, record in trained:
        lines += [f"{model.version}, learnt from:"]
        lines += [f"  {source}: {_listed(counts)}" for source, counts in record["images"].items()]
        if not any("blast" in counts for counts in record["images"].values()):
            lines += ["  There were too few blasts to learn from, so it uses the shipped AML screen."]
        lines += [
            "and on held-out cells:",
            *(f"  {share:6.1%} of {title}" for title, share in record["held_out"].items()),
        ]
    return lines


def _listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{count} {kind}" for kind, count in sorted(counts.items()))
