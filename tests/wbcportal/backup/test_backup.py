"""Making and checking backups. tests/system/test_restoring.py restores them."""

import gzip
import io
import json
from copy import copy
from datetime import UTC, datetime, timedelta

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.core.management import CommandError, call_command
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from tests.support.lis import listening
from tests.support.people import NORMAL
from wbcportal.audit import chain
from wbcportal.audit.models import Event
from wbcportal.backup import files, folder, history, keys, making, nightly, restoring, tables
from wbcportal.backup.folder import BackupFault, backups_in
from wbcportal.jobs.worker import drain
from wbcportal.lab.models import Site
from wbcportal.ops import folders, upgrades
from wbcportal.reports import outbox
from wbcportal.smears.models import Original

PASSPHRASE = "žluťoučký kůň úpěl"


@pytest.fixture(autouse=True)
def own_folders(settings, tmp_path, monkeypatch):
    settings.DATA_DIR, settings.MEDIA_ROOT = tmp_path / "data", tmp_path / "data/files"
    settings.DATA_DIR.mkdir()
    monkeypatch.setattr(keys, "COST", {"opslimit": 1, "memlimit": 8192})
    monkeypatch.setattr(upgrades, "is_pending", lambda app: False)


@pytest.fixture
def place(tmp_path):
    return tmp_path / "backups"


@pytest.fixture
def run(monkeypatch):
    def run(*arguments, typed=PASSPHRASE):
        monkeypatch.setattr("sys.stdin", io.StringIO(typed + "\r\n"))
        call_command(*map(str, arguments), stdout=(printed := io.StringIO()))
        return printed.getvalue()

    return run


@pytest.fixture
def first(staff, no_pause, run, place):
    staff.smear_of({"lymphocyte": 1})
    run("backup", place, "--nightly", "--passphrase-stdin")
    return backups_in(place)[0]


def names(backup):
    return {entry.name for entry in files.listed(backup)}


@pytest.mark.slow
def test_a_backup_has_every_table_and_file_is_private_and_hides_the_keys(first, run, place, settings):
    assert set(first.manifest["rows"]) == set(connection.introspection.table_names()) - {"django_migrations"}
    default_storage.save("of/a/later/app", ContentFile(b"anything"))
    assert "(2 of them new)" in run("backup")  # that and a checkpoint, and with no passphrase
    held = {
        path.relative_to(settings.MEDIA_ROOT).as_posix() for path in settings.MEDIA_ROOT.rglob("*") if path.is_file()
    }
    assert names(second := backups_in(place)[0]) >= held - {name for name in held if name.startswith("audit/")}
    assert any(name.startswith("audit/") for name in names(first))

    secrets = {"audit.key": chain.key(), "secret.key": settings.SECRET_KEY.encode()}
    assert restoring.check(second, "žluťoučký kůň úpěl".replace("ů", "u\N{COMBINING RING ABOVE}")) == secrets
    for path in [place, *place.rglob("*"), settings.DATA_DIR / "nightly-backup.json"]:
        assert not path.stat().st_mode & 0o077
        data = (
            b"" if path.is_dir() else gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        )
        assert not [s for s in [*secrets.values(), PASSPHRASE.encode()] if s in data or s.hex().encode() in data]


def test_any_damage_is_found_before_anything_is_changed(first, run):
    assert "is whole" in run("restore", first.path, "--check", "--passphrase-stdin")
    for path in [*first.path.iterdir(), *first.pool.glob("*/*/*")]:
        whole, middle = path.read_bytes(), path.stat().st_size // 2
        for damaged in (whole[:middle], whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :], None):
            path.unlink() if damaged is None else path.write_bytes(damaged)
            with pytest.raises(CommandError, match="is damaged"):
                run("restore", first.path.parent, "--check", "--passphrase-stdin")
        path.write_bytes(whole)


def test_refusals_name_their_cause(first, run, place, settings, tmp_path):
    def refusal(*arguments, **typed):
        with pytest.raises(CommandError) as caught:
            run(*arguments, **typed)
        return str(caught.value)

    assert "has data" in refusal("restore", place, "--passphrase-stdin")
    assert "not this backup's passphrase" in refusal("restore", place, "--check", "--passphrase-stdin", typed="other")
    assert "no finished backup" in refusal("restore", tmp_path / "nowhere")
    assert "--passphrase-stdin" in refusal("restore", place)
    assert "at least 12" in refusal("backup", place, "--passphrase-stdin", typed="short")
    assert "another disk" in refusal("backup", settings.MEDIA_ROOT / "copy")
    for change, words in [
        ({"format": 2}, "newer release"),
        ({"migrations": [["smears", "9999_later"]]}, "newer release"),
    ]:
        (draft := folder.begin(tmp_path)).joinpath(folder.TABLES).touch()
        assert words in refusal("restore", folder.finish(draft, change).path, "--check")
    (other := tmp_path / "other").mkdir()
    folder.finish(folder.begin(other), {"portal": "another's"})
    assert "another portal" in refusal("backup", other)


def test_an_interrupted_backup_is_never_taken_for_one(first, run, place, monkeypatch):
    with monkeypatch.context() as killed:
        killed.setattr(folder, "discard_draft", lambda place: None)
        killed.setattr("pathlib.Path.rename", lambda *paths: pytest.fail("Killed."))
        with pytest.raises(pytest.fail.Exception):
            run("backup")
    assert folder.find(place) == first
    with pytest.raises(BackupFault, match="interrupted"):
        folder.find(place / folder.DRAFT)
    assert Event.objects.filter(action=history.MADE).count() == 1
    run("backup")
    assert len(backups_in(place)) == 2


@pytest.mark.slow
def test_a_file_that_the_store_or_the_pool_loses_stays_in_the_backups(first, staff, run, place):
    lost = Original.objects.get().file.name
    default_storage.delete(lost)
    next(first.pool.glob(f"*/*/{next(e for e in files.listed(first) if 'sheets' in e.name).sha256}")).unlink()
    run("backup")
    assert lost in names(backups_in(place)[0])
    files.check(backups_in(place)[0])

    staff.smear_of({"lymphocyte": 1})
    default_storage.delete(Original.objects.latest("pk").file.name)
    with pytest.raises(CommandError, match="lacks 1 files"):
        run("backup")


def test_a_file_that_the_backups_disk_has_spoilt_is_mended_on_its_day(first, run, monkeypatch):
    spoilt = next(first.pool.glob(f"*/*/{Original.objects.get().sha256}"))
    spoilt.write_bytes(bytes(spoilt.stat().st_size))
    now = timezone.now()
    its_day = now + timedelta(days=(int(spoilt.name[:2], 16) - now.toordinal()) % files.REREAD_EVERY)
    monkeypatch.setattr(timezone, "now", lambda: its_day)
    run("backup")
    files.check(first)


@pytest.mark.slow
def test_a_backup_starts_again_if_the_portal_replaces_a_file_meanwhile(first, staff, run, place, monkeypatch):
    original, stored = Original.objects.get(smear=staff.smear_of({"lymphocyte": 1})), files.stored

    def replaced_first(prefix=""):
        if not prefix and original.file.name != "moved":
            default_storage.save("moved", ContentFile(original.read()))
            default_storage.delete(original.file.name)
            original.file = "moved"
            original.save()
        return stored(prefix)

    monkeypatch.setattr(files, "stored", replaced_first)
    opened, open_stored = [], default_storage.open
    monkeypatch.setattr(files, "default_storage", store := copy(default_storage._wrapped))
    store.open = lambda name: opened.append(name) or open_stored(name)
    run("backup")
    assert opened.count("moved") == 1
    assert b'"moved"' in gzip.decompress((backups_in(place)[0].path / folder.TABLES).read_bytes())


@pytest.mark.slow
def test_nights_retries_the_warning_and_thinning(first, place, monkeypatch):
    def at(moment):
        monkeypatch.setattr(timezone, "now", lambda: moment)
        monkeypatch.setattr(Event._meta.get_field("at"), "_get_default", lambda: moment)
        nightly.tend()
        return [backup.path.name[:13] for backup in backups_in(place)]

    Site.objects.update_or_create(pk=1, defaults={"time_zone": "Asia/Tokyo"})
    night, hour = datetime(2100, 1, 30, 17, tzinfo=UTC), timedelta(hours=1)  # two in the morning there
    export = default_storage.save("exports/one", ContentFile(b"soon gone"))
    assert len(at(night - 12 * hour)) == len(at(night - hour)) == 2  # the missed night's, once
    default_storage.delete(export)
    assert at(night)[0] == "2100-01-30T17"

    away = place.rename(place.with_name("unplugged"))
    for hours in (24, 24.5, 25):
        assert at(night + hours * hour) == []
    assert ["Connect its drive" in event.reason for event in Event.objects.filter(action=history.FAILED)] == [True] * 2
    assert not history.overdue()
    assert not at(night + 37 * hour)
    assert history.overdue()

    away.rename(place)
    monkeypatch.setattr(making, "KEPT", 2)
    assert len(list(first.pool.glob("*/*/*"))) > 1
    at(night + 48 * hour)
    assert at(night + 72 * hour) == ["2100-02-02T17", "2100-02-01T17", "2100-01-30T17", first.path.name[:13]]
    assert not history.overdue()
    pooled = {path.name for path in first.pool.glob("*/*/*")}
    assert pooled == {entry.sha256 for backup in backups_in(place) for entry in files.listed(backup)}


def test_after_a_restore_nothing_goes_to_the_lis_until_an_admin_says_so(staff, admin, no_pause):
    with listening() as lis:
        admin.send("lis/", "patch", **lis.settings)
        outbox.hold()
        assert staff.sign(staff.smear_of(NORMAL)).status_code == 200
        drain()
        [delivery] = admin.get("lis/outbox/")["results"]
        assert admin.send(f"lis/outbox/{delivery['id']}/send/").status_code == 409
        assert (delivery["state"], lis.received) == ("waiting", [])
        page = admin.browser.get("/lis/").text
        assert "restored from a backup" in page
        assert "not reaching the LIS" in page
        admin.send("lis/", "patch")
        drain()
        assert len(lis.accepted) == 1


@given(st.datetimes(datetime(1900, 1, 1), timezones=st.just(UTC)), st.binary(), st.uuids(), st.timedeltas())  # noqa: DTZ001
def test_values_come_back_exactly(at, data, uuid, duration):
    from django.db import models

    duration %= timedelta(days=10_000)
    for field, value in [(models.DateTimeField(), at), (models.UUIDField(), uuid), (models.DurationField(), duration)]:
        assert field.to_python(json.loads(json.dumps(value, default=tables._spelt))) == value
    assert tables._reader(models.BinaryField())(tables._spelt(memoryview(data))) == data


def test_data_from_a_newer_release_is_refused(db, settings, monkeypatch):
    folders.check_format(settings.DATA_DIR)
    assert (settings.DATA_DIR / "format").read_text() == "1\n"
    (settings.DATA_DIR / "format").write_text("2\n")
    with pytest.raises(SystemExit, match="newer release"):
        folders.check_format(settings.DATA_DIR)

    (settings.DATA_DIR / folders.DATABASE).touch()
    monkeypatch.setattr(connection, "close", lambda: None)
    MigrationRecorder(connection).record_applied("axes", "0000_since_squashed")
    upgrades.refuse_unfit_data()
    for app in ("smears", "of_the_future"):
        MigrationRecorder(connection).record_applied(app, "9999_later")
        with pytest.raises(SystemExit, match=f"{app}.9999_later, is from a newer release"):
            upgrades.refuse_unfit_data()
        MigrationRecorder(connection).record_unapplied(app, "9999_later")
