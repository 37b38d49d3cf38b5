"""`wbcportal train classical`: a model folder from labelled images."""

import argparse
import os
import sys
from pathlib import Path

__all__ = ["add_arguments", "run"]

_KEPT_UNSEEN = "munich"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("method", choices=["classical"], help="the method to train")
    parser.add_argument("data", type=Path, metavar="DATA", help="a folder with an images.csv, or a folder per class")
    parser.add_argument(
        "--out", type=Path, default=Path("classical-model"), metavar="DIR", help="the new model (default: %(default)s)"
    )
    parser.add_argument("--replace", action="store_true", help="write over a model that is already in DIR")
    parser.add_argument(
        "--variant",
        action="append",
        metavar="NAME",
        help="`default`, `paper` or one of the papers' comparisons; may repeat (default: the first two)",
    )
    parser.add_argument(
        "--leave-out",
        nargs="*",
        default=[_KEPT_UNSEEN],
        metavar="SOURCE",
        help=f"sources of an images.csv to keep unseen, for scoring (default: {_KEPT_UNSEEN})",
    )
    parser.add_argument("--seed", type=_count, default=0, metavar="N", help="default: %(default)s")
    parser.add_argument(
        "--jobs", type=_count, default=min(4, os.cpu_count() or 1), metavar="N", help="processes (default: %(default)s)"
    )


def run(options: argparse.Namespace) -> int:
    """The exit status: 0, or 2 if the data, a variant or the folder for the model cannot be used."""
    try:
        print(_train(options))
    except (ValueError, OSError) as error:
        print(f"wbcportal train: {error}", file=sys.stderr)
        return 2
    return 0


def _count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 0 up")
    return int(text)


def _train(options: argparse.Namespace) -> str:
    from analysis.datasets import read_dataset
    from analysis.methods.classical.model import save
    from analysis.methods.classical.variants import DEFAULT, VARIANTS
    from analysis.training.classical import recipe
    from analysis.training.classical.workers import Workers

    names = list(dict.fromkeys(options.variant or [DEFAULT, "paper"]))
    if unknown := [name for name in names if name not in VARIANTS]:
        raise ValueError(f"There is no variant {unknown[0]!r}; choose from {', '.join(VARIANTS)}.")
    if (options.out / "settings.json").exists() and not options.replace:
        raise ValueError(f"{options.out} already holds a model; choose another --out, or add --replace.")
    samples = read_dataset(options.data, "train")
    samples = [sample for sample in samples if sample.source not in options.leave_out] or samples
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
    return "\n".join([*lines, f"Score it with: wbcportal evaluate {options.data} --method {options.out.resolve()}"])


def _listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{count} {kind}" for kind, count in sorted(counts.items()))
