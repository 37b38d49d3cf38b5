"""Adding an event to the chain, without ever waiting for another writer.

An event names the ends of the chain, and becomes its end. A lock on one end would be held until the commit, beside the
locks on smears, and could deadlock with them. So a writer skips an end that another holds, which leaves two, and the
next event names both. Every event is thus named by one later event, or is an end. On SQLite there is only ever one.
"""

from collections.abc import Sequence

from django.db import transaction

from wbcportal.audit import checkpoints, seals
from wbcportal.audit.models import End, Event

NEW_KEY = "audit.new_key"
SAMPLE = 200  # events; one good seal among them proves the key
STRANDS = 90

_proven: set[bytes] = set()


def append(event: Event, key: bytes, *, parts: Sequence[Event] = ()) -> None:
    """`parts` come before it. A link needs its event's id, so they are stored side by side, as strands that it ties."""
    with transaction.atomic(savepoint=False):
        ends = list(End.objects.select_for_update(skip_locked=True).values_list("pk", "link"))
        links = [link for _, link in ends]
        for batch in [*(parts[start : start + STRANDS] for start in range(0, len(parts), STRANDS)), [event]]:
            for place, each in enumerate(batch):
                each.follows = " ".join(links[place :: len(batch)])
                each.seal = seals.seal(key, [getattr(each, name) for name in seals.SEALED])
            links = [seals.link(each.pk, each.seal) for each in Event.objects.bulk_create(batch)]
        (link,) = links
        if not ends:
            End.objects.create(link=link)
            return
        End.objects.filter(pk=ends[0][0]).update(link=link)
        if ends[1:]:
            End.objects.filter(pk__in=[pk for pk, _ in ends[1:]]).delete()


def checkpoint() -> None:
    if ends := " ".join(sorted(End.objects.values_list("link", flat=True))):
        checkpoints.save(ends, key())


def key() -> bytes:
    """The key that sealed the latest events. Raises KeyFault rather than go on under another."""
    try:
        found = seals.read_key()
    except seals.KeyFault:
        if Event.objects.exists() or checkpoints.newest():
            raise
        found = seals.make_key()
    if found not in _proven:
        _prove(found)
    return found


def _prove(key: bytes) -> None:
    latest = Event.objects.order_by("-pk").values_list("action", "seal", *seals.SEALED)[:SAMPLE]
    for action, seal, *values in latest:
        if seals.seal(key, values) == seal:
            _proven.add(key)
            return
        if action == NEW_KEY:
            break
    if (name := checkpoints.newest()) and checkpoints.read(name, key):  # so it is the events that were changed
        _proven.add(key)
    elif latest:
        raise seals.KeyFault(f"{seals.where()} is not the key that sealed the latest audit events. {seals.REMEDY}")
