"""`python -m benchmarks.backup [EVENTS]`: the first backup, the next, and a restore, of a long trail and its files.

It uses throwaway folders, and restores to SQLite unless BENCHMARK_DATABASE_URL names an empty PostgreSQL database.
"""

import os
import subprocess
import sys
import tempfile
import time

import django

from benchmarks.trail import lengthen


def run(title: str, *arguments: str, **variables: str) -> None:
    start, command = time.perf_counter(), [sys.executable, "-m", "wbcportal", *arguments]
    process = subprocess.Popen(command, env=os.environ | variables, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    os.write(process.stdin.fileno(), b"a long passphrase\n")
    said, (_, failed, used) = process.stdout.read().decode(), os.wait4(process.pid, 0)
    assert not failed, said
    seconds, cpu = time.perf_counter() - start, used.ru_utime + used.ru_stime
    counts = said.partition(" to /")[0] if arguments[0] == "backup" else ""
    print(f"{title}: {seconds:.1f} s, {cpu:.1f} s of CPU, {used.ru_maxrss >> 10} MB. {counts}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(WBC_DATA_DIR=f"{folder}/data", DATABASE_URL="", DJANGO_SETTINGS_MODULE="wbcportal.settings")
        django.setup()
        from wbcportal.audit import trail
        from wbcportal.ops.installation import migrate

        migrate()
        trail.record("sam", "user.signed_in", "Signed in")
        lengthen(int(sys.argv[1]) if sys.argv[1:] else 200_000)
        run("First backup", "backup", f"{folder}/backups", "--passphrase-stdin")
        run("Next backup", "backup", f"{folder}/backups")
        bare = {"WBC_DATA_DIR": f"{folder}/bare", "DATABASE_URL": os.environ.get("BENCHMARK_DATABASE_URL", "")}
        run("Restore", "restore", f"{folder}/backups", "--passphrase-stdin", **bare)
