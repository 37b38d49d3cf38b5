"""Labelled images for training and scoring: a folder with an `images.csv`, or a tree with a folder for each class."""

import hashlib
import json
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from analysis.class_names import label_named
from analysis.folders import image_files, is_litter
from analysis.labels import Label
from analysis.results import Box
from analysis.tables import DatasetError, rows

__all__ = ["DRAWN_SPLIT", "DatasetError", "Sample", "read_dataset", "read_diagnoses", "smears"]

DRAWN_SPLIT = (
    "This folder names no splits, so about one image in five is `test` and the rest `train`, chosen by a hash of the "
    "patient or else of the file's bytes."
)

_SPLITS = {"train": "train", "training": "train", "test": "test", "testing": "test"}
_SPLITS |= dict.fromkeys(("val", "valid", "validation"), "validation")
_COLUMNS = ("path", "source", "split", "kind", "label", "patient", "mask", "boxes")
_NOT_IMAGES = {".csv", ".doc", ".docx", ".json", ".md", ".pdf", ".txt", ".xls", ".xlsx", ".xml"}


@dataclass(frozen=True)
class Sample:
    """One image, and what is known to be true of it."""

    path: Path
    source: str
    split: str
    kind: Literal["cell", "field"] = "cell"  # one cell in the centre, or a camera view
    label: Label | None = None
    patient: str | None = None
    mask: Path | None = None  # an image: 0 background, 128 cytoplasm, 255 nucleus
    boxes: tuple[Box, ...] | None = None  # of every white cell; None if nobody drew them
    split_drawn: bool = False  # the folder names no splits; DRAWN_SPLIT says how this one was chosen


def read_dataset(folder: str | Path, split: str | None = None, sources: Collection[str] = ()) -> list[Sample]:
    """The samples of one split, or of all; from the sources named, or from all. Raises DatasetError."""
    folder = Path(folder)
    if not folder.is_dir():
        raise DatasetError(f"{folder} is not a folder; give one that holds an images.csv, or a folder for each class.")
    try:
        table = _file_named(folder, "images.csv")
        places = _listed(table) if table else {sample: str(folder) for sample in _tree(folder)}
    except OSError as error:
        raise DatasetError(str(error)) from error
    if not places:
        raise DatasetError(
            f"{table or folder} has no images; it needs a row for each image, or a folder for each class."
        )
    chosen = _choose(_with_splits(places), split, sources)
    for sample, place in chosen.items():
        for file in (sample.path, sample.mask):
            if table and file and not file.is_file():
                raise DatasetError(f"{place}: there is no file {file}; correct the path or remove the row.")
    return list(chosen)


def read_diagnoses(folder: str | Path) -> dict[str, str]:
    """Each patient's diagnosis in capitals ("AML", "APL"), from `patients.csv` if there is one. Raises DatasetError."""
    table = _file_named(Path(folder), "patients.csv")
    diagnoses: dict[str, str] = {}
    for place, row in rows(table, table.read_bytes(), ("patient", "diagnosis"), ()) if table else ():
        diagnosis = row["diagnosis"].upper()
        if diagnosis and diagnoses.setdefault(row["patient"], diagnosis) != diagnosis:
            raise DatasetError(f"{place}: {row['patient']} already has another diagnosis; keep one.")
    return diagnoses


def smears(samples: Iterable[Sample]) -> list[list[Sample]]:
    """The groups that share a scale and a layout: a source's images of one patient, else those of one folder.

    A folder that holds a single class is pooled with its parent. With a scale of its own, the size of its cells would
    give their label away, or be normalised away.
    """
    samples = list(samples)
    beneath: dict[tuple[str, Path], set[Label | None]] = defaultdict(set)
    for source, parent, label in {(sample.source, sample.path.parent, sample.label) for sample in samples}:
        for folder in (parent, *parent.parents):
            beneath[source, folder].add(label)
    groups: dict[tuple[str, str | Path], list[Sample]] = defaultdict(list)
    for sample in samples:
        home = sample.path.parent
        while len(labels := beneath[sample.source, home]) == 1 and None not in labels and home != home.parent:
            home = home.parent
        groups[sample.source, sample.patient or home].append(sample)
    return list(groups.values())


def _file_named(folder: Path, name: str) -> Path | None:
    return next((entry for entry in sorted(folder.iterdir()) if entry.name.casefold() == name), None)


def _split_named(name: str) -> str:
    name = unicodedata.normalize("NFKC", name).casefold().rstrip(".")
    return _SPLITS.get(name, name)


def _with_splits(places: dict[Sample, str]) -> dict[Sample, str]:
    if not any(sample.split for sample in places):
        return {replace(sample, split=_draw(sample), split_drawn=True): place for sample, place in places.items()}
    for sample, place in places.items():
        if not sample.split:
            raise DatasetError(f"{place}: the split is empty, though other rows have one; write train or test.")
    return places


def _draw(sample: Sample) -> str:
    """By content, so that renaming, relabelling, copying or adding images moves none between the splits."""
    try:
        digest = hashlib.sha256(sample.patient.encode() if sample.patient else sample.path.read_bytes()).digest()
    except OSError:
        return "test"  # where it is reported as refused
    return "train" if int.from_bytes(digest) % 5 else "test"


def _choose(places: dict[Sample, str], split: str | None, sources: Collection[str]) -> dict[Sample, str]:
    known = sorted({sample.source for sample in places})
    if unknown := sorted(set(sources) - set(known)):
        raise DatasetError(f"There is no source {unknown[0]!r}; choose from {', '.join(known)}.")
    places = {sample: place for sample, place in places.items() if not sources or sample.source in sources}
    chosen = {sample: place for sample, place in places.items() if not split or sample.split == _split_named(split)}
    if not chosen:
        splits = ", ".join(sorted({sample.split for sample in places}))
        drawn = f" {DRAWN_SPLIT}" if next(iter(places)).split_drawn else ""
        raise DatasetError(f"No image is in the split {split!r}, only in {splits}.{drawn}")
    return chosen


def _subfolders(folder: Path) -> list[Path]:
    return [entry for entry in sorted(folder.iterdir()) if entry.is_dir() and not is_litter(entry.name)]


def _tree(root: Path) -> Iterator[Sample]:
    splits = [folder for folder in _subfolders(root) if folder.name.casefold() in _SPLITS]
    if splits and (others := [folder for folder in _subfolders(root) if folder not in splits]):
        raise DatasetError(f"{others[0]} lies beside {splits[0].name}/; move it into a split, or out of {root}.")
    source = root.resolve().name
    for parent in splits or [root]:
        for folder in _subfolders(parent):
            try:
                files = [file for file in image_files([folder]) if file.suffix.casefold() not in _NOT_IMAGES]
                label = label_named(folder.name)
            except FileNotFoundError:
                continue  # a class of which there is no example yet
            except DatasetError as error:
                raise DatasetError(f"{folder}: {error}") from None
            split = _split_named(parent.name) if splits else ""
            yield from (Sample(file, source, split, label=label) for file in files)


def _listed(table: Path) -> dict[Sample, str]:
    """Each row's sample, with the place to name in a message about it."""
    places: dict[Sample, str] = {}
    firsts: dict[Path, str] = {}
    source = table.parent.resolve().name
    for place, row in rows(table, table.read_bytes(), _COLUMNS[:1], _COLUMNS[1:]):
        try:
            sample = _sample(row, table.parent, source)
        except DatasetError as error:
            raise DatasetError(f"{place}: {error}") from None
        if firsts.setdefault(sample.path, place) != place:
            raise DatasetError(f"{place}: {row['path']} is also on {firsts[sample.path]}; keep one row.")
        places[sample] = place
    return places


def _sample(row: dict[str, str], root: Path, source: str) -> Sample:
    label = label_named(row["label"]) if row["label"] else None
    boxes = _boxes(row["boxes"]) if row["boxes"] else None
    kind = row["kind"].casefold() or ("cell" if label and boxes is None else "field")
    if kind not in ("cell", "field"):
        raise DatasetError(f"the kind is {row['kind']!r}; write cell or field.")
    return Sample(
        path=_located(root, row["path"]),
        source=row["source"] or source,
        split=_split_named(row["split"]),
        kind="cell" if kind == "cell" else "field",
        label=label,
        patient=row["patient"] or None,
        mask=_located(root, row["mask"]) if row["mask"] else None,
        boxes=boxes,
    )


def _located(root: Path, written: str) -> Path:
    """Windows writes backslashes, and macOS may store "ü" as two characters where the table has one."""
    written = written.replace("\\", "/")
    if written.isascii():
        return root / written
    spellings = [root / written, *(root / unicodedata.normalize(form, written) for form in ("NFC", "NFD"))]
    return next(filter(Path.exists, spellings), spellings[0])


def _boxes(text: str) -> tuple[Box, ...]:
    try:
        boxes = tuple((round(x0), round(y0), round(x1), round(y1)) for x0, y0, x1, y1 in json.loads(text))
        if all(x0 < x1 and y0 < y1 for x0, y0, x1, y1 in boxes):
            return boxes
    except (ValueError, TypeError, OverflowError):
        pass
    raise DatasetError(f"the boxes are {text!r}; write [[x0, y0, x1, y1], ...], with x0 < x1 and y0 < y1.")
