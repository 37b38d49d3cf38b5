"""`wbcportal analyze`: files and folders as one smear, with no server or database."""

from __future__ import annotations

import argparse
import json
import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

from analysis.imaging import isolation
from analysis.methods import METHODS, load

if TYPE_CHECKING:  # `wbcportal --help` imports this module, so the engine is loaded only by `run`
    from analysis.pipeline import Analysis

__all__ = ["add_arguments", "run"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="*", type=Path, metavar="PATH", help="images, folders or ZIP archives of them, or whole slides"
    )
    parser.add_argument(
        "--method",
        default=METHODS[0],
        metavar="M",
        help=f"{' or '.join(METHODS)}, a variant such as classical:paper, a model's folder, "
        "or a site model's file (default: %(default)s)",
    )
    parser.add_argument(
        "--layout",
        choices=("auto", "fields", "single-cells"),
        default="auto",
        help="camera fields, or an analyser's exports of one central cell each (default: by their size in µm)",
    )
    parser.add_argument(
        "--microns-per-pixel",
        type=_profile,
        metavar="X",
        help="a calibrated microscope's scale (default: measured from the red cells)",
    )
    parser.add_argument(
        "--selected",
        action="append",
        default=[],
        type=Path,
        metavar="PATH",
        help="more images, of cells that someone picked out: they raise flags but give no percentages",
    )
    parser.add_argument(
        "--target", type=_target, metavar="N", help="how many leukocytes to count on a whole slide (default: 400)"
    )
    parser.add_argument("--json", action="store_true", help="print every image and cell as JSON")
    parser.add_argument("--overlays", type=Path, metavar="DIR", help="save each image with its cells drawn on")


def run(options: argparse.Namespace) -> int:
    """The exit status: 0, 1 if a file was refused, or 2 if a path or the method cannot be used."""
    isolation.prepare(1 if len(options.paths) == 1 and options.paths[0].is_file() else 2)
    from analysis.pipeline import analyse
    from analysis.results import SLIDE_TARGET

    if not (paths := options.paths + options.selected):
        return _fail("Name the images, or a folder of them.")
    try:
        load(options.method)
    except ValueError as error:
        return _fail(error)
    try:
        if options.overlays:
            _prepare_overlays(options.overlays, paths)
        target = options.target or SLIDE_TARGET
        result = analyse(paths, options.method, options.layout, options.microns_per_pixel, options.selected, target)
        if options.overlays:
            _save_overlays(result, options.overlays)
    except OSError as error:
        return _fail(error)
    print(json.dumps(result.as_json()) if options.json else _table(result))
    return int(any(image.status == "refused" for image in result.images))


def _fail(error: Exception | str) -> int:
    print(f"wbcportal analyze: {error}", file=sys.stderr)
    return 2


def _profile(text: str) -> float:
    from analysis.results import PROFILES

    if not PROFILES[0] <= (microns := float(text.replace(",", "."))) <= PROFILES[1]:
        raise argparse.ArgumentTypeError(f"{text} is not between {PROFILES[0]} and {PROFILES[1]} µm a pixel")
    return microns


def _target(text: str) -> int:
    from analysis.results import SLIDE_TARGETS

    if not SLIDE_TARGETS[0] <= int(text) <= SLIDE_TARGETS[1]:
        raise argparse.ArgumentTypeError(f"{text} is not between {SLIDE_TARGETS[0]} and {SLIDE_TARGETS[1]} leukocytes")
    return int(text)


def _prepare_overlays(folder: Path, paths: list[Path]) -> None:
    for path in paths:
        if folder.resolve().is_relative_to(path.resolve()) or (
            path.is_file() and folder.resolve() == path.parent.resolve()
        ):
            raise OSError(f"Put the overlays away from {path}, or the next run would count their cells too.")
    if any(folder.glob("[0-9][0-9][0-9][0-9]-*.jpg")):
        raise OSError(f"{folder} holds earlier overlays, which would pass for this smear's; choose another folder.")
    folder.mkdir(parents=True, exist_ok=True)


def _save_overlays(result: Analysis, folder: Path) -> None:
    from analysis.imaging.overlay import overlay
    from analysis.imaging.rendering import to_jpeg
    from analysis.imaging.slides.regions import read_region

    for number, image in enumerate(result.images, 1):
        # The number is the image's place in the output, and keeps files of one name apart.
        name = f"{number:04d}-{image.path.stem[:50]}"
        if image.slide:
            for region, found in image.slide.findings.items():
                pixels = overlay(read_region(image.path, region), found.cells)
                (folder / f"{name}-{region.box[0]}-{region.box[1]}.jpg").write_bytes(to_jpeg(pixels))
        elif image.status == "ok":
            cells = [cell.uncounted() if cell in image.repeats else cell for cell in image.cells]
            (folder / f"{name}.jpg").write_bytes(to_jpeg(overlay(image.picture(), cells)))


def _table(result: Analysis) -> str:
    from analysis.imaging.quality import PARTLY_BLURRED, caveat

    differential, flags = result.summary.differential.as_json(), result.summary.flags
    statuses = Counter("repeated" if image.duplicate_of else image.status for image in result.images)
    lines = [
        f"Method {result.method}, model {result.model}",
        *filter(None, [result.scope]),
        "Images: " + ", ".join(f"{count} {status}" for status, count in statuses.items()),
    ]
    for calibration, count in Counter(image.calibration for image in result.images if image.status == "ok").items():
        if calibration:
            scale = f"{calibration.microns_per_pixel:.3f} µm a pixel, from {calibration.scale_from}"
            lines.append(f"  {count} as {calibration.layout} at {scale}")
            lines += [f"  {note}"] if (note := caveat(calibration)) else []
    for image in result.images:
        page = f", page {image.page + 1}" if image.page else ""
        for other, count in Counter(place["path"] for place in image.repeats.values()).items():
            lines.append(f"  {image.path}{page}: dropped {count} of its cells, which {other} shows too")
        if image.status != "ok" or image.slide or image.message == PARTLY_BLURRED:
            lines.append(f"  {image.path}{page}: {str(image.message).removeprefix(f'{image.path.name}: ')}")
    lines += ["", f"{'':<28}{'Cells':>6}{'Result':>12}{'95% interval':>15}"]
    for line in differential["lines"]:
        name, text = ("  " if line["part_of"] else "") + line["name"], line["text"]
        lines.append(f"{name:<28}{line['count']:>6}{text['result']:>12}{text['interval']:>15}".rstrip())
    lines += ["", *(f"{name}: {text}" for name, text in differential["notes"]), "", flags.message]
    if differential["leukocytes"] < result.summary.target:
        lines.append(f"Only {differential['leukocytes']} of {result.summary.target} cells: add fields")
    if screened := [image.screen for image in result.images if image.screen is not None]:
        lines.append(f"AML screen: {sum(screen >= 0.5 for screen in screened)} of {len(screened)} images positive")
    if flags.apl:
        lines.append("Exclude APL now")
    if flags.left_shift:
        lines.append("Left shift")
    return "\n".join(lines)
