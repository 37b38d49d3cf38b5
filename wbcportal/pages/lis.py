"""The admin's view of the LIS and its outbox. It names smears by number, and no patient."""

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.defaultfilters import pluralize
from django.views.decorators.http import require_POST

from wbcportal.accounts.permissions import Act
from wbcportal.pages.access import faults_on, permitted
from wbcportal.reports import outbox
from wbcportal.reports.models import PENDING, Delivery, Receiver
from wbcportal.smears.changes import Conflict


class ReceiverForm(forms.ModelForm):
    send_backlog = forms.BooleanField(required=False)

    class Meta:
        model = Receiver
        fields = Receiver.SETTINGS


class GivingUpForm(forms.Form):
    reason = forms.CharField(max_length=500, help_text="Say how the result will reach the ward instead.")


def lis(request: HttpRequest) -> HttpResponse:
    user = permitted(request, Act.SETTINGS)
    form = ReceiverForm(request.POST or None, instance=Receiver.current())
    if backlog := outbox.backlog().count():
        form.fields["send_backlog"].label = f"Also send the {backlog} report{pluralize(backlog)} signed before"
    else:
        del form.fields["send_backlog"]
    if form.is_valid():
        with faults_on(form):
            values = form.cleaned_data
            outbox.change_receiver(values, send_backlog=values.pop("send_backlog", False), by=user)
            messages.success(request, "The receiver is saved.")
            return redirect("lis")
    everything, pending = "all" in request.GET, outbox.deliveries().filter(state__in=PENDING).reverse()
    context = {
        "form": form,
        "receiver": Receiver.current(),
        "standstill": outbox.standstill(),
        "everything": everything,
        "waiting": pending.count(),
        "page": Paginator(outbox.deliveries() if everything else pending, 50).get_page(request.GET.get("page")),
    }
    return render(request, "settings/lis.html", context)


@require_POST
def send_now(request: HttpRequest, delivery_id: int) -> HttpResponse:
    user = permitted(request, Act.SETTINGS)
    try:
        outbox.send_now(get_object_or_404(Delivery, pk=delivery_id).pk, by=user)
        messages.success(request, "It is sent as soon as those before it are.")
    except Conflict as refusal:
        messages.warning(request, str(refusal))
    return redirect("lis")


def give_up(request: HttpRequest, delivery_id: int) -> HttpResponse:
    user, delivery = permitted(request, Act.SETTINGS), get_object_or_404(Delivery, pk=delivery_id)
    form = GivingUpForm(request.POST or None)
    if form.is_valid():
        try:
            outbox.give_up(delivery.pk, form.cleaned_data["reason"], by=user)
            messages.success(request, "It is given up. To send it after all, choose “Show all reports”.")
            return redirect("lis")
        except Conflict as refusal:
            form.add_error(None, str(refusal))
    return render(request, "settings/give_up.html", {"form": form, "delivery": delivery})
