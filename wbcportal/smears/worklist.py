"""The worklist's views, and which smear comes next. They read the smears' own columns, never cells."""

from django.db.models import Count, F, Q, QuerySet

from wbcportal.accounts.models import User
from wbcportal.accounts.permissions import Act, may
from wbcportal.smears import presence
from wbcportal.smears.models import OPEN, Call, FirstSignature, Smear, Status

MOST_URGENT = ("-urgency", "created_at")
CLOSED = {
    "signed": ("Signed", Q(status=Status.SIGNED)),
    "void": ("Withdrawn", Q(status__in=[Status.VOID, Status.RETRACTED])),
}


def to_review(user: User) -> Q:
    """What this person can sign."""
    if may(user, Act.DECIDE):
        return Q(status__in=[Status.READY, Status.AMENDING])
    return Q(status=Status.READY, referred=False)


def open_views(user: User) -> dict[str, tuple[str, Q]]:
    """By name: the title and the rule. A person's own work comes first."""
    bench = {
        "upload": ("To upload", Q(status=Status.EMPTY)),
        "analysing": ("Analysing", Q(status=Status.ANALYSING)),
        "failed": ("Failed", Q(status=Status.FAILED)),
    }
    review = {"review": ("To review", to_review(user))}
    referred = {"referred": ("Referred", Q(status__in=OPEN, referred=True)), "calls": ("Open calls", Call.waiting())}
    views = referred | review | bench if may(user, Act.DECIDE) else bench | review | referred
    return {"open": ("All open", Q(status__in=OPEN))} | views


def counts(views: dict[str, tuple[str, Q]]) -> dict[str, int]:
    rules = {f"n_{name}": Count("pk", filter=rule) for name, (_, rule) in views.items()}
    found = Smear.objects.filter(Q(status__in=OPEN) | Call.waiting()).aggregate(**rules)
    return {name: found[f"n_{name}"] for name in views}


def next_to_review(user: User) -> Smear | None:
    """The most urgent smear that this person can sign, has not signed first, and nobody else has open."""
    waiting: QuerySet[Smear] = Smear.objects.filter(to_review(user)).exclude(pk__in=presence.others(user))
    own = FirstSignature.objects.filter(signature__user=user.username, revision=F("smear__revision"))
    return waiting.exclude(pk__in=own.values("smear")).order_by(*MOST_URGENT).first()
