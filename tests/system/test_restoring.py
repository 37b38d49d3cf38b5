"""Backups and upgrades of an earlier release's data. test_production.py moves a portal that is at work."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

from tests.system.portal import PASSWORD, Portal, query


def test_an_older_releases_data_is_backed_up_restored_and_copied_before_its_upgrade(tmp_path):
    old, new, backups = Portal(tmp_path / "old"), Portal(tmp_path / "new"), tmp_path / "backups"
    env = old.env | {"DJANGO_SETTINGS_MODULE": "wbcportal.settings"}
    subprocess.run(
        [sys.executable, "-m", "tests.system.programs.released"], env=env, cwd=Path(__file__).parents[2], check=True
    )
    database, applied = old.folder / "wbcportal.sqlite3", "SELECT name FROM django_migrations WHERE app = 'smears'"
    snapshots = query(database, "SELECT snapshot FROM smears_report")

    copy = re.search(r"as it was is in (.+)", old.run("migrate", "audit").stderr)[1]
    assert query(copy, "SELECT name FROM django_migrations WHERE app = 'audit'") == [("0001_initial",)]
    assert query(copy, "SELECT snapshot FROM smears_report") == snapshots
    made = old.run("backup", backups, "--passphrase-stdin", stdin=PASSWORD)
    assert made.returncode == 0, made.stderr
    assert query(database, applied) == [("0001_initial",)]

    # A restore that stops halfway, here at a folder that is in a file's way, leaves nothing that runs.
    image = query(database, "SELECT file FROM smears_original")[0][0]
    (obstacle := new.folder / "files" / image).mkdir(parents=True)
    assert "Is a directory" in new.run("restore", backups, "--passphrase-lost").stderr
    assert "has not finished" in new.run("up", "--port", "0").stderr
    obstacle.rmdir()
    restored = new.run("restore", backups, "--passphrase-lost")
    assert restored.returncode == 0, restored.stderr
    checked = new.run("verify")
    assert checked.returncode == 0, checked.stdout
    assert "The key was replaced" in checked.stdout
    assert "reports: 1, PDFs: 0, images: 2" in checked.stdout
    database = new.folder / "wbcportal.sqlite3"
    assert query(database, "SELECT snapshot FROM smears_report") == snapshots
    assert query(database, "SELECT count(*) FROM reports_case") == [(1,)]  # a later migration's work

    # One spoilt image does not cost the rest. Here the data folder has outlived its database.
    (spoilt,) = backups.glob(f"stored-files/*/*/{query(database, 'SELECT sha256 FROM smears_original')[0][0]}")
    spoilt.write_bytes(bytes(spoilt.stat().st_size))
    (plan := new.folder / "nightly-backup.json").write_text(json.dumps({"folder": str(backups)}))
    shutil.rmtree(new.folder / "files")
    for path in [*new.folder.glob("wbcportal.sqlite3*"), new.folder / "audit.key"]:
        path.unlink()
    restored = new.run("restore", backups, "--passphrase-stdin", "--without-damaged-files", stdin=PASSWORD)
    assert "left out: 2." in restored.stdout, restored.stderr  # both smears have that image
    faults = re.findall("Smear .*", new.run("verify").stdout)
    assert [fault.endswith(f"{spoilt.name} is missing.") for fault in faults] == [True, True]
    assert not json.loads(plan.read_text())["folder"]

    query(database, "INSERT INTO django_migrations (app, name, applied) VALUES ('smears', '9999_later', '2100-01-01')")
    assert "newer release" in new.run("worker").stderr
