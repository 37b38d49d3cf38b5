"""The files in a ZIP archive. Nothing is unpacked onto a disk, and no member beyond the size that it declares."""

import re
import stat
import unicodedata
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from io import BytesIO
from typing import IO

from analysis.folders import is_litter
from analysis.imaging.limits import MAX_BYTES, TOO_MANY_BYTES, Refused

MAX_ENTRIES = 30_000  # with folders and litter, of which a Mac adds one to every file
MAX_DIRECTORY_BYTES = 8 * 2**20
MAX_SWELLING = 30  # an uncompressed photograph packs to a third or so
HARMLESS_BYTES = 64 * 2**20  # so much may unpack from however little

Opener = Callable[[], IO[bytes]]

_SIGNATURES = (b"PK\3\4", b"PK\5\6")
_OFFICE_PARTS = {"[Content_Types].xml", "META-INF/manifest.xml"}
_NESTED = re.compile(r"\.(zip|7z|rar|tar|tgz|gz|bz2|xz)$", re.IGNORECASE)
_ESCAPING = re.compile(r"^/|^[A-Za-z]:/|(^|/)\.\.(/|$)")
_ENCRYPTED, _UTF8 = 0x1, 0x800  # APPNOTE.TXT, section 4.4.4


def is_archive(file: IO[bytes]) -> bool:
    """By its content. The file is left at its start."""
    file.seek(0)
    signature = file.read(4)
    file.seek(0)
    return signature in _SIGNATURES


def members(file: IO[bytes]) -> Iterator[tuple[str, Opener]]:
    """Each file's relative name and a way to open it while `file` is open, sorted by name and without litter.

    Raises Refused at once for the archive as a whole. An opener raises it for its member alone.
    """
    archive = _open(file)
    named = sorted(((_name(entry), entry) for entry in archive.infolist()), key=lambda pair: pair[0])
    files = [(name, entry) for name, entry in named if entry.file_size or not name.endswith("/")]
    for name, entry in files:
        if name in _OFFICE_PARTS:
            raise Refused("The file is an office document; send the images themselves.")
        if _ESCAPING.search(name) or stat.S_ISLNK(entry.external_attr >> 16):
            raise Refused(f"The archive points outside its own folder ({name[-100:]}); pack the images again.")
    files = [(name, entry) for name, entry in files if not (is_litter(name) and _is_so_named(archive, entry))]
    if nested := next((name for name, _ in files if _NESTED.search(name)), None):
        raise Refused(f"The archive holds another archive ({nested[-100:]}); unpack it and send what is inside.")
    if sum(entry.file_size for _, entry in files) > HARMLESS_BYTES + MAX_SWELLING * file.seek(0, 2):
        raise Refused(f"The archive would unpack to over {MAX_SWELLING} times its size; send the images themselves.")
    if not files:
        raise Refused("The archive holds no files.")
    return ((name, partial(_unpack, archive, entry)) for name, entry in files)


def _open(file: IO[bytes]) -> zipfile.ZipFile:
    try:
        # ZipFile reads a directory of any length into memory, and never checks that it found every entry.
        entries, directory_bytes = zipfile._EndRecData(file)[4:6]  # type: ignore[attr-defined]
        if entries > MAX_ENTRIES or directory_bytes > MAX_DIRECTORY_BYTES:
            raise Refused(f"The archive holds over {MAX_ENTRIES:,} entries; split it up.")
        archive = zipfile.ZipFile(file)
        if len(archive.infolist()) != entries:
            raise zipfile.BadZipFile("entries are missing")
    except Refused:
        raise
    except Exception as error:
        raise Refused("The archive is damaged or cut short; copy or pack it again.") from error
    return archive


def _name(entry: zipfile.ZipInfo) -> str:
    name = entry.filename
    if not entry.flag_bits & _UTF8:
        with suppress(UnicodeError):  # a Mac writes UTF-8 without saying so; Windows writes code page 437
            name = name.encode("cp437").decode()
    return unicodedata.normalize("NFC", name).replace("\\", "/").removeprefix("./") or "/"


def _is_so_named(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bool:
    """Whether the member's own header agrees: one damaged byte in the directory can make litter of an image."""
    with suppress(RuntimeError):  # locked, or packed in an unusual way, which is found after the name
        try:
            archive.open(entry).close()
        except (zipfile.BadZipFile, ValueError, OSError):
            return False
    return True


def _unpack(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> IO[bytes]:
    if entry.flag_bits & _ENCRYPTED:
        raise Refused("The file is locked with a password; unpack the archive and send the images.")
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # zipfile puts no bound on the others
        raise Refused("The file is packed in an unusual way; unpack the archive and send the images.")
    if entry.file_size > MAX_BYTES:
        raise Refused(TOO_MANY_BYTES)
    try:
        with archive.open(entry) as packed:
            return BytesIO(packed.read(entry.file_size + 1))  # reading to the end checks the CRC
    except Exception as error:
        raise Refused("The file is damaged inside the archive; copy or pack it again.") from error
