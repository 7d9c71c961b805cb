"""A study's readers and sites. In an address, a reader is the id of their account."""

from typing import Any

from django.db.models import Count, QuerySet
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from readerstudy.accounts.api import InvitationSerializer, NamedSerializer, Username, invitation
from readerstudy.accounts.forms import InviteForm
from readerstudy.accounts.grants import possible_readers
from readerstudy.accounts.models import User
from readerstudy.accounts.permissions import Permission
from readerstudy.api.shapes import Sent, of_form, texts
from readerstudy.api.views import Listing, Reason, done
from readerstudy.errors import RefusedError
from readerstudy.pages import ReasonForm
from studies.actions import readers as actions
from studies.actions.design import add_site
from studies.actions.profiles import MAX_YEARS, record_profile
from studies.api.access import InStudy
from studies.models import Profile, Signature, Site, Sitting
from studies.progress import reader_grants
from studies.reader_forms import SiteForm
from studies.standing import standings


def _optional_reason(when: str) -> serializers.CharField:
    return serializers.CharField(max_length=500, default="", help_text=f"Needed {when}.")


NewSite = of_form(SiteForm, "NewSite")
Replacement = of_form(ReasonForm, "Replacement", successor=Username(max_length=64))
InviteReader = of_form(
    InviteForm,
    "InviteReader",
    roles=None,
    replaces=serializers.IntegerField(required=False, help_text="The reader whom they succeed."),
    reason=_optional_reason("for a replacement"),
)


class NewReader(Sent):
    username = Username(max_length=64)


class ProfileSerializer(serializers.ModelSerializer[Profile]):
    site = serializers.CharField(source="site.name")

    class Meta:
        model = Profile
        fields = ("site", *Profile.QUALIFICATIONS, "years")


class Qualifications(Sent):
    site = serializers.CharField(max_length=100, help_text="Its name.")
    board_certified = serializers.BooleanField()
    mqsa = serializers.BooleanField()
    fellowship = serializers.BooleanField()
    years = serializers.IntegerField(min_value=0, max_value=MAX_YEARS)
    reason = _optional_reason("for a correction")


class StandingSerializer(serializers.Serializer[Any]):
    person = NamedSerializer(source="reader")
    code = serializers.CharField(source="enrolment.code", allow_null=True)
    withdrawn = serializers.BooleanField()
    profile = ProfileSerializer(allow_null=True)
    lacks = texts()
    agreed = serializers.IntegerField(allow_null=True, help_text="A version of the protocol.")
    training_left = serializers.IntegerField()
    obstacle = serializers.CharField(help_text="What keeps them from reading.")


class SiteSerializer(serializers.ModelSerializer[Site]):
    class Meta:
        model = Site
        fields = ("name",)


class SittingSerializer(serializers.ModelSerializer[Sitting]):
    answers = serializers.IntegerField()

    class Meta:
        model = Sitting
        fields = ("number", "started_at", "answers", "display", "meets_minimum")


class SignatureSerializer(serializers.ModelSerializer[Signature]):
    signer = NamedSerializer()

    class Meta:
        model = Signature
        fields = ("kind", "signer", "signed_at", "meaning")


class Readers(InStudy, Listing):
    """The readers in the order in which they came, withdrawn ones too."""

    serializer_class = StandingSerializer

    def get_queryset(self) -> Any:
        return standings(self.study)

    @extend_schema(request=NewReader, responses={201: NamedSerializer})
    def post(self, request: Request, slug: str) -> Response:
        """Add a person who has an account."""
        reader = self.sent(NewReader)["username"]
        actions.add_reader(study=self.study, reader=reader, by=self.user)
        return Response(NamedSerializer(reader).data, 201)


class Candidates(InStudy, Listing):
    """Those who could be added as readers."""

    to_see = Permission.MANAGE_STUDY
    serializer_class = NamedSerializer

    def get_queryset(self) -> QuerySet[User]:
        return possible_readers(self.study.scope).order_by("pk")


class _OfReader(InStudy):
    def current(self, pk: int) -> User:
        return get_object_or_404(reader_grants(self.study), user=pk).user

    def enrolled(self, pk: int) -> User:
        return get_object_or_404(self.study.enrolments, reader=pk).reader


class Invite(_OfReader):
    @extend_schema(request=InviteReader, responses={201: InvitationSerializer})
    def post(self, request: Request, slug: str) -> Response:
        """Make an account whose only role is to read here."""
        sent = self.sent(InviteReader)
        if "replaces" in sent:
            sent["replaces"] = self.enrolled(sent["replaces"])
        return invitation(request, *actions.invite_reader(study=self.study, **sent, by=self.user))


class NewLink(_OfReader):
    @extend_schema(request=None, responses={201: InvitationSerializer})
    def post(self, request: Request, slug: str, pk: int) -> Response:
        """Replace an unused invitation that you made."""
        reader = self.current(pk)
        secret = actions.renew_reader_invitation(study=self.study, reader=reader, by=self.user)
        return invitation(request, reader, secret)


class Qualify(_OfReader):
    serializer_class = ProfileSerializer

    @extend_schema(request=Qualifications)
    def post(self, request: Request, slug: str, pk: int) -> Response:
        """Record or correct a reader's site and qualifications."""
        study, reader, sent = self.study, self.current(pk), self.sent(Qualifications)
        site = study.sites.filter(name=sent.pop("site")).first()
        if site is None:
            raise RefusedError("The study has no site of that name. Add it under sites/.")
        return self.answer(
            record_profile(study=study, reader=reader, site=site, **sent, by=self.user)
        )


class Withdraw(_OfReader):
    @extend_schema(request=Reason, responses={204: None})
    def post(self, request: Request, slug: str, pk: int) -> Response:
        """End a reader's access. Their reads are kept, but leave the analysis."""
        reader = self.current(pk)
        actions.withdraw_reader(study=self.study, reader=reader, **self.sent(Reason), by=self.user)
        return done()


class Replace(_OfReader):
    @extend_schema(request=Replacement, responses={204: None})
    def post(self, request: Request, slug: str, pk: int) -> Response:
        """Give another person this reader's cases and arms."""
        reader, sent = self.enrolled(pk), self.sent(Replacement)
        actions.replace_reader(study=self.study, reader=reader, **sent, by=self.user)
        return done()


class Sittings(InStudy, Listing):
    """A reader's sittings, newest first."""

    serializer_class = SittingSerializer

    def get_queryset(self) -> QuerySet[Sitting]:
        enrolment = get_object_or_404(self.study.enrolments, reader=self.kwargs["pk"])
        return enrolment.sittings.annotate(answers=Count("revisions")).order_by("-pk")


class Signatures(InStudy, Listing):
    """What people have signed, newest first."""

    serializer_class = SignatureSerializer

    def get_queryset(self) -> QuerySet[Signature]:
        return self.study.signatures.defer("covers").select_related("signer").order_by("-pk")


class Sites(InStudy, Listing):
    """The places where readers work."""

    serializer_class = SiteSerializer

    def get_queryset(self) -> QuerySet[Site]:
        return self.study.sites.order_by("pk")

    @extend_schema(request=NewSite, responses={201: SiteSerializer})
    def post(self, request: Request, slug: str) -> Response:
        """Add a site."""
        return self.answer(add_site(study=self.study, **self.sent(NewSite), by=self.user), 201)
