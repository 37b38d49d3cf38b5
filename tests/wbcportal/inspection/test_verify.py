"""What `verify` finds after the database's owner has been at it. tests/system runs these on PostgreSQL too."""

import hashlib
import shutil
from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.db import connection

from tests.support.drawings import drawn
from wbcportal.audit import chain, trail, triggers
from wbcportal.audit.models import End, Event
from wbcportal.inspection.verifying import verify
from wbcportal.reports.models import Case, Delivery, Printout
from wbcportal.smears.models import Original, Report, Sheet, Smear


@pytest.fixture(autouse=True)
def stores(db, own_stores):
    for model in (Event, Report, Printout):
        triggers.drop(model._meta.db_table)


@pytest.fixture
def events():
    for number in range(6):
        trail.record("sam", "test.noted", f"Note {number} for Dvořák", after={"µ": 0.1 * number}, reason="a\nb")
    chain.checkpoint()
    assert verify().faults == []
    return list(Event.objects.order_by("pk").values_list("pk", flat=True))


@pytest.fixture
def signed(staff):
    smear = staff.analysed(drawn(lymphocyte=2))
    assert staff.sign(smear, comment="Short").status_code == 200
    chain.checkpoint()
    found = verify()
    assert (found.faults, found.counts["reports"], found.counts["PDFs"], found.counts["images"]) == ([], 1, 1, 2)
    return smear


def remove(model, *ids):
    with connection.cursor() as cursor:
        for pk in ids:
            cursor.execute(f"DELETE FROM {model._meta.db_table} WHERE id = %s", [pk])


def sha256(data):
    return hashlib.sha256(data).hexdigest()


@pytest.mark.parametrize(
    "change",
    [
        {"at": "2020-01-01T00:00:00Z"},
        {"actor": "pat"},
        {"action": "test.other"},
        {"smear": 7},
        {"summary": "Nothing"},
        {"before": "{}"},
        {"after": "not JSON"},
        {"reason": ""},
        {"follows": "junk"},
        {"seal": "0" * 64},
    ],
    ids=lambda change: next(iter(change)),
)
def test_a_changed_event(events, change):
    Event.objects.filter(pk__in=[events[2], events[5]]).update(**change)
    assert verify().faults == [
        f"Event {events[2]} was changed or inserted.",
        f"Event {events[5]} was changed or inserted.",
    ]


def test_a_trail_that_was_changed_all_through_is_not_blamed_on_the_key(events):
    Event.objects.update(actor="pat")
    chain._proven.clear()  # as in a new process
    assert verify().faults == [f"Events {events[0]} to {events[5]} were changed or inserted."]


@pytest.mark.parametrize("place", [0, 3])
def test_a_removed_event(events, place):
    remove(Event, events[place])
    assert verify().faults == [f"Event {events[place]} was removed."]


def test_an_inserted_event_is_not_made_good_by_those_that_follow_it(events):
    forged = Event.objects.create(actor="pat", action="smear.signed", follows=End.objects.get().link, seal="0" * 64)
    assert verify().faults == [f"Event {forged.pk} was changed or inserted."]
    End.objects.update(link=f"{forged.pk}:{forged.seal}")
    trail.record("sam", "test.noted", "Later")
    assert verify().faults == [f"Event {forged.pk} was changed or inserted."]


@pytest.mark.parametrize("place", [0, 2])
def test_an_event_that_is_a_copy_of_another(events, place):
    copy = Event.objects.get(pk=events[place])
    copy.pk = None
    copy.save()
    assert verify().faults == [f"Event {copy.pk} was inserted as a copy."]


def test_a_cut_off_tail_even_after_the_trail_has_gone_on(events):
    remove(Event, *events[4:])
    End.objects.update(link=f"{events[3]}:{Event.objects.get(pk=events[3]).seal}")
    assert verify().faults == [f"The trail was cut off after event {events[3]}: it had reached event {events[5]}."]
    trail.record("sam", "test.noted", "Later")
    chain.checkpoint()
    assert verify().faults == [f"Event {events[5]} was removed."]


def test_a_trail_that_is_gone_altogether(events):
    remove(Event, *events)
    End.objects.all().delete()
    assert verify().faults == [f"The trail was cut off after event 0: it had reached event {events[5]}."]


def test_changed_and_missing_checkpoints(events, settings):
    [file] = settings.MEDIA_ROOT.glob("audit/*/*")
    file.write_text(file.read_text().replace(f"{events[5]}:", f"{events[4]}:"))
    assert "was changed, or made with another key" in verify().faults[0]
    shutil.rmtree(settings.MEDIA_ROOT)
    assert "checkpoints are missing" in verify().faults[0]


def test_a_checkpoint_is_added_with_a_commit_and_never_written_twice(
    events, settings, django_capture_on_commit_callbacks
):
    [first] = settings.MEDIA_ROOT.glob("audit/*/*")
    written = first.stat().st_mtime_ns
    chain.checkpoint()
    with django_capture_on_commit_callbacks(execute=True):
        trail.record("sam", "smear.signed", "Signed the report")
    assert (verify().counts["checkpoints"], first.stat().st_mtime_ns) == (2, written)


def test_a_changed_report_even_with_its_hash_made_anew(signed):
    fault = f"Smear {signed}: the report, version 1, was changed or added."
    original = Report.objects.get()
    text = original.snapshot.replace("Short", "Long")
    Report.objects.update(snapshot=text)
    assert verify().faults == [fault]
    Report.objects.update(sha256=sha256(text.encode()))
    assert verify().faults == [fault]
    event = Event.objects.get(action="smear.signed")
    Event.objects.filter(pk=event.pk).update(after=event.after.replace(original.sha256, sha256(text.encode())))
    assert verify().faults == [f"Event {event.pk} was changed or inserted."]


def test_a_change_to_what_cohorts_read_of_a_report(signed):
    Report.objects.update(counts={"blast": 2}, conclusion="aml_suspected")
    assert verify().faults == [
        f"Smear {signed}: the report, version 1, was changed in its columns: conclusion, counts."
    ]


def test_a_change_to_what_the_pages_read_of_a_signed_smear(staff, signed):
    Smear.objects.update(patient=staff.patient(), differential={}, aml="no_blasts_seen")
    assert verify().faults == [f"Smear {signed}: its own record differs from its report: patient, differential, aml."]


def test_a_changed_pdf_and_a_removed_report(signed):
    Printout.objects.update(pdf=b"%PDF", sha256=sha256(b"%PDF"))
    assert verify().faults == [f"Smear {signed}: the PDF, version 1, was changed or added."]
    Case.objects.all().delete()
    for model in (Delivery, Printout, Report):
        remove(model, *model.objects.values_list("pk", flat=True))
    assert verify().faults == [
        f"Smear {signed}: the {what} is missing, in 1 of 1 versions." for what in ("report", "PDF")
    ]


def test_a_changed_or_removed_row_for_statistics(signed):
    for tamper in (lambda: Case.objects.update(agreement=0.5), Case.objects.all().delete):
        tamper()
        assert verify().faults == [f"Smear {signed}: its row for statistics differs from its report."]


def test_changed_and_missing_images(signed, settings):
    first, second = Original.objects.order_by("pk")
    (settings.MEDIA_ROOT / first.file.name).write_bytes(b"another")
    (settings.MEDIA_ROOT / second.file.name).unlink()
    (settings.MEDIA_ROOT / (sheet := Sheet.objects.first().file.name)).unlink()
    faults = [
        f"Smear {signed}: the image {first.file} (original {first.pk}) was changed.",
        f"Smear {signed}: the image {second.file} is missing.",
        f"Smear {signed}: the cells' pictures {sheet} are missing.",
    ]
    assert verify().faults == faults
    Original.objects.filter(pk=first.pk).update(sha256=sha256(b"another"))
    assert set(verify().faults) > set(faults)


def test_a_refiled_smear_shares_its_images_and_each_version_is_checked(staff, signed):
    refiled = staff.attest(signed, "retract", reason="Mislabelled", patient=staff.patient()).json()["refiled_as"]
    assert staff.sign(refiled, comment="Short").status_code == 200
    assert ((found := verify()).faults, found.counts["reports"]) == ([], 3)
    Report.objects.filter(version=2).update(snapshot="{}")
    assert verify().faults == [f"Smear {signed}: the report, version 2, was changed or added."]


@pytest.mark.parametrize("key", [None, "", "another key, which is quite long enough"])
def test_a_lost_or_wrong_key_stops_every_change_and_is_never_replaced(staff, events, settings, key):
    file, right = settings.AUDIT_KEY_FILE, settings.AUDIT_KEY_FILE.read_text()
    file.unlink() if key is None else file.write_text(key)
    staff.api.raise_request_exception = False
    response = staff.send("patients/", mrn="1", family_name="X")
    assert (response.status_code, "key is missing or wrong" in response.json()["detail"]) == (503, True)
    assert staff.api.get("/healthz").json()["audit_key"] is False
    [fault] = verify().faults
    assert str(file) in fault
    with pytest.raises(CommandError, match="audit"):
        call_command("token", "sam")
    assert (file.read_text() if file.exists() else None) == key
    settings.AUDIT_KEY = right
    assert staff.send("patients/", mrn="1", family_name="X").status_code == 201
    assert verify().faults == []


def test_a_new_key_is_on_the_record_and_guards_the_old_events_from_then_on(events, settings):
    with pytest.raises(CommandError, match="not lost"):
        call_command("newauditkey", reason="No need")
    old = settings.AUDIT_KEY_FILE.rename(settings.AUDIT_KEY_FILE.with_name("old"))
    call_command("newauditkey", reason="The disk died", stdout=StringIO())
    trail.record("sam", "test.noted", "Later")
    chain.checkpoint()
    call_command("verify", stdout=(printed := StringIO()))
    assert "The key was replaced" in printed.getvalue()
    assert "(The disk died)" in printed.getvalue()
    Event.objects.filter(pk=events[1]).update(actor="pat")
    assert "have been changed since" in verify().faults[0]
    old.rename(settings.AUDIT_KEY_FILE)
    chain._proven.clear()
    assert "is not the key" in verify().faults[0]
