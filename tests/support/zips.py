"""ZIP archives, sound and unsound."""

import struct
import zipfile
from io import BytesIO

ENTRY = b"PK\1\2"  # starts each entry of the directory
FIELDS = {"flags": (8, "<H"), "crc": (16, "<I"), "size": (24, "<I"), "comment_length": (32, "<H")}


def zipped(files, method=zipfile.ZIP_DEFLATED):
    file = BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        for name, data in files:
            archive.writestr(name, data)
    return file.getvalue()


def altered(archive, number, **fields):
    """With other values in one entry of its directory."""
    data, start = bytearray(archive), struct.unpack("<I", archive[-6:-2])[0] - 1
    for _ in range(number + 1):
        start = archive.index(ENTRY, start + 1)
    for name, value in fields.items():
        struct.pack_into(FIELDS[name][1], data, start + FIELDS[name][0], value)
    return bytes(data)
