"""Checking the chain against its seals and its checkpoints. Writers need not stop meanwhile."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from django.db.models import QuerySet

from wbcportal.audit import chain, checkpoints, seals
from wbcportal.audit.models import End, Event


@dataclass
class Findings:
    faults: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    counts: dict[str, int] = field(default_factory=dict)


def rows(events: QuerySet[Event]) -> Iterator[Any]:
    return events.order_by("pk").values_list("pk", "seal", *seals.SEALED).iterator(5000)


def digest(events: QuerySet[Event]) -> str:
    """Of events whose key is lost: under the new key, it shows any later change to them."""
    total = hashlib.sha256()
    for row in rows(events):
        total.update(seals.text(row))
    return total.hexdigest()


def sealed_any(key: bytes) -> bool:
    return any(seals.seal(key, row[2:]) == row[1] for row in rows(Event.objects.all()))


def check_trail(found: Findings) -> None:
    try:
        key = chain.key()
    except seals.KeyFault as fault:
        found.faults.append(f"{fault} Until then the trail cannot be checked.")
        return
    start = _since_new_key(key, found)
    walk = _Walk(key, start)
    walk.checkpoints(found)
    walk.events(found)
    newest = walk.newest
    for ids, what in [
        (walk.unsealed, "changed or inserted"),
        (walk.copies, "inserted as a copy"),
        ({event for event in walk.lost if event <= newest}, "removed"),
    ]:
        found.faults += [f"{events} {what}." for events in _runs(ids)]
    if cut := [event for event in walk.lost if event > newest]:
        found.faults.append(f"The trail was cut off after event {newest}: it had reached event {max(cut)}.")


def _since_new_key(key: bytes, found: Findings) -> int:
    """The first event that this key is to have sealed."""
    for event in Event.objects.filter(action=chain.NEW_KEY).order_by("-pk"):
        if seals.seal(key, [getattr(event, name) for name in seals.SEALED]) == event.seal:
            day = f"{event.at:%Y-%m-%d}"
            found.notes.append(
                f"The key was replaced on {day} ({event.reason}). "
                f"A change made before that day to the events before {event.pk} cannot be seen."
            )
            if digest(Event.objects.filter(pk__lt=event.pk)) != json.loads(event.after)["sha256"]:
                found.faults.append(f"The events before {event.pk} have been changed since {day}.")
            return event.pk
    return 0


class _Walk:
    def __init__(self, key: bytes, start: int) -> None:
        self.key, self.start, self.newest = key, start, 0
        self.unsealed: set[int] = set()  # their seal is wrong
        self.copies: set[int] = set()
        self.lost: set[int] = set()

    def checkpoints(self, found: Findings) -> None:
        count = 0
        for names in checkpoints.folders():
            links = []
            for name in names:
                if checkpoints.newest_in(name) < self.start:
                    continue
                if (read := checkpoints.read(name, self.key)) is None:
                    found.faults.append(f"The checkpoint {name} was changed, or made with another key.")
                links += read or []
                count += bool(read)
            self.lost.update(self._absent(links))
        found.counts["checkpoints"] = count
        if not count and Event.objects.exists():
            found.faults.append("The checkpoints are missing from the file store, so a cut-off tail would go unseen.")

    def events(self, found: Findings) -> None:
        ends = set(End.objects.values_list("link", flat=True))
        loose: dict[int, str] = {}  # events that no later one has named yet
        roots: set[str] = set()
        count = 0
        for row in rows(Event.objects.filter(pk__gte=self.start) if self.start else Event.objects.all()):
            event, seal, follows = row[0], row[1], row[-1]
            count += 1
            ends.discard(seals.link(event, seal))
            if seals.seal(self.key, row[2:]) != seal:
                self.unsealed.add(event)
            else:
                self.newest = event
                if not follows:
                    if seal in roots:
                        self.copies.add(event)
                    roots.add(seal)
                for earlier, its_seal in seals.links(follows):
                    self._follow(event, earlier, its_seal, loose.pop(earlier, None))
            loose[event] = seal
        self.lost.update(int(event) for link in ends if (event := link.partition(":")[0]).isdecimal())
        self.lost -= self.unsealed
        found.counts["events"] = count

    def _follow(self, event: int, earlier: int, its_seal: str, stored: str | None) -> None:
        if stored != its_seal and earlier >= self.start:
            if self._absent([(earlier, its_seal)]):
                self.lost.add(earlier)
            else:
                self.copies.add(event)  # the portal names an event once

    def _absent(self, links: list[tuple[int, str]]) -> set[int]:
        if not links:
            return set()
        stored = set(Event.objects.filter(pk__in={event for event, _ in links}).values_list("pk", "seal"))
        return {event for event, _ in set(links) - stored if event >= self.start}


def _runs(ids: Iterable[int]) -> Iterator[str]:
    for _, run in groupby(enumerate(sorted(ids)), lambda pair: pair[1] - pair[0]):
        first, *more = (event for _, event in run)
        yield f"Events {first} to {more[-1]} were" if more else f"Event {first} was"
