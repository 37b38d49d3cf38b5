"""Writes to the trail from six threads, before and after taking a smear's lock, while `verify` runs."""

import random
from concurrent.futures import ThreadPoolExecutor

import django
from django.db import transaction

THREADS, ROUNDS = 6, 30


def write(seed):
    from wbcportal.audit import trail
    from wbcportal.smears.changes import locked

    chance = random.Random(seed)
    for number in range(ROUNDS):
        with transaction.atomic():
            if chance.random() < 0.5:
                trail.record("sam", "test.early", "Before the lock")
            with locked(chance.choice([1, 2])) as smear:
                trail.record("sam", "test.locked", "Under the lock", smear=smear.pk)
            transaction.set_rollback(number % 10 == 0)


if __name__ == "__main__":
    django.setup()
    from wbcportal.audit import trail
    from wbcportal.audit.models import End, Event
    from wbcportal.audit.moments import one_moment
    from wbcportal.audit.seals import links
    from wbcportal.inspection.verifying import verify

    with ThreadPoolExecutor(THREADS) as pool:
        writers = [pool.submit(write, seed) for seed in range(THREADS)]
        while not all(writer.done() for writer in writers):
            assert (faults := verify().faults) == [], faults
        for writer in writers:
            writer.result()
        with one_moment():  # it neither sees a writer nor holds one up
            before = Event.objects.count()
            pool.submit(transaction.atomic(trail.record), "sam", "test.beside", "Beside a reader").result()
            assert Event.objects.count() == before
        assert Event.objects.count() == before + 1
    trail.record("sam", "test.last", "Alone again")
    assert Event.objects.filter(action="test.locked").count() == THREADS * ROUNDS * 0.9
    # One end leads back to every event, so none could be removed unseen.
    named = [event for follows in Event.objects.values_list("follows", flat=True) for event, _ in links(follows)]
    [(end, _)] = links(End.objects.get().link)
    assert sorted([*named, end]) == sorted(Event.objects.values_list("pk", flat=True))
