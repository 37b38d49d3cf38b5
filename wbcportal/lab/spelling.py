"""Numbers and ages, as people type them."""

import re
import unicodedata

from django.core.exceptions import ValidationError

NUMBER = r"(?:\d+(?:[.,]\d*)?|[.,]\d+)"
AGE = re.compile(rf"(?:({NUMBER}) *(?:y|yrs?|years?)\.?)?[ ,]*(?:and )?(?:({NUMBER}) *(?:m|mos?|mths?|months?)\.?)?")
OLDEST = 150 * 12


def read_number(typed: str) -> float:
    """With a decimal point or comma, or as a spreadsheet's scientific format has it."""
    if not re.fullmatch(rf"{NUMBER}(?:e[+-]\d\d)?", plain := _plain(typed)):
        raise ValidationError(f"“{typed}” is not a number such as 1.5 or 1,5.")
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", plain):
        raise ValidationError(f"In “{typed}” the comma could part thousands or decimals. Leave it out, or use a point.")
    return float(plain.replace(",", "."))


def read_age(typed: str) -> int:
    """In months. A bare number is refused, since 6 months and 6 years have very different intervals."""
    if (plain := _plain(typed)) in ("0", "birth"):
        return 0
    if not (match := AGE.fullmatch(plain)) or not any(match.groups()):
        raise ValidationError(f"Give “{typed}” in months or years, such as “6 months” or “2 years”.")
    years, more = (read_number(part or "0") for part in match.groups())
    if (months := round(12 * years + more, 6)) > OLDEST or months % 1:
        raise ValidationError(f"“{typed}” is not a person's age in whole months.")
    return int(months)


def age_text(months: int) -> str:
    number, unit = (months, "month") if months % 12 else (months // 12, "year")
    return f"{number} {unit}{'s' * (number != 1)}" if months else "birth"


def _plain(typed: str) -> str:
    return unicodedata.normalize("NFKC", typed).casefold().strip()
