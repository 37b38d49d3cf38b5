"""Sends one image to two patients at the same moment."""

import time
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from threading import Barrier

import django

from tests.support.drawings import drawn

if __name__ == "__main__":
    django.setup()
    from django.utils import timezone

    from wbcportal.accounts.models import User
    from wbcportal.smears import arrivals, registration, uploads

    [(name, data)] = drawn(seed=91, monocyte=1)
    user, together = User.objects.get(username="pat"), Barrier(2, timeout=120)
    patients = [registration.register_patient(mrn=f"RIVAL-{n}", family_name="Rival", by=user) for n in range(2)]
    smears = [registration.register_smear(p, accession=p.mrn, collected_at=timezone.now(), by=user) for p in patients]

    def arrive(*arguments, **options):
        arrival = arrivals.arrive(*arguments, **options)
        together.wait()
        return arrival

    def store(*arguments, **options):
        receipt = arrivals.store(*arguments, **options)
        time.sleep(0.2)  # between the check and the commit
        return receipt

    uploads.arrive, uploads.store = arrive, store
    with ThreadPoolExecutor(2) as pool:
        receipts = pool.map(lambda smear: uploads.receive(smear, name, BytesIO(data), by=user), smears)
    assert sorted((each.outcome, bool(each.filed_under)) for each in receipts) == [("refused", True), ("stored", False)]
