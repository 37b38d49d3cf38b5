"""Users and tokens."""

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema, extend_schema_serializer
from rest_framework import serializers as s
from rest_framework.request import Request
from rest_framework.response import Response

from wbcportal.accounts import actions, tokens, two_step, users
from wbcportal.accounts.models import Role, User
from wbcportal.accounts.permissions import Act
from wbcportal.accounts.sign_ins import confirm_password
from wbcportal.api.access import Endpoint
from wbcportal.api.inputs import Strict
from wbcportal.api.paging import Listing


class Invitation(Strict):
    username = s.CharField(max_length=150)
    full_name = s.CharField(max_length=150, required=False, allow_blank=True)
    roles = s.ListField(child=s.ChoiceField(Role.choices), min_length=1)


class UserChange(Strict):
    full_name = s.CharField(max_length=150, required=False, allow_blank=True)
    roles = s.ListField(child=s.ChoiceField(Role.choices), min_length=1, required=False)
    is_active = s.BooleanField(required=False, help_text="False ends the user's sessions and tokens at once.")


@extend_schema_serializer(component_name="User")
class UserOut(s.ModelSerializer):
    roles = s.ListField(child=s.ChoiceField(Role.choices))
    has_password = s.BooleanField(source="has_usable_password")
    two_step = s.SerializerMethodField()

    class Meta:
        model = User
        fields = ["id", "username", "full_name", "roles", "is_active", "last_login", "has_password", "two_step"]

    def get_two_step(self, user: User) -> bool:
        return two_step.is_on(user)


class Invited(s.Serializer):
    user = UserOut()
    link = s.CharField(help_text="Where they choose a password. It works once, within three days.")


class NewToken(Strict):
    password = s.CharField(trim_whitespace=False)
    purpose = s.CharField(max_length=100, required=False, allow_blank=True)
    days = s.IntegerField(min_value=1, max_value=tokens.MOST_DAYS, required=False)


@extend_schema_serializer(component_name="Token")
class TokenOut(s.Serializer):
    key = s.CharField(source="token_key", help_text="The token's first 15 characters.")
    purpose = s.CharField(source="text", allow_null=True, allow_blank=True)
    created = s.DateTimeField()
    expiry = s.DateTimeField()


class IssuedToken(s.Serializer):
    token = s.CharField(help_text="It is shown only this once.")


def _with_link(request: Request, user: User) -> dict:
    return Invited({"user": user, "link": actions.password_link(user, request.build_absolute_uri("/"))}).data


class UserFilter(s.Serializer):
    is_active = s.BooleanField(required=False)


class Users(Listing):
    """The users, by user name."""

    act = Act.USERS
    answers_with_secret = True
    serializer_class = UserOut
    queryset = User.objects.order_by("username")
    filters = UserFilter

    @extend_schema(request=Invitation, responses={201: Invited})
    def post(self, request: Request) -> Response:
        """Invite a user."""
        user = users.invite(**self.parsed(Invitation), by=self.user)
        return Response(_with_link(request, user), status=201)


class OneUser(Endpoint):
    act = Act.USERS

    @extend_schema(responses=UserOut)
    def get(self, request: Request, user_id: int) -> Response:
        """A user."""
        return Response(UserOut(get_object_or_404(User, pk=user_id)).data)

    @extend_schema(request=UserChange, responses=UserOut)
    def patch(self, request: Request, user_id: int) -> Response:
        """403 for a change of one's own roles, or for disabling oneself."""
        user = users.change(get_object_or_404(User, pk=user_id), self.parsed(UserChange), by=self.user)
        return Response(UserOut(user).data)


class PasswordReset(Endpoint):
    act = Act.USERS
    answers_with_secret = True

    @extend_schema(request=None, responses=Invited)
    def post(self, request: Request, user_id: int) -> Response:
        """Their password stops working, and they choose another at the link."""
        user = get_object_or_404(User, pk=user_id)
        users.reset_password(user, by=self.user)
        return Response(_with_link(request, user))


class TwoStepReset(Endpoint):
    act = Act.USERS

    @extend_schema(request=None, responses={204: None})
    def post(self, request: Request, user_id: int) -> Response:
        """Turn off two-step sign-in for someone who has lost their device."""
        users.reset_two_step(get_object_or_404(User, pk=user_id), by=self.user)
        return Response(status=204)


class Unlocking(Endpoint):
    act = Act.USERS

    @extend_schema(request=None, responses={204: None})
    def post(self, request: Request, user_id: int) -> Response:
        """Lift a lock-out."""
        users.unlock(get_object_or_404(User, pk=user_id), by=self.user)
        return Response(status=204)


class UsersTokens(Endpoint):
    act = Act.USERS

    @extend_schema(responses=TokenOut(many=True))
    def get(self, request: Request, user_id: int) -> Response:
        """A user's tokens that have not expired."""
        return Response(TokenOut(tokens.live().filter(user=get_object_or_404(User, pk=user_id)), many=True).data)


class Tokens(Endpoint):
    act = Act.ACCOUNT
    answers_with_secret = True

    @extend_schema(responses=TokenOut(many=True))
    def get(self, request: Request) -> Response:
        """Your tokens that have not expired."""
        return Response(TokenOut(tokens.live().filter(user=self.user), many=True).data)

    @extend_schema(request=NewToken, responses={201: IssuedToken})
    def post(self, request: Request) -> Response:
        """Issue yourself a token. It needs your password, so that a token cannot renew itself."""
        values = self.parsed(NewToken)
        confirm_password(request._request, self.user, values.pop("password"))
        return Response({"token": tokens.issue_token(self.user, **values, by=self.user)}, status=201)


class OneToken(Endpoint):
    act = Act.ACCOUNT

    @extend_schema(responses={204: None})
    def delete(self, request: Request, key: str) -> Response:
        """Revoke a token: your own, or, for an admin, anyone's."""
        tokens.revoke(get_object_or_404(tokens.live(), token_key=key), by=self.user)
        return Response(status=204)
