import zlib

from wbcportal.reports.cases import MAIN_LINES, MEASURES


def test_stored_cases_are_in_the_order_that_exports_read():
    """If this fails, earlier smears would export under the wrong headings. See docs/contributing.md, "A class"."""
    order = " ".join([*MEASURES, *(line.key for line in MAIN_LINES)])
    assert zlib.crc32(order.encode()) == 3633826899
