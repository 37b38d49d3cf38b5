"""The worklist, and the ways from it to a smear."""

from collections import defaultdict

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from wbcportal.accounts.permissions import Act, may
from wbcportal.jobs.sweeper import living_workers
from wbcportal.pages.access import permitted, typed_query
from wbcportal.smears import presence, search
from wbcportal.smears.models import Call, Smear
from wbcportal.smears.worklist import CLOSED, MOST_URGENT, counts, next_to_review, open_views

PAGE = 50


def worklist(request: HttpRequest) -> HttpResponse:
    if not may(request.user, Act.VIEW) and may(request.user, Act.COHORTS):
        return redirect("cohorts")
    user, query, live = permitted(request, Act.VIEW), typed_query(request), "HX-Request" in request.headers
    if query and not live and (scanned := search.scanned(query)):  # Enter, as a barcode scanner ends
        return redirect("smear", scanned)
    working = open_views(user)
    views, numbers = working | CLOSED, counts(working)
    view = name if (name := request.GET.get("view", "")) in views else "open"
    if query:
        page, ids = None, search.find_smears(query, PAGE + 1)
    else:
        listed = Smear.objects.filter(views[view][1]).order_by(*MOST_URGENT if view in working else ["-created_at"])
        page = Paginator(listed.values_list("pk", flat=True), PAGE).get_page(request.GET.get("page"))
        ids = list(page)  # ids first: the rows are wide, and only one page of them is needed
    smears, others = Smear.objects.select_related("patient").in_bulk(ids[:PAGE]), presence.others(user)
    calls = defaultdict(list)
    for call in Call.objects.open().filter(smear__in=list(smears)).order_by("pk"):
        calls[call.smear_id].append(call)
    context = {
        "rows": [(smears[pk], others.get(pk), calls[pk]) for pk in ids[:PAGE]],
        "page": page,
        "more": len(ids) > PAGE,
        "views": [(name, title, numbers.get(name)) for name, (title, _) in views.items()],
        "view": view,
        "query": query,
        "stalled": numbers["analysing"] and not living_workers().exists(),
    }
    return render(request, "worklist/list.html" if live else "worklist/page.html", context)


def next_smear(request: HttpRequest) -> HttpResponse:
    if smear := next_to_review(permitted(request, Act.VIEW)):
        return redirect("smear", smear.pk)
    messages.info(request, "No other smear is waiting for you to review.")
    return redirect("worklist")
