"""How an API view gets its user, its smear and its input."""

from typing import Any, cast

from django.shortcuts import get_object_or_404
from rest_framework.exceptions import AuthenticationFailed, ValidationError
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import Serializer
from rest_framework.views import APIView

from wbcportal.accounts.models import User
from wbcportal.accounts.permissions import Act
from wbcportal.api import retries
from wbcportal.api.models import KeyedCall
from wbcportal.audit import trail
from wbcportal.smears.models import Smear


class Endpoint(APIView):
    # `act` lets a person in at all. The action that a view calls checks their role again, for its own part.
    act = Act.VIEW
    answers_with_secret = False  # such an answer is not stored for a retry
    read_elsewhere: tuple[str, ...] = ("format",)  # query parameters that are no filters
    keyed_call: KeyedCall | None = None

    @property
    def user(self) -> User:
        return cast(User, self.request.user)

    def perform_authentication(self, request: Request) -> None:
        if not request.headers.get("Authorization", "").isascii():  # knox would crash on it
            raise AuthenticationFailed("Invalid token.")
        super().perform_authentication(request)
        # A page names its user, so that its unsent edits never go out under whoever signs in next.
        if (page_user := request.headers.get("X-User")) and page_user != str(request.user.pk):
            raise AuthenticationFailed("This page belongs to someone who is no longer signed in.")

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        if request.method in self.allowed_methods:
            self.keyed_call = retries.begin(request, self.user)

    def finalize_response(self, request: Request, response: Response, *args: Any, **kwargs: Any) -> Response:
        if self.keyed_call:
            retries.end(self.keyed_call, response, secret=self.answers_with_secret)
        return super().finalize_response(request, response, *args, **kwargs)

    def smear(self) -> Smear:
        return get_object_or_404(Smear.objects.select_related("patient"), pk=self.kwargs["smear_id"])

    def viewed_smear(self) -> Smear:
        """For a call that shows its result, which the audit trail notes."""
        smear = self.smear()
        trail.record_view(self.user, smear.pk)
        return smear

    def parsed(self, shape: type[Serializer], data: Any = None) -> dict[str, Any]:
        serializer = shape(data=self.request.data if data is None else data)
        serializer.is_valid(raise_exception=True)
        return serializer.validated_data

    def asked(self, shape: type[Serializer]) -> dict[str, Any]:
        """The query's parameters. An empty one counts as left out.

        One that is unknown or repeated is refused: a script would take the rows that it was to keep out for its own.
        """
        known, query = shape().fields, self.request.query_params
        for name, values in query.lists():
            if name not in known and name not in self.read_elsewhere:
                raise ValidationError({name: [f"There is no such filter. Choose from {', '.join(known)}."]})
            if len(values) > 1:
                raise ValidationError({name: ["Give one value."]})
        return self.parsed(shape, {name: text for name, text in query.items() if text and name in known})


class FileEndpoint(Endpoint):
    """Answers with a file, whatever the client says it accepts. Errors are JSON."""

    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        return super().perform_content_negotiation(request, force=True)
