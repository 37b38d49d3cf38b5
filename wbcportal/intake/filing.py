"""The job that files what is in the file store already: the members of a ZIP, and held files that were released."""

import time
from contextlib import ExitStack

from analysis import archives
from analysis.imaging.limits import Refused
from wbcportal.intake.delivering import deliver
from wbcportal.intake.models import Batch, Fate
from wbcportal.jobs import queue
from wbcportal.jobs.models import Job

SLICE = 3.0  # seconds


def run(job: Job) -> float | None:
    batch = Batch.objects.select_related("by").get(pk=job.subject)
    with ExitStack() as files:
        members = list(archives.members(files.enter_context(batch.archive.open()))) if batch.archive else []
        until = time.monotonic() + SLICE
        while arrival := batch.arrivals.filter(fate=Fate.QUEUED).order_by("pk").first():
            queue.renew(job)
            try:
                with arrival.open() if arrival.member is None else members[arrival.member][1]() as file:
                    deliver(arrival, file, by=batch.by)
            except Refused as refusal:  # so its smear stays short of a file, until a person goes on without it
                arrival.fate, arrival.reason = Fate.REFUSED, f"{arrival.name}: {refusal}"
                arrival.save()
            if time.monotonic() > until:
                return 0
    return None
