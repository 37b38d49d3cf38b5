"""A long audit trail with true seals, for `wbcportal shell`."""

from django.utils import timezone

from wbcportal.audit import chain, checkpoints, seals
from wbcportal.audit.models import End, Event

BATCH, EVENTS_A_CHECKPOINT = 5000, 50


def lengthen(count: int) -> None:
    """As `trail.record` would, in bulk."""
    key, link = chain.key(), End.objects.get().link
    for start in range(Event.objects.count() + 1, count + 1, BATCH):
        events = []
        for pk in range(start, min(start + BATCH, count + 1)):
            event = Event(pk, timezone.now(), "sam", "smear.viewed", 1 + pk % 6, "Viewed the smear")
            event.follows = link
            event.seal = seals.seal(key, [getattr(event, name) for name in seals.SEALED])
            events.append(event)
            link = seals.link(pk, event.seal)
            if pk % EVENTS_A_CHECKPOINT == 0:
                checkpoints.save(link, key)
        Event.objects.bulk_create(events)
    End.objects.update(link=link)
