"""What one cell of a list says."""

import re
import unicodedata

from django.core.exceptions import ValidationError

from wbcportal.intake.workbooks import DateCell
from wbcportal.lab.spelling import read_number
from wbcportal.smears.models import Priority, Sex
from wbcportal.smears.search import fold

NOT_GIVEN = {
    "n/a",
    "n.a.",
    "na",
    "#n/a",
    "nan",
    "null",
    "none",
    "unknown",
    "nd",
    "not done",
    "pending",
    "-",
    "–",
    "—",
    "?",
}
WORDS: dict[str, dict[str, str]] = {
    "sex": {
        Sex.FEMALE: "f w female woman girl weiblich femme feminin femenino mujer",
        Sex.MALE: "m male man boy mannlich homme masculin masculino hombre",
        Sex.UNKNOWN: "u x o d unk other divers unbekannt indeterminate",
    },
    "priority": {
        Priority.STAT: "s stat urgent urgente asap emergency high cito notfall eilig dringend",
        Priority.ROUTINE: "r routine normal standard regular low rutina",
    },
    "urgent": {Priority.STAT: "y yes x 1 true ja oui stat urgent", Priority.ROUTINE: "n no 0 false nein non routine"},
}
MEANINGS = {field: {word: str(code) for code in of for word in of[code].split()} for field, of in WORDS.items()}
CHOICES = {"sex": "F, M or U", "priority": "routine or STAT", "urgent": "yes or no"}
# How many of each unit, as `_unit` spells it, make 1 ×10⁹/L or 1 g/L.
COUNTS = dict.fromkeys(["109/l", "g/l", "gpt/l", "/nl", "103/ul", "k/ul", "1000/ul", "thou/ul", "tsd/ul"], 1.0)
COUNTS |= dict.fromkeys(["/ul", "106/l"], 1000.0)
UNITS = {"wbc": COUNTS, "platelets": COUNTS, "haemoglobin": {"g/l": 1.0, "g/dl": 0.1, "g%": 0.1, "mmol/l": 0.06206}}

_ERROR = re.compile(r"#(#+|[A-Z/0]+[!?]|N/A)")
_DAMAGED = re.compile(r"\d([.,]\d+)?E\+\d+|\d+[.,]0+|\d{1,3}(,\d{3})+", re.IGNORECASE)
_AS_DATE = re.compile(r"\d\d?-(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)")
# What other alphabets look like when they are read as Western European, and UTF-8 when it was.
_GARBLED = re.compile(
    r"[?\x1b\x80-\x9f\ufffd¡-©¬®-³µ¶¸¹¼-¿×÷†‡ˆ‰ƒ€™]|[Ã-Å][\xa0ª«\xad´·º»‚„…‹‘-”•–—˜›œŸ]|[a-z][Ã-Å]|[À-ÿ]{5}|[a-z][ŸŠŒŽ‚…][a-z]"
)
_MARKED = re.compile(r"(?<=\d) ?(\(?(HH?|LL?)\)?|[↑↓])$")  # as high or low
_THOUSANDS = re.compile(r"[1-9]\d{0,2}([,. '’])\d{3}(\1\d{3})*")


def text(typed: str) -> str:
    """On one line, and without what cannot be seen."""
    if _ERROR.fullmatch(typed):
        raise ValidationError(f"The cell holds a spreadsheet's error, {typed}.")
    if not typed.isprintable():
        shown = (letter if letter.isprintable() else " " * letter.isspace() for letter in typed)
        typed = "".join(new or old * (old in "\u200c\u200d") for new, old in zip(shown, typed, strict=True))
    return unicodedata.normalize("NFC", " ".join(typed.split()))


def name(typed: str) -> str:
    if _GARBLED.search(typed):
        raise ValidationError(f"The letters of “{typed}” look garbled. Save the list as XLSX or as CSV UTF-8.")
    return re.sub("[‘’´`]", "'", text(typed))


def full_name(typed: str) -> tuple[str, str]:
    """The family name and the given name."""
    family, *given = (part.strip() for part in re.split(r"[,^]", name(typed)))
    if " " in family and not given:
        raise ValidationError(f"Which part of “{typed}” is the family name? Put it first, with a comma after it.")
    return family, " ".join(filter(None, given))


def identifier(typed: str) -> str:
    advice = "Format the column as text, and enter it again from its source."
    if isinstance(typed, DateCell) or _AS_DATE.fullmatch(typed):
        raise ValidationError(f"A spreadsheet has made this a date, {typed}. {advice}")
    if _DAMAGED.fullmatch(typed):
        raise ValidationError(f"A spreadsheet has made this a number, {typed}, and may have lost digits. {advice}")
    if is_missing(typed):
        return ""
    return text(re.sub(r"""^="(.*)"$|^'""", r"\1", typed))  # two ways to make Excel keep leading zeros


def word(field: str, typed: str) -> str:
    if not (meaning := MEANINGS[field].get(fold(text(typed)).strip(".!"))):
        raise ValidationError(f"Write {CHOICES[field]}, not “{typed}”.")
    return meaning


def is_missing(typed: str) -> bool:
    return not typed or typed.casefold() in NOT_GIVEN


def per_standard_unit(field: str, unit: str) -> float:
    if not (factor := UNITS[field].get(_unit(unit))):
        known = "g/L, g/dL or mmol/L" if field == "haemoglobin" else "×10⁹/L or /µL"
        raise ValidationError(f"The unit “{unit}” is not known. Use {known}.")
    return factor


def amount(field: str, typed: str, factor: float) -> float:
    """In ×10⁹/L or g/L. `factor` is that of the column's unit, which a unit in the cell overrules."""
    plain = _MARKED.sub("", text(typed))
    if with_unit := re.fullmatch(r"(\d{1,3}(?: \d{3})+|[\d.,'’]++) ?(.*[/%].*)", plain):
        plain, factor = with_unit[1], per_standard_unit(field, with_unit[2])
    if grouped := _THOUSANDS.fullmatch(plain):
        if factor == 1000 or grouped[1] not in ",.":  # a count per µL has no decimals
            plain = re.sub(r"\D", "", plain)
        elif field == "platelets" and plain[1] == ".":
            raise ValidationError(f"In “{typed}” the point could part thousands or decimals. Leave it out, or round.")
    return round(read_number(plain) / factor, 1 if field == "haemoglobin" else 6)


def _unit(typed: str) -> str:
    plain = fold(typed).replace("per", "/").replace("μ", "u")
    return re.sub(r"mm3|cumm|cmm|mcl", "ul", re.sub(r"[\s^*×x·]|cells|(?<=10)e", "", plain))
