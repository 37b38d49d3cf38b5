"""The pictures in a TIFF. Thumbnails and masks are none, and the three grey planes of a channel stack make one."""

from io import BytesIO

import numpy as np
import tifffile
from PIL import Image
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from analysis.imaging.depth import eight_bit
from analysis.imaging.limits import Refused, check_page, check_pages, check_swelling

SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_PRIMARIES = ("red", "green", "blue")

Planes = list[int]  # the directories that one picture is made of: a single one, or its red, green and blue


def page_numbers(data: bytes) -> list[int]:
    """A stack's picture has the number of its first plane."""
    with _open(data) as tiff:
        frames = _frames(tiff)
        entries = [tiff.pages[frame].aspage() for frame in frames]
        check_swelling(len(data), sum(max(entry.nbytes, 3 * _pixels(entry)) for entry in entries))
        if any(entry.compression > 1 and _end(entry) > len(data) for entry in entries):
            raise EOFError("a JPEG tile would decode all the same")
        if (tiff.imagej_metadata or {}).get("images", 1) > len(frames):
            raise EOFError("ImageJ counts more planes than there are")
        later = {frame for planes in _stacks(tiff) for frame in planes if frame != min(planes)}
        return [page for page, frame in enumerate(frames) if frame not in later]


def open_page(data: bytes, page: int) -> tuple[Image.Image, int]:
    """With the EXIF orientation that is still to be applied."""
    with _open(data) as tiff:
        frame = _frames(tiff)[page]
        entry = tiff.pages[frame].aspage()
        orientation = int(entry.tags.valueof("Orientation", 1))
        if planes := next((planes for planes in _stacks(tiff) if min(planes) == frame), None):
            check_page(_pixels(entry), 3 * entry.nbytes)
            return eight_bit(np.dstack([tiff.pages[plane].asarray() for plane in planes]), None), orientation
        plain = entry.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.MINISBLACK)
        if entry.bitspersample > 8 and not plain:
            raise Refused("The TIFF has over 8 bits a sample but is not RGB; save it as RGB.")
        if plain and (entry.bitspersample > 8 or (entry.bitspersample == 8 and entry.samplesperpixel > 1)):
            samples = np.moveaxis(entry.asarray(), 0, -1) if entry.axes == "SYX" else entry.asarray()
            if entry.axes not in ("YX", "YXS", "SYX"):
                raise Refused("The TIFF holds a volume; export one plane a page.")
            if entry.samplesperpixel == 4 and entry.extrasamples == (EXTRASAMPLE.UNSPECIFIED,):
                samples = samples[..., :3]  # the fourth is padding
            return eight_bit(samples, entry.iccprofile), orientation
    image = Image.open(BytesIO(data), formats=["TIFF"])
    image.seek(frame)
    image.load()  # Pillow turns a TIFF upright as it loads
    return image, 1


def _open(data: bytes) -> tifffile.TiffFile:
    return tifffile.TiffFile(BytesIO(data), _multifile=False)  # OME metadata can name other files to open


def _pixels(entry: tifffile.TiffPage) -> int:
    return entry.size // entry.samplesperpixel


def _end(entry: tifffile.TiffPage) -> int:
    return max(start + size for start, size in zip(entry.dataoffsets, entry.databytecounts, strict=False))


def _frames(tiff: tifffile.TiffFile) -> list[int]:
    frames, pixels = [], 0
    for frame, each in enumerate(tiff.pages):
        entry = each.aspage()
        check_page(_pixels(entry), entry.nbytes)
        check_page(entry.tilewidth * entry.tilelength)
        check_pages(frame + 1, pixels := pixels + _pixels(entry))
        if not (entry.is_reduced or entry.is_mask):
            frames.append(frame)
    # tifffile only logs a chain of pages that breaks off, and a lost page may be the one with the blast.
    tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
    if tiff.filehandle.read(tiff.tiff.offsetsize) != bytes(tiff.tiff.offsetsize):
        raise EOFError("the last page points to another")
    return frames or [0]


def _stacks(tiff: tifffile.TiffFile) -> list[Planes]:
    """Only where the file says that its planes are channels: three grey fields are no colour picture."""
    if tiff.pages.first.samplesperpixel > 1 or not (tiff.is_ome or tiff.is_imagej or tiff.is_shaped):
        return []
    stacks: list[Planes] = []
    for number, series in enumerate(tiff.series):
        axes, shape = series.axes, series.shape
        if axes.endswith("YX") and "C" in axes and shape[axes.index("C")] == 3 and len(series) <= len(tiff.pages):
            frames = [-1 if plane is None else plane.index for plane in series]
            channels = np.moveaxis(np.reshape(frames, shape[:-2]), axes.index("C"), -1).reshape(-1, 3)
            stacks += [planes for planes in channels[:, _order(tiff, number)].tolist() if -1 not in planes]
    return stacks


def _order(tiff: tifffile.TiffFile, series: int) -> list[int]:
    """Which channels are red, green and blue, by their names or display colours. By default, in that order."""
    ways: list[list[int]] = []
    if xml := tiff.ome_metadata:
        images = tifffile.xml2dict(xml)["OME"]["Image"]
        channels = (images[series] if isinstance(images, list) else images)["Pixels"].get("Channel", [])
        channels = [channel if isinstance(channel, dict) else {} for channel in channels]
        ways.append([_named(str(channel.get("Name"))) for channel in channels])
        ways.append([int(np.argmax(list((c.get("Color", -1) % 2**32).to_bytes(4))[:3])) for c in channels])  # RGBA
    elif metadata := tiff.imagej_metadata:
        ways.append([_named(label) for label in metadata.get("Labels", [])[:3]])
        ways.append([int(np.argmax(table[:, -1])) for table in metadata.get("LUTs", []) if table.ndim == 2])
    return next((np.argsort(way).tolist() for way in ways if sorted(way) == [0, 1, 2]), [0, 1, 2])


def _named(name: str) -> int:
    return next((index for index, colour in enumerate(_PRIMARIES) if name.lower() in (colour, colour[0])), -1)
