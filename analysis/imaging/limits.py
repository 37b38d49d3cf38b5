"""How large a file may be, and the refusal of one that cannot be read."""

from typing import IO

MAX_BYTES = 256 * 2**20
MAX_ARCHIVE_BYTES = 2**30  # in one request
MAX_SLIDE_BYTES = 10 * 2**30
MAX_PIXELS = 250_000_000
MAX_DECODED_BYTES = 2**30  # of one page, which has to fit in memory whole
MAX_PAGES = 500
MAX_FILE_PIXELS = 1_000_000_000  # all pages together
MAX_SWELLING = 250  # a photograph packs to a fiftieth at best
HARMLESS_BYTES = 150_000_000  # so much may be decoded from however little

TOO_MANY_BYTES = f"The file is larger than {MAX_BYTES // 2**20} MB; save it as a JPEG, or as one field a file."
TOO_MANY_PIXELS = (
    f"The image is too large (the limit is {MAX_PIXELS // 10**6} megapixels, and 1 GB once decoded); save it smaller."
)


class Refused(ValueError):
    """The file cannot be read. The message gives the cause and what to do, but not the file's name."""


def read_whole(file: IO[bytes]) -> bytes:
    if file.seek(0, 2) > MAX_BYTES:
        raise Refused(TOO_MANY_BYTES)
    file.seek(0)
    return file.read()


def check_page(pixels: int, decoded_bytes: int = 0) -> None:
    if pixels > MAX_PIXELS or decoded_bytes > MAX_DECODED_BYTES:
        raise Refused(TOO_MANY_PIXELS)


def check_pages(count: int, pixels: int) -> None:
    if count > MAX_PAGES or pixels > MAX_FILE_PIXELS:
        raise Refused(f"The file holds over {MAX_PAGES} pages or {MAX_FILE_PIXELS // 10**6} megapixels; split it up.")


def check_swelling(file_bytes: int, decoded_bytes: int) -> None:
    if decoded_bytes > max(HARMLESS_BYTES, MAX_SWELLING * file_bytes):
        raise Refused("The image is too large for so small a file, which no photograph is; export it again.")
