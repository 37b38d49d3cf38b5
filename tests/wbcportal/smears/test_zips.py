import pytest

from tests.support.drawings import drawn
from tests.support.zips import altered, zipped
from wbcportal.inspection.verifying import verify
from wbcportal.jobs.worker import drain
from wbcportal.smears import arrivals, receipts, uploads
from wbcportal.smears.models import Image, Original, Smear

FILES = drawn(segmented_neutrophil=35, lymphocyte=20)[:6]
SOUND = zipped([*((f"s/{name}", data) for name, data in FILES[:3]), ("s/.DS_Store", b"x")])
LOCKED = altered(SOUND, 1, flags=1)
DECLARED = pytest.mark.parametrize("declared", [{}, {"expected_images": 1}])

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("no_pause")]


def unfinished(staff, smear):
    drain()
    return staff.smear(smear)["unfinished"]


def left_out(smear):
    return receipts.files_left_out(Smear.objects.get(pk=smear))


def drop(staff, smear, *files, lost=()):
    """As the page does."""
    names = [name for name, _ in files] + list(lost)
    upload = staff.send(f"smears/{smear}/uploads/", expected_images=len(names), names=names).json()["id"]
    return [staff.upload(smear, *file, upload=upload, position=at) for at, file in enumerate(files)]


@DECLARED
def test_an_archive_is_one_file_whose_members_are_stored_once(staff, declared):
    smear = staff.register(**declared)
    first = staff.upload(smear, "a.zip", SOUND, selected="true")
    assert (first.status_code, [each["outcome"] for each in first.json()["members"]]) == (201, ["stored"] * 3)
    assert [staff.upload(smear, name, SOUND).status_code for name in ("a.zip", "copy")] == [200, 200]
    assert unfinished(staff, smear) == ""
    assert [original.read() for original in Original.objects.order_by("pk")] == [data for _, data in FILES[:3]]
    assert list(Image.objects.values_list("selected", flat=True)) == [True] * 3
    assert [fault for fault in verify().faults if fault.startswith("Smear")] == []


@DECLARED
def test_a_bad_member_is_named_and_holds_the_smear_back_until_acknowledged(staff, declared):
    smear = staff.register(**declared)
    for _ in range(2):
        response = staff.upload(smear, "a.zip", LOCKED)
        assert (response.status_code, Original.objects.count()) == (400, 2)
        assert f"1 of its 3 files could not be added. s/{FILES[1][0]}: The file is locked" in response.json()["detail"]
    drop(staff, smear, FILES[4])
    assert unfinished(staff, smear) == "1 file could not be stored"
    assert staff.sign(smear, comment="x").status_code == 409
    staff.send(f"smears/{smear}/uploads/acknowledge/")
    staff.upload(smear, "a.zip", LOCKED)
    assert (unfinished(staff, smear), left_out(smear)) == ("", 1)


@pytest.mark.parametrize("amends", [FILES[1], ("repacked.zip", SOUND)], ids=["loose", "packed"])
def test_the_member_itself_makes_its_loss_good(staff, amends):
    smear = staff.register()
    drop(staff, smear, ("a.zip", LOCKED))
    drop(staff, smear, amends)
    assert (unfinished(staff, smear), left_out(smear), Original.objects.count()) == ("", 0, 3)
    assert "refused" not in [each["outcome"] for each in staff.get(f"smears/{smear}/review/")["notices"]]


@DECLARED
def test_members_lost_in_a_crash_are_missed_until_the_archive_comes_again(staff, monkeypatch, declared):
    def arrive(smear, name, position, *rest, **options):
        assert position < 2, "The server dies"
        return arrivals.arrive(smear, name, position, *rest, **options)

    smear = staff.register(**declared)
    with monkeypatch.context() as patch, pytest.raises(AssertionError, match="dies"):
        patch.setattr(uploads, "MEMBERS_AT_ONCE", 2)
        patch.setattr(uploads, "arrive", arrive)
        staff.upload(smear, "a.zip", SOUND)
    staff.upload(smear, *FILES[4])
    drop(staff, smear, FILES[5])
    assert "1 file still to come" in unfinished(staff, smear)
    staff.upload(smear, "a.zip", SOUND)
    assert (unfinished(staff, smear), Original.objects.count()) == ("", 5)


def test_members_do_not_stand_in_for_other_promised_files(staff):
    smear = staff.register(expected_images=4)
    for _ in range(2):
        staff.upload(smear, "a.zip", SOUND)
    assert "3 files still to come" in unfinished(staff, smear)


def test_one_image_is_no_amends_for_a_refused_archive(staff):
    smear = staff.register()
    [response] = drop(staff, smear, ("a.zip", SOUND[:-30]))
    assert response.json()["detail"].startswith("a.zip: The archive is damaged")
    drop(staff, smear, FILES[4])
    assert unfinished(staff, smear) == "1 file could not be stored"
    drop(staff, smear, ("a.zip", SOUND))
    assert unfinished(staff, smear) == ""


def test_a_member_that_another_patient_has_waits_for_a_reason(staff):
    other = staff.analysed([FILES[1]])
    smear = staff.register(expected_images=1)
    response = staff.upload(smear, "a.zip", SOUND, reason="")
    assert (response.status_code, response.json()["filed_under"]) == (409, other)
    assert unfinished(staff, smear) == "1 file could not be stored"
    staff.upload(smear, "a.zip", SOUND, reason="The other smear is the wrong one")
    assert (unfinished(staff, smear), len(staff.get(f"smears/{smear}/images/"))) == ("", 3)


@pytest.mark.parametrize(("lost", "amends"), [("a.zip", SOUND), ("Shot\u202f1.jpg", FILES[0][1])], ids=["zip", "image"])
def test_only_the_file_that_never_came_makes_its_loss_good(staff, lost, amends):
    smear = staff.register()
    drop(staff, smear, FILES[3], lost=[lost])
    drop(staff, smear, FILES[4])
    staff.upload(smear, *FILES[5])
    assert "1 file still to come" in unfinished(staff, smear)
    drop(staff, smear, FILES[3], (lost, amends))
    assert (unfinished(staff, smear), left_out(smear)) == ("", 0)


def test_refused_images_are_made_good_one_by_one_in_any_format_but_not_by_other_fields(staff):
    smear = staff.register()
    drop(staff, smear, ("1.gif", b"GIF"), ("2.jpg", b""))
    drop(staff, smear, *FILES[:2])
    drop(staff, smear, ("1.jpg", FILES[2][1]))
    assert "could not be stored" in unfinished(staff, smear)
    drop(staff, smear, ("2.jpg", FILES[3][1]))
    assert (unfinished(staff, smear), left_out(smear)) == ("", 0)


def test_another_export_that_numbers_its_files_alike_is_no_amends(staff):
    smear = staff.register()
    drop(staff, smear, ("a.zip", zipped([("1.jpg", FILES[0][1]), ("2.jpg", FILES[1][1][:900])])))
    drop(staff, smear, ("b.zip", zipped([("1.jpg", FILES[2][1]), ("2.jpg", FILES[3][1])])))
    assert unfinished(staff, smear) == "1 file could not be stored"


def test_a_file_that_is_refused_at_each_try_is_left_out_once(staff):
    smear = staff.register()
    drop(staff, smear, FILES[0], lost=[FILES[1][0], "notes.txt"])
    drop(staff, smear, *FILES[:2], ("notes.txt", b"x"))
    assert unfinished(staff, smear) == "1 file could not be stored"
    staff.send(f"smears/{smear}/uploads/acknowledge/")
    assert left_out(smear) == 1
