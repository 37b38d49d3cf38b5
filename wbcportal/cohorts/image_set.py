"""Reviewed cells as a data set for `wbcportal evaluate` and `train`. Only their pixels and labels leave."""

import secrets
import zlib
from collections import defaultdict
from collections.abc import Iterator
from typing import IO
from zipfile import ZipFile, ZipInfo

from django.db.models import QuerySet

from analysis.imaging.rendering import around, to_jpeg
from analysis.labels import Label
from wbcportal.audit.spreadsheets import csv_text
from wbcportal.cohorts.selection import Filters, patients_cases
from wbcportal.cohorts.study_ids import in_random_order
from wbcportal.reports.models import Case
from wbcportal.smears.models import Cell, Report
from wbcportal.smears.pictures import picture_of

SOURCE = "site"
MICRONS, PIXELS = 36, 360  # as analysers export a cell
TEST_ONE_IN = 5
COLUMNS = ["path", "source", "split", "kind", "label", "patient", "mask", "boxes", "original_name"]


def with_cells(filters: Filters) -> QuerySet[Case]:
    """Not manual counts, whose cells nobody need have reviewed."""
    return patients_cases(filters).exclude(agreement=None)


def write_image_set(file: IO[bytes], filters: Filters) -> Iterator[None]:
    """Pauses after each smear. A patient's cells are all in one split."""
    order, ids = in_random_order(with_cells(filters), filters.get("cohort"))
    tested = {code for code in ids.values() if not zlib.crc32(code.encode()) % TEST_ONE_IN}
    codes = sorted(ids[patient] for patient in set(order[:, 1].tolist()))
    if len(codes) > 1 and len(tested.intersection(codes)) in (0, len(codes)):  # neither split may be empty
        tested = {codes[0]}
    listing = []
    with ZipFile(file, "w") as archive:  # an entry's time stays at 1980
        for pk, patient in order.tolist():
            case, code = Case.objects.filter(pk=pk).first(), ids[patient]
            for label, picture in _cells(case.report) if case else ():
                split = "test" if code in tested else "train"
                path = f"{SOURCE}/{split}/{code}/{secrets.token_hex(6)}.jpg"
                archive.writestr(ZipInfo(path), picture)
                listing.append([path, SOURCE, split, "cell", label, code, "", "", ""])
            yield
        archive.writestr(ZipInfo("images.csv"), "".join(csv_text(COLUMNS, sorted(listing))))


def _cells(report: Report) -> Iterator[tuple[str, bytes]]:
    """Each counted cell's signed label, and its picture, cut afresh at one scale and with no metadata."""
    signed = report.content["cells"]
    labels = {cell["id"]: cell["label"] for cell in signed if cell["counted"] and cell["label"] != Label.UNCLASSIFIED}
    by_image = defaultdict(list)
    for cell in Cell.objects.filter(smear=report.smear_id).select_related("image__original").defer("rings"):
        if cell.pk in labels and cell.image.calibrated:
            by_image[cell.image].append(cell)
    for image, cells in by_image.items():
        assert image.calibrated
        picture, side = picture_of(image), MICRONS / image.calibrated.microns_per_pixel
        for cell in cells:
            yield labels[cell.pk], to_jpeg(around(picture, cell.box, side, PIXELS))
