"""Reading a laboratory's list of independent manual counts."""

import re
from collections import Counter, defaultdict
from contextlib import suppress
from itertools import combinations
from typing import Any

from django.core.exceptions import ValidationError
from django.core.files import File
from django.db import transaction

from analysis import tables
from analysis.class_names import label_named
from analysis.differential import FEWEST_FOR_PERCENTAGES, Differential
from analysis.labels import IMMATURE_GRANULOCYTES, LEUKOCYTES, Label
from analysis.tables import DatasetError
from wbcportal.accounts.models import User
from wbcportal.accounts.permissions import Act, require
from wbcportal.audit import trail
from wbcportal.lab.spelling import read_number
from wbcportal.quality.models import ManualCount
from wbcportal.reports.cases import pack_shares
from wbcportal.smears.models import Smear
from wbcportal.smears.search import key

MAX_BYTES = 2 * 2**20
MOST_ROWS = 20_000
# Columns that are passed over. Any other that names no class is refused: it may be a class under another name.
OTHER_COLUMNS = {"", "total", "total cell", "cell", "cells counted", "sum", "wbc", "date"}
OTHER_COLUMNS |= {"observer", "counter", "reviewer", "comment", "note", "remark"}
IG_NAMES = ("ig", "immature granulocyte")
# What a quote that is not closed makes of the rows after it.
_ROW_IN_A_CELL = re.compile(r"\n[^\n,;\t|]*(?:[,;\t|] *[\d.]+ *%?){2}")
SHORT_NAMES = {
    Label.NEUTROPHIL: ("neut", "neutro", "poly"),
    Label.LYMPHOCYTE: ("lymph", "lympho"),
    Label.MONOCYTE: ("mono",),
    Label.EOSINOPHIL: ("eo", "eosino"),
    Label.BASOPHIL: ("baso",),
    Label.MYELOCYTE: (*IG_NAMES, "myelo"),  # any of the three counts as an immature granulocyte
    Label.METAMYELOCYTE: ("meta",),
    Label.BLAST: ("blasts and equivalent",),
    Label.UNCLASSIFIED: ("other",),
}


@transaction.atomic
def store(file: File, *, by: User) -> int:
    """Keep the counts of a CSV file, all or none, in place of any earlier ones for those smears. Gives how many."""
    require(by, Act.COHORTS)
    if len(data := file.read(MAX_BYTES + 1)) > MAX_BYTES:
        raise ValidationError({"file": f"The list is over {MAX_BYTES // 2**20} MB. Send it in parts."})
    try:
        counts = _read(str(file.name), data)
    except DatasetError as error:
        raise ValidationError({"file": str(error)}) from None
    rows = [ManualCount(smear_id=smear, shares=pack_shares(Differential(own))) for smear, own in counts.items()]
    ManualCount.objects.bulk_create(rows, update_conflicts=True, unique_fields=["smear"], update_fields=["shares"])
    trail.record(
        by, "validation.counted", f"Stored the manual counts of {len(rows)} smears", after={"smears": [*counts]}
    )
    return len(rows)


def _read(name: str, data: bytes) -> dict[int, Counter[Label]]:
    """Two rows for one accession, as from two observers, are added together."""
    rows = list(tables.rows(name, data, ("accession",), None))
    if not rows:
        raise DatasetError(f"{name} has no counts under its header.")
    if len(rows) > MOST_ROWS:
        raise DatasetError(f"{name} has over {MOST_ROWS:,} rows. Send it in parts.")
    labels = {column: _label(name, column) for column in rows[0][1] if column != "accession"}
    _refuse_doubles(name, {column: label for column, label in labels.items() if label in LEUKOCYTES})
    current = Smear.objects.filter(voided_at=None, retracted_at=None)
    smears = dict(
        current.filter(accession_key__in={key(row["accession"]) for _, row in rows}).values_list("accession_key", "pk")
    )
    counts: dict[int, Counter[Label]] = defaultdict(Counter)
    for place, row in rows:
        if any(map(_ROW_IN_A_CELL.search, row.values())):
            raise DatasetError(f"{place}: a cell runs on into the next row; look for a quote that is not closed.")
        if row.get(""):
            raise DatasetError(f"{place}: “{row[''][:20]}” is in a column with no name; name it, or remove it.")
        if (smear := smears.get(key(row["accession"]))) is None:
            raise DatasetError(f"{place}: no smear has this accession; check it, and any leading zeros.")
        own: Counter[Label] = Counter()
        for column, label in labels.items():
            if label in LEUKOCYTES:
                own[label] += _number(place, column, row[column])  # type: ignore[assignment]
        if Differential(own).short:
            raise DatasetError(
                f"{place}: the leukocytes add up to {own.total():g}; give at least "
                f"{FEWEST_FOR_PERCENTAGES} cells, or percentages."
            )
        counts[smear].update(own)
    return counts


def _refuse_doubles(name: str, labels: dict[str, Any]) -> None:
    """A class in cells and again in percent, or a sum beside its parts, would be counted twice."""
    holds = {column: {label} for column, label in labels.items()}
    for column, label in labels.items():
        if label is Label.NEUTROPHIL:  # beside bands alone, it means the segmented ones
            holds[column].add(Label.SEGMENTED_NEUTROPHIL)
        if _words(column).removesuffix("s") in IG_NAMES:
            holds[column].update(IMMATURE_GRANULOCYTES)
    for one, other in combinations(holds, 2):
        if holds[one] & holds[other]:
            raise DatasetError(
                f"{name}: “{one}” and “{other}” count the same cells; keep one. Each observer has a row."
            )


def _words(column: str) -> str:
    return " ".join(re.findall(r"[^\W\d_]+", re.sub(r"\b(count|percent|pct|n)\b", "", column.replace("_", " "))))


def _label(name: str, column: str) -> Label | None:
    words = _words(column)
    if (singular := words.removesuffix("s")) in OTHER_COLUMNS:
        return None
    with suppress(DatasetError):
        return next((label for label, names in SHORT_NAMES.items() if singular in names), None) or label_named(words)
    raise DatasetError(
        f"{name}: the column “{column}” is no class of cell; rename it, such as “Monocytes”, or remove it."
    )


def _number(place: str, column: str, text: str) -> float:
    """An empty cell or a dash is none seen."""
    plain = text.removesuffix("%").strip().replace(",", ".")  # a count has no thousands
    with suppress(ValidationError):
        if (number := 0 if plain in ("", "-", "–", "—") else read_number(plain)) < 10_000:
            return number
    raise DatasetError(f"{place}: “{text}” under “{column}” is no number of cells.")
