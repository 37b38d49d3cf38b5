"""`wbcportal train`: a model folder from labelled images."""

import argparse
import os
import sys
from pathlib import Path

from analysis.training.classical import cli as classical
from analysis.training.neural import cli as neural

__all__ = ["add_arguments", "run"]

_KEPT_UNSEEN = "munich"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    methods = parser.add_subparsers(dest="method", required=True)
    for name, module, takes in (("classical", classical, "minutes"), ("neural", neural, "an hour, or a GPU")):
        options = methods.add_parser(name, help=f"takes {takes}")
        _add_shared_arguments(options, name)
        module.add_arguments(options)
        options.set_defaults(train=module.train)


def _add_shared_arguments(parser: argparse.ArgumentParser, method: str) -> None:
    parser.add_argument("data", type=Path, metavar="DATA", help="a folder with an images.csv, or a folder per class")
    parser.add_argument(
        "--out", type=Path, default=Path(f"{method}-model"), metavar="DIR", help="the new model (default: %(default)s)"
    )
    parser.add_argument("--replace", action="store_true", help="write over a model that is already in DIR")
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

    resumes = (options.out / "work").exists()
    if (options.out / "settings.json").exists() and not options.replace and not resumes:
        raise ValueError(f"{options.out} already holds a model; choose another --out, or add --replace.")
    samples = read_dataset(options.data, "train")
    samples = [sample for sample in samples if sample.source not in options.leave_out] or samples
    lines = options.train(samples, options)
    return "\n".join([*lines, f"Score it with: wbcportal evaluate {options.data} --method {options.out.resolve()}"])
