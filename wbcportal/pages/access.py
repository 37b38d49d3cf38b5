"""How a page gets its user, and how an action's refusal reaches its form."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast

from django.core.exceptions import ValidationError
from django.forms import BaseForm
from django.http import HttpRequest

from wbcportal.accounts.models import User
from wbcportal.accounts.permissions import Act, require
from wbcportal.smears.changes import Conflict


def permitted(request: HttpRequest, act: Act) -> User:
    require(request.user, act)
    return cast(User, request.user)


@contextmanager
def faults_on(form: BaseForm) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        for field, faults in error.update_error_dict({}).items():
            form.add_error(field if field in form.fields else None, ValidationError(faults))
    except Conflict as conflict:
        form.add_error(None, str(conflict))


def typed_query(request: HttpRequest) -> str:
    """What was typed into a search box. It comes by POST, since URLs carry no patient identifiers."""
    return request.POST.get("q", "").replace("\0", "").strip()[:200]
