import struct
import zlib
from io import BytesIO
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageCms

from analysis.imaging import decoding, limits
from analysis.imaging.decoding import Refused, decode, page_numbers

_Y, _X = np.mgrid[:60, :80]
SCENE = np.dstack([80 + 2 * _X, 60 + 3 * _Y, 250 - _X - _Y]).astype(np.uint8)  # no two turns or flips of it are alike
IMAGE = Image.fromarray(SCENE)


def saved(image, kind, **options):
    file = BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def tiff(*pages, **options):
    file = BytesIO()
    with tifffile.TiffWriter(file) as writer:
        for page in pages:
            writer.write(page, photometric="rgb", **options)
    return file.getvalue()


def stack(planes, **options):
    file = BytesIO()
    tifffile.imwrite(file, planes, photometric="minisblack", **options)
    return file.getvalue()


def page_sizes(data):
    return [(picture.width, picture.height) for picture in (decode(data, page) for page in page_numbers(data))]


def difference(picture, expected=SCENE):
    return np.abs(picture.pixels.astype(int) - expected).mean()


PLANES = np.moveaxis(SCENE, 2, 0)
DEEP = SCENE.astype(np.uint16) * 16
RAMPS = [np.outer(colour, np.arange(256)).astype(np.uint8) for colour in np.eye(3)]
# SCENE, stored on its side with a rotation, as the main picture; then its top left 50×40. Pillow cannot write HEIC.
HEIC = Path(__file__).with_name("scene.heic").read_bytes()
FILES = {
    "png": saved(IMAGE, "PNG"),
    "bmp": saved(IMAGE, "BMP"),
    "webp": saved(IMAGE, "WEBP", quality=95),
    "jpeg": saved(IMAGE, "JPEG", quality=95),
    "progressive": saved(IMAGE, "JPEG", quality=95, progressive=True),
    "cmyk": saved(IMAGE.convert("CMYK"), "JPEG", quality=95),
    "palette": saved(IMAGE.quantize(256), "PNG"),
    "lzw tiff": saved(IMAGE, "TIFF", compression="tiff_lzw"),
    "tiled tiff": tiff(SCENE, tile=(32, 32)),
    "12-bit png": bytes(imagecodecs.png_encode(SCENE.astype(np.uint16) * 16)),
    "10-bit tiff": tiff(SCENE.astype(np.uint16) * 4),
    "16-bit planes": tiff(np.moveaxis(SCENE, 2, 0).astype(np.uint16) * 257, planarconfig="separate"),
    "float tiff": tiff(SCENE.astype(np.float32) / 255),
    "8-bit planes": tiff(PLANES, planarconfig="separate"),
    "tiled 14-bit planes": tiff(PLANES.astype(np.uint16) * 64, planarconfig="separate", tile=(16, 16), compression=8),
    "jpeg tiles": tiff(SCENE, tile=(32, 32), compression="jpeg"),
    "big-endian tiff": tiff(DEEP.astype(">u2")),
    "signed tiff": tiff(DEEP.astype(np.int16)),
    "padded tiff": tiff(np.dstack([DEEP, 0 * DEEP[..., 0]]), extrasamples=["unspecified"]),
    "palette tiff": saved(IMAGE.quantize(256), "TIFF"),
    "cmyk tiff": saved(IMAGE.convert("CMYK"), "TIFF"),
    "lossless webp": saved(IMAGE, "WEBP", lossless=True),
    "imagej stack": stack(PLANES, imagej=True, metadata={"axes": "CYX"}),
    "imagej stack by tables": stack(PLANES[[1, 2, 0]], imagej=True, metadata={"LUTs": [*RAMPS[1:], RAMPS[0]]}),
    "ome stack": stack(PLANES.astype(np.uint16) * 16, ome=True, metadata={"axes": "CYX"}),
    "ome stack by names": stack(PLANES[::-1], ome=True, metadata={"axes": "CYX", "Channel": {"Name": [*"BGR"]}}),
    "ome stack by colours": stack(
        PLANES[::-1], ome=True, metadata={"axes": "CYX", "Channel": {"Color": [65535, 16711935, -16776961]}}
    ),
    "unfit profile": saved(IMAGE, "PNG", icc_profile=b"not a profile"),
}


@pytest.mark.parametrize("kind", FILES)
def test_every_format_gives_the_same_picture(kind):
    assert page_sizes(FILES[kind]) == [(80, 60)]
    assert difference(decode(FILES[kind])) < 3


@pytest.mark.parametrize("kind", FILES)
@pytest.mark.parametrize("read", [page_sizes, decode])
def test_half_a_file_is_refused(kind, read):
    with pytest.raises(Refused):
        read(FILES[kind][: len(FILES[kind]) // 2])


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP", "deep TIFF"])
@pytest.mark.parametrize(
    ("orientation", "stored"),
    [(2, SCENE[:, ::-1]), (3, SCENE[::-1, ::-1]), (6, np.rot90(SCENE)), (8, np.rot90(SCENE, -1))],
)
def test_a_turned_picture_comes_out_upright(kind, orientation, stored):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    if kind == "deep TIFF":
        data = tiff(stored.astype(np.uint16) * 257, extratags=[(ExifTags.Base.Orientation, "H", 1, orientation)])
    else:
        data = saved(Image.fromarray(stored), kind, exif=exif)
    assert page_sizes(data) == [(80, 60)]
    assert difference(decode(data)) < 3


def test_a_colour_profile_is_applied():
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = profile.replace(b"rXYZ", b"....").replace(b"bXYZ", b"rXYZ").replace(b"....", b"bXYZ")
    assert difference(decode(saved(Image.fromarray(SCENE[..., ::-1]), "PNG", icc_profile=swapped))) < 2


def test_transparency_hides_what_is_under_it():
    pixels = np.dstack([SCENE, np.full((60, 80), 255, np.uint8)])
    pixels[:20, :20] = 0
    assert decode(saved(Image.fromarray(pixels), "PNG")).pixels[:20, :20].min() > 200


def test_each_page_of_a_tiff_is_read_but_not_its_thumbnail():
    file = BytesIO()
    with tifffile.TiffWriter(file) as writer:
        writer.write(SCENE)
        writer.write(SCENE[::4, ::4], subfiletype=1)
        writer.write(SCENE[:40, :50])
    assert page_sizes(file.getvalue()) == [(80, 60), (50, 40)]
    assert difference(decode(file.getvalue(), 1), SCENE[:40, :50]) == 0


@pytest.mark.parametrize(
    ("kind", "axes", "pages"), [("imagej", "ZCYX", [0, 3]), ("ome", "TCYX", [0, 3]), ("ome", "CZYX", [0, 1])]
)
def test_each_field_of_a_channel_stack_is_a_page(kind, axes, pages):
    data = stack(np.stack([PLANES, PLANES[:, ::-1]], axis=1 - axes.index("C")), metadata={"axes": axes}, **{kind: True})
    assert page_numbers(data) == pages
    assert difference(decode(data, pages[0])) == difference(decode(data, pages[1]), SCENE[::-1]) == 0


def test_three_grey_pages_are_no_stack_and_a_stacks_planes_still_open():
    assert page_numbers(stack(PLANES)) == [0, 1, 2]
    assert difference(decode(FILES["imagej stack"], 1), SCENE[..., 1:2]) == 0  # as they were once stored


def test_an_imagej_file_that_lists_only_its_first_plane_is_refused():
    with pytest.raises(Refused):
        page_numbers(stack(PLANES, imagej=True, truncate=True))


def test_each_picture_of_a_heic_is_a_page_and_upright():
    assert page_sizes(HEIC) == [(80, 60), (50, 40)]
    assert max(difference(decode(HEIC)), difference(decode(HEIC, 1), SCENE[:40, :50])) < 3
    with pytest.raises(Refused):
        page_sizes(HEIC[:-20])


@pytest.mark.parametrize("kind", ["PNG", "WEBP"])
def test_each_frame_of_an_animation_is_a_page(kind):
    data = saved(IMAGE, kind, save_all=True, append_images=[Image.fromarray(SCENE[::-1])], lossless=True)
    assert (page_numbers(data), difference(decode(data, 1), SCENE[::-1])) == ([0, 1], 0)


def test_a_tiff_cut_between_its_pages_is_refused():
    data = tiff(SCENE, SCENE)
    with tifffile.TiffFile(BytesIO(data)) as whole:
        second = whole.pages[1].offset
    with pytest.raises(Refused, match="cut short"):
        page_sizes(data[:second])


def test_a_phone_photos_preview_is_not_a_page():
    assert page_sizes(saved(IMAGE, "MPO", save_all=True, append_images=[IMAGE.reduce(2)])) == [(80, 60)]


def test_a_jpeg_whose_end_was_never_written_is_refused():
    with pytest.raises(Refused, match="cut short"):
        decode(FILES["jpeg"][:-300] + bytes(3000))


@pytest.mark.parametrize(
    ("data", "cause"),
    [(b"", "empty"), (b"a,b\n1,2\n", "not a readable"), (b"PK\3\4", "unpack"), (saved(IMAGE, "GIF"), "not a readable")],
)
def test_a_refusal_gives_its_cause(data, cause):
    with pytest.raises(Refused, match=cause):
        page_sizes(data)


@pytest.mark.parametrize("side", [12_000, 60_000])
def test_too_many_pixels_are_refused_by_the_header_alone(side):
    png = FILES["png"]
    header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    with pytest.raises(Refused, match="too large"):
        page_sizes(png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:])


@pytest.mark.parametrize("count", [1, 8])
def test_a_bomb_within_the_limit_of_pixels_is_refused_too(count):
    side, tile = 14_336 // count, zlib.compress(bytes(3 * 256**2))
    file = BytesIO()
    with tifffile.TiffWriter(file) as writer:
        for _ in range(count**2):
            tiles = iter([tile] * (side // 256) ** 2)
            writer.write(tiles, shape=(side, side, 3), dtype="u1", tile=(256, 256), compression="zlib")
    with pytest.raises(Refused, match="so small a file"):
        page_numbers(file.getvalue())


def test_too_many_pages_are_refused():
    with pytest.raises(Refused, match="pages"):
        page_sizes(tiff(*[SCENE[:2, :2]] * (limits.MAX_PAGES + 1)))


@pytest.mark.parametrize("kind", ["jpeg", "png"])
def test_a_huge_photo_is_reduced_but_keeps_its_size(kind, monkeypatch):
    monkeypatch.setattr(decoding, "KEPT_PIXELS", 1500)
    picture = decode(FILES[kind])
    assert (picture.width, picture.height, picture.pixels.shape) == (80, 60, (30, 40, 3))


@settings(max_examples=150)
@given(st.sampled_from(sorted(FILES)), st.integers(0, 400), st.integers(0, 255))
def test_a_damaged_byte_gives_a_picture_or_a_refusal(kind, place, value):
    data = bytearray(FILES[kind])
    data[place % len(data)] = value
    try:
        pixels = decode(bytes(data), page_numbers(bytes(data))[0]).pixels
    except Refused:
        return
    assert (pixels.dtype, pixels.ndim, pixels.shape[2]) == (np.uint8, 3, 3)
