"""The PDF's font, and people's text made fit for it."""

import unicodedata
from functools import cache
from importlib.metadata import distribution
from xml.sax.saxutils import escape

from reportlab.pdfbase.pdfmetrics import registerFont, registerFontFamily
from reportlab.pdfbase.ttfonts import TTFont

REGULAR, BOLD = "DejaVuSans", "DejaVuSans-Bold"
RIGHT_TO_LEFT = {"R", "AL", "AN"}  # the font has these letters, but they would print backwards and unjoined


@cache
def load_font() -> frozenset[int]:
    """Registers both weights, and returns the code points that both have."""
    folder = distribution("matplotlib").locate_file("matplotlib/mpl-data/fonts/ttf")
    fonts = [TTFont(name, f"{folder}/{name}.ttf") for name in (REGULAR, BOLD)]
    for font in fonts:
        registerFont(font)
    registerFontFamily(REGULAR, normal=REGULAR, bold=BOLD)
    return frozenset(fonts[0].face.charToGlyph).intersection(fonts[1].face.charToGlyph)


def markup(text: str) -> str:
    """Text for a Paragraph. A character that cannot be printed shows as its code point, such as [U+738B]."""
    return escape("".join(map(_printed, unicodedata.normalize("NFC", text))))


def _printed(character: str) -> str:
    if character.isspace():
        return " "
    if "GEORGIAN MTAVRULI" in unicodedata.name(character, ""):  # capitals that are newer than the font
        character = character.lower()
    visible = character.isprintable() and unicodedata.bidirectional(character) not in RIGHT_TO_LEFT
    # reportlab maps only the basic plane back to text, so any other character could not be searched or copied.
    if visible and ord(character) in load_font() and ord(character) <= 0xFFFF:
        return character
    return f"[U+{ord(character):04X}]"
