"""The worklist. It reads only the smears' own columns."""

from django.core.paginator import Paginator
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from wbcportal.accounts.permissions import Act, may
from wbcportal.jobs.sweeper import living_workers
from wbcportal.pages.access import permitted, typed_query
from wbcportal.smears.models import OPEN, Smear, Status
from wbcportal.smears.search import find_smears

PAGE = 50
OPEN_VIEWS = {
    "open": ("All open", Q(status__in=OPEN)),
    "referred": ("Referred", Q(status__in=OPEN, referred=True)),
    "review": ("To review", Q(status=Status.READY)),
    "waiting": ("Waiting for images or analysis", Q(status__in=[Status.EMPTY, Status.ANALYSING])),
    "failed": ("Failed", Q(status=Status.FAILED)),
}
VIEWS = OPEN_VIEWS | {"signed": ("Signed", Q(status=Status.SIGNED)), "void": ("Void", Q(status=Status.VOID))}


def worklist(request: HttpRequest) -> HttpResponse:
    if not may(request.user, Act.VIEW) and may(request.user, Act.COHORTS):
        return redirect("cohorts")
    permitted(request, Act.VIEW)
    view, query = request.GET.get("view", ""), typed_query(request)
    view = view if view in VIEWS else "open"
    if query:
        smears = find_smears(query).order_by("-pk")
    else:
        order = ("-urgency", "created_at") if view in OPEN_VIEWS else ("-created_at",)
        smears = Smear.objects.filter(VIEWS[view][1]).order_by(*order)
    counts = Smear.objects.filter(status__in=OPEN).aggregate(
        **{f"n_{name}": Count("pk", filter=rule) for name, (_, rule) in OPEN_VIEWS.items()}
    )
    context = {
        "page": Paginator(smears.select_related("patient"), PAGE).get_page(None if query else request.GET.get("page")),
        "views": [(name, title, counts.get(f"n_{name}")) for name, (title, _) in VIEWS.items()],
        "view": view,
        "query": query,
        "stalled": not living_workers().exists() and Smear.objects.filter(status=Status.ANALYSING).exists(),
    }
    return render(request, "parts/worklist.html" if "HX-Request" in request.headers else "worklist.html", context)
