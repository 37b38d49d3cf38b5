"""Handing out a smear's images to the workers that analyse it, each in a lane of the one job.

Lane 0 leads: it calls in the others, waits for them, and alone says that the smear is finished.
"""

from uuid import UUID

from django.db.models import F, QuerySet

from wbcportal.jobs import queue
from wbcportal.jobs.models import Job, State
from wbcportal.jobs.sweeper import living_workers
from wbcportal.smears.changes import locked
from wbcportal.smears.examining import first_slice
from wbcportal.smears.models import Image

FATAL = 2  # workers lost on an image: one with others in hand, one with it alone


def at_work(job: Job) -> set[UUID | None]:
    """The claims of the other lanes that are running. Read it before the images that they may be about to save."""
    return set(_others(job).filter(state=State.RUNNING).values_list("claim", flat=True))


def take(job: Job, wanted: list[Image], others: set[UUID | None]) -> list[Image]:
    """A slice of the images that nobody else has in hand. One that a worker was lost on goes alone."""
    with locked(job.subject) as smear:
        queue.renew(job)
        others, claims = others | at_work(job), dict(smear.images.values_list("pk", "claim"))
        free = [image for image in wanted if image.claim not in others and image.claim == claims[image.pk]]
        if fatal := [image.pk for image in free if image.strikes >= FATAL]:
            Image.objects.filter(pk__in=fatal).update(failed=True, strikes=0)
            return []
        batch = first_slice([image for image in free if not image.strikes]) or free[:1]
        Image.objects.filter(pk__in=[image.pk for image in batch]).update(claim=job.claim, strikes=F("strikes") + 1)
        if batch and not job.lane:
            for lane in range(1, min(living_workers().count(), -(-len(free) // len(batch)))):
                queue.enqueue(job.kind, job.subject, lane=lane, priority=job.priority)
    return batch


def dismiss(job: Job) -> None:
    """Call this with the smear locked. No other lane can save anything afterwards."""
    _others(job).delete()


def _others(job: Job) -> QuerySet[Job]:
    return Job.objects.filter(kind=job.kind, subject=job.subject).exclude(lane=job.lane)
