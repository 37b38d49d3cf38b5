"""File bytes to upright sRGB pixels. The analysis and the viewer both decode here, so they see the same picture."""

import math
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO

import imagecodecs
import numpy as np
import pi_heif
import tifffile
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageCms, UnidentifiedImageError

from analysis.imaging.arrays import Rgb

MAX_BYTES = 256 * 2**20
MAX_JPEG_PIXELS = 250_000_000  # a JPEG can be decoded straight to a reduced size
MAX_PIXELS = 110_000_000  # a page of any other format has to fit in memory whole
MAX_PAGES = 500
MAX_FILE_PIXELS = 1_000_000_000  # all pages together
KEPT_PIXELS = 25_000_000  # a larger picture is reduced: no objective resolves that much

_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP", "HEIF")
_JPEGS = ("JPEG", "MPO")
_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_PLAIN_WEBP = b"WEBPVP8 "  # this kind has no transparency, profile, orientation or animation
_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

TOO_MANY_BYTES = f"The file is larger than {MAX_BYTES // 2**20} MB; save it as a JPEG, or as one field a file."
_TOO_MANY_PIXELS = (
    f"The image is too large (the limit is {MAX_JPEG_PIXELS // 10**6} megapixels for a JPEG and "
    f"{MAX_PIXELS // 10**6} for other formats); save it smaller."
)

pi_heif.register_heif_opener()
Image.MAX_IMAGE_PIXELS = MAX_JPEG_PIXELS


class Refused(ValueError):
    """The file cannot be read. The message gives the cause and what to do, but not the file's name."""


@dataclass(frozen=True, eq=False)
class Picture:
    pixels: Rgb  # upright sRGB, reduced if the photo is huge
    width: int  # of the full upright image, to which all coordinates refer
    height: int


def page_sizes(data: bytes) -> list[tuple[int, int]]:
    """The upright (width, height) of each page. Raises Refused unless every page decodes to its end."""
    with _refusing():
        return [_read(data, frame, kept_pixels=10_000)[1] for frame in _frames(data)]


def page_count(data: bytes) -> int:
    """How many pages the file declares, without decoding them."""
    with _refusing():
        return len(_frames(data))


def decode(data: bytes, page: int = 0, enough: float = math.inf) -> Picture:
    """One page of a file, whose content decides its format. Raises Refused.

    A JPEG is halved as it is decoded, which is far quicker, for as long as its longer side keeps `enough` pixels.
    """
    with _refusing():
        frames = _frames(data)
        if not 0 <= page < len(frames):
            raise Refused(f"The file has no page {page + 1}; send it again.")
        if data[8:16] == _PLAIN_WEBP:
            width, height = (side & 0x3FFF for side in struct.unpack_from("<2H", data, 26))  # RFC 6386, section 9.1
            if width * height <= KEPT_PIXELS:  # Pillow would copy it twice, and hold Python's lock meanwhile
                return Picture(imagecodecs.webp_decode(data), width, height)
        image, (width, height) = _read(data, frames[page], KEPT_PIXELS, enough)
        return Picture(_srgb(image), width, height)


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except (Refused, MemoryError):
        raise
    except Image.DecompressionBombError as error:
        raise Refused(_TOO_MANY_PIXELS) from error
    except UnidentifiedImageError as error:
        raise Refused("The file is not a readable JPEG, PNG, TIFF, BMP, WebP or HEIC image; save it as one.") from error
    except Exception as error:  # on damaged bytes the codecs raise anything from SyntaxError to struct.error
        raise Refused("The image is damaged or cut short; copy or export it again.") from error


def _frames(data: bytes) -> list[int]:
    """The frames that are pages. Only a TIFF has several: the other formats' extra frames are previews."""
    if not data:
        raise Refused("The file is empty; copy or export it again.")
    if len(data) > MAX_BYTES:
        raise Refused(TOO_MANY_BYTES)
    if data.startswith(b"PK"):
        raise Refused("The file is a ZIP archive or an office document; unpack it and send the images.")
    if not data.startswith(_TIFF_SIGNATURES):
        return [0]
    with tifffile.TiffFile(BytesIO(data)) as tiff:
        frames, pixels = [], 0
        for frame, entry in enumerate(tiff.pages):
            page = entry.aspage()
            _check_size(page.size // page.samplesperpixel, MAX_PIXELS)
            pixels += page.imagewidth * page.imagelength
            if frame >= MAX_PAGES or pixels > MAX_FILE_PIXELS:
                raise Refused(
                    f"The file holds over {MAX_PAGES} pages or {MAX_FILE_PIXELS // 10**6} megapixels; split it up."
                )
            if not (page.is_reduced or page.is_mask):
                frames.append(frame)
        # tifffile only logs a chain of pages that breaks off, and a lost page may be the one with the blast.
        tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
        if tiff.filehandle.read(tiff.tiff.offsetsize) != bytes(tiff.tiff.offsetsize):
            raise EOFError("the last page points to another")
    return frames or [0]


def _check_size(pixels: int, limit: int) -> None:
    if pixels > limit:
        raise Refused(_TOO_MANY_PIXELS)


def _read(data: bytes, frame: int, kept_pixels: int, enough: float = math.inf) -> tuple[Image.Image, tuple[int, int]]:
    """A frame, upright and reduced to at most `kept_pixels`, with its full upright size."""
    image, orientation = _open_tiff(data, frame) if data.startswith(_TIFF_SIGNATURES) else _open(data)
    width, height = image.size
    if image.format in _JPEGS:
        halvings = max(0, math.ceil(math.log(width * height / kept_pixels, 4)))
        while max(width, height) >> halvings >= 2 * enough:
            halvings += 1
        image.draft(None, (max(1, width >> halvings), max(1, height >> halvings)))
    image.load()
    if image.mode not in ("RGB", "CMYK", "L") or image.has_transparency_data:
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    if (factor := math.ceil(math.sqrt(image.width * image.height / kept_pixels))) > 1:
        image = image.reduce(factor)
    if orientation in _UPRIGHT:
        image = image.transpose(_UPRIGHT[orientation])
    return image, (height, width) if orientation in (5, 6, 7, 8) else (width, height)


def _open(data: bytes) -> tuple[Image.Image, int]:
    """Any format but TIFF, with its EXIF orientation."""
    if data.startswith(b"\xff\xd8"):
        data = data.rstrip(b"\0")  # an interrupted copy can end in zeros, which would decode as picture
    image = Image.open(BytesIO(data), formats=_FORMATS)
    _check_size(image.width * image.height, MAX_JPEG_PIXELS if image.format in _JPEGS else MAX_PIXELS)
    orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    if image.format == "PNG" and data[24] == 16:  # the header's bit depth; Pillow would keep only the top byte
        return _eight_bit(imagecodecs.png_decode(data), image.info.get("icc_profile")), orientation
    return image, orientation


def _open_tiff(data: bytes, frame: int) -> tuple[Image.Image, int]:
    with tifffile.TiffFile(BytesIO(data)) as tiff:
        page = tiff.pages[frame].aspage()
        if page.bitspersample > 8:
            if page.photometric not in (tifffile.PHOTOMETRIC.RGB, tifffile.PHOTOMETRIC.MINISBLACK):
                raise Refused("The TIFF has over 8 bits a sample but is not RGB; save it as RGB.")
            samples = np.moveaxis(page.asarray(), 0, -1) if page.axes == "SYX" else page.asarray()
            return _eight_bit(samples, page.iccprofile), int(page.tags.valueof("Orientation", 1))
    image = Image.open(BytesIO(data), formats=["TIFF"])
    image.seek(frame)
    image.load()  # Pillow turns a TIFF upright as it loads
    return image, 1


def _eight_bit(samples: NDArray, profile: bytes | None) -> Image.Image:
    """Deep samples, scaled by the bits in use: cameras store 10, 12 or 14 in a 16-bit word and do not say so."""
    samples = samples.reshape(*samples.shape[:2], -1)
    colours = 3 if samples.shape[-1] >= 3 else 1
    result = np.empty(samples.shape, np.uint8)
    for part in (slice(colours), slice(colours, None)):  # alpha has a range of its own
        top = float(samples[..., part].max(initial=0))
        full = 1 if top <= 1 else 2 ** math.ceil(math.log2(top + 1)) - 1
        np.multiply(samples[..., part].clip(min=0), np.float32(255.99 / full), out=result[..., part], casting="unsafe")
    image = Image.fromarray(result.squeeze(axis=2) if samples.shape[-1] == 1 else result)
    image.info["icc_profile"] = profile
    return image


def _srgb(image: Image.Image) -> Rgb:
    profile = image.info.get("icc_profile")
    alpha = np.asarray(image.getchannel("A")) if image.mode == "RGBA" else None
    if image.mode not in ("RGB", "CMYK"):
        image = image.convert("RGB")
    if profile:
        try:
            image = (
                ImageCms.profileToProfile(image, BytesIO(profile), ImageCms.createProfile("sRGB"), outputMode="RGB")
                or image
            )
        except ImageCms.PyCMSError:  # editors leave profiles that do not fit the pixels; browsers ignore those too
            image = image.convert("RGB")
    pixels = np.array(image if image.mode == "RGB" else image.convert("RGB"))
    if alpha is not None and (hidden := alpha < 128).any():
        # Transparency becomes the picture's own glass: pure white would upset the white balance.
        shown = pixels[::4, ::4][~hidden[::4, ::4]]
        pixels[hidden] = np.percentile(shown, 95, axis=0) if len(shown) else 255
    return pixels
