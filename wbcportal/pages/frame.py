"""What every page has around it."""

from typing import Any

from django.conf import settings
from django.forms.renderers import TemplatesSetting
from django.http import HttpRequest
from django.utils.functional import SimpleLazyObject

from wbcportal.accounts.pairing import CAMERA_ONLY
from wbcportal.accounts.permissions import Act, may
from wbcportal.backup import history
from wbcportal.intake import held
from wbcportal.intake.models import Watch
from wbcportal.lab import site_models
from wbcportal.lab.models import Site
from wbcportal.pages.calls import alerts
from wbcportal.reports import outbox


class FormRenderer(TemplatesSetting):
    form_template_name = "parts/form.html"
    field_template_name = "parts/field.html"


def context(request: HttpRequest) -> dict[str, Any]:
    # A phone that is confined to its camera page gets no alerts about other patients.
    user = None if CAMERA_ONLY in getattr(request, "session", ()) else getattr(request, "user", None)
    return {
        "demo": settings.DEMO,
        "laboratory": SimpleLazyObject(Site.current),
        "lis_failing": outbox.failing,
        "site_model_attention": site_models.attention,
        "held_files": held.waiting().count,
        "silent_watch": Watch.silent().first,
        "backup_overdue": history.overdue,
        "alerts": SimpleLazyObject(alerts),
        "may": {act.name.lower(): may(user, act) for act in Act},
    }
