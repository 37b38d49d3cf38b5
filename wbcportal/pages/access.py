"""How a page gets its user, and how an action's refusal reaches its form."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast

from django.core.exceptions import ValidationError
from django.forms import BaseForm
from django.http import HttpRequest

from wbcportal.accounts.models import User
from wbcportal.accounts.permissions import Act, require


def permitted(request: HttpRequest, act: Act) -> User:
    require(request.user, act)
    return cast(User, request.user)


@contextmanager
def faults_on(form: BaseForm) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        form.add_error(None, error)


def typed_query(request: HttpRequest) -> str:
    """What was typed into a search box. It comes by POST, since URLs carry no patient identifiers."""
    return request.POST.get("q", "").replace("\0", "").strip()[:200]
