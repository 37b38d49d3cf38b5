"""`python -m benchmarks.trail [EVENTS]`: writing an audit event, and `wbcportal verify` on a long trail.

It uses a throwaway data folder, and SQLite unless BENCHMARK_DATABASE_URL names an empty PostgreSQL database.
"""

import os
import resource
import subprocess
import sys
import tempfile
from statistics import median

import django
from django.db import transaction
from django.utils import timezone

from benchmarks.clock import timed

BATCH, EVENTS_A_CHECKPOINT = 5000, 5


def time_recording() -> None:
    from wbcportal.audit import trail

    def record() -> None:
        trail.record("sam", "cell.relabelled", "Labelled a cell: Blast", smear=1, after={"cell 1": "blast"})

    with transaction.atomic():
        print(f"An event, within its change's transaction: {1000 * median(timed(record) for _ in range(500)):.2f} ms")


def lengthen(count: int) -> None:
    """As `trail.record` would, in bulk."""
    from wbcportal.audit import chain, checkpoints, seals, trail
    from wbcportal.audit.models import End, Event

    key, link = chain.key(), End.objects.get().link
    for start in range(Event.objects.count() + 1, count + 1, BATCH):
        events = []
        for pk in range(start, min(start + BATCH, count + 1)):
            event = Event(pk, timezone.now(), "sam", "image.stored", pk // 150, f"Uploaded field-{pk}.jpg")
            event.after, event.follows = trail.canonical({"sha256": f"{pk:064}"}), link
            event.seal = seals.seal(key, [getattr(event, name) for name in seals.SEALED])
            events.append(event)
            link = seals.link(pk, event.seal)
            if pk % EVENTS_A_CHECKPOINT == 0:
                checkpoints.save(link, key)
        Event.objects.bulk_create(events)
    End.objects.update(link=link)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        database = os.environ.get("BENCHMARK_DATABASE_URL", "")
        os.environ.update(WBC_DATA_DIR=folder, DATABASE_URL=database, DJANGO_SETTINGS_MODULE="wbcportal.settings")
        django.setup()
        from wbcportal.ops.installation import migrate

        migrate()
        time_recording()
        lengthen(int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
        seconds = timed(lambda: subprocess.run([sys.executable, "-m", "wbcportal", "verify"], check=True))
        used = resource.getrusage(resource.RUSAGE_CHILDREN)
        print(f"verify: {seconds:.1f} s, {used.ru_utime + used.ru_stime:.1f} s of CPU, {used.ru_maxrss >> 10} MB")
