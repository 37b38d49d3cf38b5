"""A report's words, as its reader meets them."""

import html
import re

import pypdfium2


def pages_of(pdf):
    """Each page's text, on one line."""
    return [" ".join(page.get_textpage().get_text_range().split()) for page in pypdfium2.PdfDocument(pdf)]


def text_of(response):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", response.text)).split())
