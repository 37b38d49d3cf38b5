import os
import signal
import struct
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO

import psutil
import pytest
from PIL import Image

from analysis.imaging import admission, isolation
from analysis.imaging.decoding import Refused
from analysis.pipeline import analyse
from tests.support.drawings import drawn, endless_jpeg
from tests.system.portal import wait_for

NAME, CELL = drawn(lymphocyte=1)[0]


def saved(image, kind, **options):
    file = BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


@pytest.fixture
def child():
    """The one that the next file goes to."""
    admission.pages(CELL)
    return psutil.Process(isolation._idle[-1].process.pid)


def test_a_file_that_hangs_its_decoder_fails_alone(tmp_path, monkeypatch):
    real = admission.isolated

    def hurried(generate, data, *rest, seconds):
        return real(generate, data, *rest, seconds=seconds if data == CELL else 0.2)

    monkeypatch.setattr(admission, "isolated", hurried)
    (tmp_path / "a.jpg").write_bytes(endless_jpeg())
    (tmp_path / "b.jpg").write_bytes(CELL)
    hung, sound = analyse([tmp_path]).images
    assert (hung.status, sound.status, len(sound.cells)) == ("refused", "ok", 1)
    assert hung.message.startswith("a.jpg: The file crashed its decoder, or took too long")


def test_a_file_that_kills_its_decoder_fails_alone(child):
    busy = child.cpu_times().user + 0.05
    with ThreadPoolExecutor() as pool:
        doomed = pool.submit(admission.pages, endless_jpeg())
        wait_for(lambda: child.cpu_times().user > busy)
        assert len(admission.pages(CELL)) == 1
        os.kill(child.pid, signal.SIGSEGV)
        assert isinstance(doomed.exception(), Refused)
    assert len(admission.pages(CELL)) == 1


def test_a_decoder_that_was_killed_while_idle_is_not_held_against_the_next_file(child):
    child.kill()
    wait_for(lambda: isolation._idle[-1].process.poll())
    assert len(admission.pages(CELL)) == 1


def test_a_refusal_or_a_reader_who_leaves_spoils_no_later_answer(child):
    with pytest.raises(Refused, match="cut short"):
        admission.pages(CELL[:3000])
    assert child.is_running()
    small = Image.new("RGB", (8, 8))
    pictures = admission.pictures(saved(small, "TIFF", save_all=True, append_images=[small]))
    next(pictures)
    pictures.close()
    assert [page.width for page in admission.pages(CELL)] == [Image.open(BytesIO(CELL)).width]


def test_the_fingerprint_follows_the_pixels_and_not_the_file():
    image, comment = Image.open(BytesIO(CELL)), b"\xff\xfe" + struct.pack(">H", 4) + b"hi"
    same = [CELL, CELL[:2] + comment + CELL[2:], saved(image, "PNG"), saved(image, "BMP")]
    image.putpixel((5, 5), (0, 0, 0))
    prints = [admission.pages(data)[0].fingerprint for data in (*same, saved(image, "PNG"))]
    assert [each == prints[0] for each in prints] == [True, True, True, True, False]


@pytest.mark.parametrize("orientation", [1, 6])
def test_a_jpeg_that_lost_data_but_kept_its_end_is_refused_and_a_grey_border_is_not(orientation):
    image, exif = Image.open(BytesIO(CELL)).resize((1200, 1200)), Image.Exif()
    exif[0x0112] = orientation
    data = saved(image, "JPEG", exif=exif)
    half = len(data) // 2
    for damaged in (data[:half] + data[-2:], data[:half] + data[half + 4096 :]):
        with pytest.raises(Refused, match="damaged"):
            admission.pages(damaged)
    image.paste((128, 128, 128), (0, 1000, 1200, 1200))
    for options in ({}, {"progressive": True}, {"restart_marker_rows": 1}):
        assert admission.pages(saved(image, "JPEG", exif=exif, **options))
