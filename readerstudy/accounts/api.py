"""People and their roles, for programs. Nothing here touches a password, a code or a token."""

from typing import Any

from django.db.models import Prefetch, QuerySet
from django.shortcuts import get_object_or_404
from django.urls import reverse
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from readerstudy.accounts import actions, forms, grants, invitations
from readerstudy.accounts.identity import locked_out_names
from readerstudy.accounts.models import Grant, Role, Scope, Token, User
from readerstudy.accounts.permissions import Permission, require
from readerstudy.api.shapes import Sent, of_form
from readerstudy.api.views import Detail, Endpoint, InScope, Listing, Reason, done
from readerstudy.pages import ReasonForm


class ScopeSerializer(serializers.ModelSerializer[Scope]):
    class Meta:
        model = Scope
        fields = ("kind", "slug", "name")


class NamedSerializer(serializers.ModelSerializer[User]):
    class Meta:
        model = User
        fields: tuple[str, ...] = ("id", "username", "name")


class GrantSerializer(serializers.ModelSerializer[Grant]):
    person = NamedSerializer(source="user")
    scope = ScopeSerializer()

    class Meta:
        model = Grant
        fields = ("id", "person", "role", "scope")


class PersonSerializer(NamedSerializer):
    has_password = serializers.BooleanField(source="has_usable_password")
    locked_out = serializers.SerializerMethodField()
    roles = GrantSerializer(source="held", many=True)

    class Meta(NamedSerializer.Meta):
        fields = (
            *NamedSerializer.Meta.fields,
            *("email", "is_active", "has_password", "locked_out", "roles"),
        )

    def get_locked_out(self, user: User) -> bool:
        return user.username in self.context["locked_out"]


class TokenSerializer(serializers.ModelSerializer[Token]):
    scope = ScopeSerializer(allow_null=True)

    class Meta:
        model = Token
        fields = ("id", "name", "writes", "scope", "expires_at")


class CallerSerializer(NamedSerializer):
    token = TokenSerializer(allow_null=True)

    class Meta(NamedSerializer.Meta):
        fields = (*NamedSerializer.Meta.fields, "token")


class InvitationSerializer(serializers.Serializer[Any]):
    person = NamedSerializer()
    link = serializers.CharField(help_text="For them alone. It is not shown again.")


class Username(serializers.CharField):
    """An active account, by its user name."""

    def run_validation(self, data: Any = serializers.empty) -> Any:
        name = User.normalize_username(super().run_validation(data))
        if user := User.objects.filter(is_active=True, username=name).first():
            return user
        raise serializers.ValidationError("No active account has this user name.")


class NewGrant(Sent):
    username = Username(max_length=64)
    role = serializers.ChoiceField([role for role in Role.values if role != Role.READER])


Invite = of_form(forms.InviteForm, "Invite")
Activity = of_form(ReasonForm, "Activity", active=serializers.BooleanField())


def invitation(request: Request, person: User, secret: str) -> Response:
    link = request.build_absolute_uri(reverse("accounts:accept", args=[secret]))
    return Response(InvitationSerializer({"person": person, "link": link}).data, 201)


class Me(Endpoint):
    serializer_class = CallerSerializer

    def get(self, request: Request) -> Response:
        """Who is calling, and with which token."""
        return self.answer(self.user)


class _People(InScope):
    to_see = Permission.MANAGE_ACCOUNTS
    serializer_class = PersonSerializer

    def get_queryset(self) -> QuerySet[User]:
        held = Grant.objects.current().select_related("scope").order_by("pk")
        return User.objects.order_by("pk").prefetch_related(Prefetch("grants", held, "held"))

    def get_serializer_context(self) -> dict[str, Any]:
        # The schema is made without a request, and needs no database.
        return {"locked_out": locked_out_names()} if self.request else {}


class People(_People, Listing):
    """Every account, with its roles."""

    @extend_schema(request=Invite, responses={201: InvitationSerializer})
    def post(self, request: Request) -> Response:
        """Invite a person. They choose their own password at the link."""
        return invitation(request, *invitations.invite(**self.sent(Invite), by=self.user))


class Person(_People, Detail):
    """One account."""


class NewLink(_People):
    @extend_schema(request=None, responses={201: InvitationSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Replace an unused invitation."""
        user = self.get_object()
        return invitation(request, user, invitations.renew_invitation(user=user, by=self.user))


class LiftLockout(_People):
    @extend_schema(request=None, responses={204: None})
    def post(self, request: Request, pk: int) -> Response:
        """Let a locked-out person try their password again."""
        actions.lift_lockout(user=self.get_object(), by=self.user)
        return done()


class SetActive(_People):
    @extend_schema(request=Activity, responses={204: None})
    def post(self, request: Request, pk: int) -> Response:
        """Deactivate or reactivate an account."""
        actions.set_active(user=self.get_object(), **self.sent(Activity), by=self.user)
        return done()


def _team_grants() -> QuerySet[Grant]:
    return Grant.objects.current().exclude(role=Role.READER).select_related("user", "scope")


class Team(InScope, Listing):
    """Who holds which role here, readers apart."""

    to_change = Permission.MANAGE_TEAM
    serializer_class = GrantSerializer

    def get_queryset(self) -> QuerySet[Grant]:
        return _team_grants().filter(scope=self.scope).order_by("pk")

    @extend_schema(request=NewGrant, responses={201: GrantSerializer})
    def post(self, request: Request, **_: Any) -> Response:
        """Give a role."""
        sent = self.sent(NewGrant)
        given = grants.grant_role(
            user=sent["username"], role=sent["role"], scope=self.scope, by=self.user
        )
        return self.answer(given, 201)


class RevokeRole(Endpoint):
    @extend_schema(request=Reason, responses={204: None})
    def post(self, request: Request, pk: int) -> Response:
        """Take a role away."""
        grant = get_object_or_404(_team_grants(), pk=pk)
        require(self.user, Permission.MANAGE_TEAM, grant.scope)
        grants.revoke_role(grant=grant, **self.sent(Reason), by=self.user)
        return done()
