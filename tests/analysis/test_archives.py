import stat
import tracemalloc
import zipfile
from io import BytesIO

import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis import archives
from analysis.datasets import read_dataset
from analysis.evaluation.running import run_smear
from analysis.imaging.decoding import Refused, decode
from analysis.pipeline import analyse
from tests.support.drawings import drawn
from tests.support.zips import altered, zipped

FILES = [("a.jpg", b"first" * 9), ("b.jpg", b"second" * 9), ("c.jpg", b"third" * 9)]
SOUND = zipped(FILES)
LINK = zipfile.ZipInfo("link.jpg")
LINK.external_attr = stat.S_IFLNK << 16


def unpacked(data):
    """Each member's bytes, or why it has none."""

    def read(opener):
        try:
            return opener().read()
        except Refused as refusal:
            return str(refusal)

    return [(name, read(opener)) for name, opener in archives.members(BytesIO(data))]


def test_an_archive_is_known_by_its_content():
    assert [archives.is_archive(BytesIO(data)) for data in (SOUND, zipped([]), b"PK", b"")] == [True] * 2 + [False] * 2


def test_folders_and_litter_are_left_out():
    litter = ["/", "s/", "t\\", "s/.DS_Store", "__MACOSX/s/._a.jpg", "s\\Thumbs.db", "s/desktop.ini"]
    assert unpacked(zipped([*((name, b"") for name in litter), ("s\\a.jpg", b"x")])) == [("s/a.jpg", b"x")]


@pytest.mark.parametrize("spelt", ["Müller.jpg".encode("cp437"), "Müller.jpg".encode(), "Mu\u0308ller.jpg".encode()])
def test_names_from_windows_and_a_mac_keep_their_accents(spelt):
    blank = "x" * len(spelt)
    assert unpacked(zipped([(blank, b"1")]).replace(blank.encode(), spelt)) == [("Müller.jpg", b"1")]


@pytest.mark.parametrize(
    ("fault", "cause"), [({"flags": 1}, "password"), ({"crc": 0}, "damaged"), ({"size": 0}, "damaged")]
)
def test_a_bad_member_is_refused_alone(fault, cause):
    first, (name, refusal), third = unpacked(altered(SOUND, 1, **fault))
    assert (first, name, third) == (FILES[0], "b.jpg", FILES[2])
    assert cause in refusal


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        *((zipped([*FILES, (name, b"x")]), "outside") for name in ("../a", "a/../../b", "/a", "C:\\a", "..\\a", LINK)),
        (zipped([*FILES, ("in/more.ZIP", SOUND)]), "another archive"),
        (zipped([("[Content_Types].xml", b"x"), *FILES]), "office document"),
        (zipped([(".DS_Store", b"x")]), "no files"),
        (altered(SOUND, 0, size=2**31), "times its size"),
        (altered(SOUND, 0, comment_length=999), "damaged"),  # which hides the entries after it
        (SOUND[:-30], "cut short"),
        (SOUND[:-12] + b"\xff\xff" + SOUND[-10:], "entries"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unsound_archive_is_refused_before_anything_is_unpacked(data, cause):
    with pytest.raises(Refused, match=cause):
        archives.members(BytesIO(data))


@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2])
def test_a_member_that_lies_about_its_size_takes_no_memory(method):
    bomb = altered(zipped([("a.jpg", bytes(8 * 2**20))], method), 0, size=100)
    tracemalloc.start()
    [(_, refusal)], peak = unpacked(bomb), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert isinstance(refusal, str)
    assert peak < 2**20


@given(st.integers(0, len(SOUND) - 1), st.integers(0, 255))
def test_a_damaged_byte_never_loses_or_changes_a_member_unsaid(place, value):
    try:
        found = [data for _, data in unpacked(SOUND[:place] + bytes([value]) + SOUND[place + 1 :])]
    except Refused:
        return
    assert len(found) == len(FILES)
    assert all(isinstance(data, str) or data in dict(FILES).values() for data in found)


def test_an_archive_is_analysed_as_a_folder_is_and_a_lost_member_shows(tmp_path):
    (_, first), (_, second) = drawn(lymphocyte=1, segmented_neutrophil=1)
    with pytest.warns(UserWarning, match="Duplicate name"):
        (tmp_path / "a.zip").write_bytes(zipped([("s/1.jpg", first), ("s/1.jpg", second), ("s/2.jpg", first[:999])]))
    (tmp_path / "b.zip").write_bytes(SOUND[:-30])
    result = analyse([tmp_path])
    assert [(image.path.relative_to(tmp_path).as_posix(), image.status) for image in result.images] == [
        *[("a.zip/s/1.jpg", "ok")] * 2,
        ("a.zip/s/2.jpg", "refused"),
        ("b.zip", "refused"),
    ]
    assert len({image.cells[0].label for image in result.images[:2]}) == 2
    assert (result.images[1].picture().pixels == decode(second).pixels).all()
    assert "2 of 4 files could not be read" in result.summary.flags.message


def test_an_archive_among_labelled_images_is_scored_on_its_first(tmp_path):
    (folder := tmp_path / "test" / "lymphocyte").mkdir(parents=True)
    (folder / "a.zip").write_bytes(zipped(drawn(lymphocyte=1)))
    assert len(run_smear(read_dataset(tmp_path, "test"), "neural", {}).outcomes) == 1
