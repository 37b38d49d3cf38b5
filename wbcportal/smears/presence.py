"""Who has which smear open. It only informs: nobody is locked out."""

from collections import defaultdict
from datetime import timedelta

from django.utils import timezone

from wbcportal.accounts.models import User
from wbcportal.smears.models import Smear, Visit

RENEWED, GONE = timedelta(seconds=10), timedelta(seconds=30)
PHONE = "a phone"  # at the camera page; no user name has a space


def arrive(smear: Smear, name: str) -> list[str]:
    """Note that a page is still open, and name the others who have one."""
    now = timezone.now()
    visits = dict(Visit.objects.filter(smear=smear, at__gt=now - GONE).values_list("user", "at"))
    if visits.pop(name, now - GONE) < now - RENEWED:
        visit = Visit(smear=smear, user=name, at=now)
        Visit.objects.bulk_create([visit], update_conflicts=True, unique_fields=["smear", "user"], update_fields=["at"])
    return sorted(visits)


def leave(smear: Smear, name: str) -> None:
    Visit.objects.filter(smear=smear, user=name).delete()


def lost_a_phone(smear: Smear) -> bool:
    """Whether one fell silent without saying that it had sent all its photos."""
    return smear.takes_images and Visit.objects.filter(smear=smear, user=PHONE, at__lte=timezone.now() - GONE).exists()


def others(user: User) -> dict[int, list[str]]:
    """Everyone else's names, by the smear that they have open."""
    names = defaultdict(list)
    for visit in Visit.objects.filter(at__gt=timezone.now() - GONE).exclude(user=user.username):
        names[visit.smear_id].append(visit.user)
    return {smear: sorted(users) for smear, users in names.items()}
