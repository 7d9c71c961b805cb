"""Starting a study, where it stands, and opening it."""

from typing import Any, cast

from django.db.models import QuerySet
from django.urls import reverse
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.exceptions import PermissionDenied
from rest_framework.request import Request
from rest_framework.response import Response

from cases.views.access import collection_for
from readerstudy.accounts.permissions import Permission, overseen_by, require
from readerstudy.api.shapes import Sent, counts, of_form, texts
from readerstudy.api.views import Listing
from readerstudy.audit import trail
from readerstudy.errors import NotAllowedError
from readerstudy.jobs.api import JobSerializer
from scoring.access import managed_by
from studies.actions import opening, starting
from studies.api.access import InStudy
from studies.checklist import Checklist
from studies.forms import NameForm
from studies.models import Study

Clone = of_form(NameForm, "Clone")
NewStudy = of_form(
    NameForm,
    "NewStudy",
    collection=serializers.CharField(max_length=200, help_text="Its slug."),
    published=serializers.BooleanField(
        default=False, help_text="Take the published study's design, and draw its sample."
    ),
)


class StudySerializer(serializers.ModelSerializer[Study]):
    slug = serializers.CharField(source="scope.slug")
    name = serializers.CharField(source="scope.name")
    collection = serializers.CharField(source="collection.scope.slug")

    class Meta:
        model = Study
        fields = ("slug", "name", "collection", "state", "unblinded", "design")


class StartedSerializer(serializers.Serializer[Any]):
    study = StudySerializer()
    left = texts(help_text="What could not be set up, and is left to you.")


class StudyStateSerializer(serializers.Serializer[Any]):
    study = StudySerializer()
    done = serializers.DictField(child=serializers.BooleanField(), help_text="By step.")
    next = serializers.CharField(allow_null=True)
    obstacles = serializers.SerializerMethodField(help_text="To the opening, then to the lock.")
    sample_warnings = texts()
    plan_warnings = texts()
    reads = counts()
    seen = serializers.SerializerMethodField(help_text="The length of its trail.")

    def get_obstacles(self, steps: Checklist) -> list[str]:
        return steps.opening_obstacles if steps.is_draft else steps.lock_obstacles

    def get_seen(self, steps: Checklist) -> int:
        return int(self.context["seen"])


class Opening(Sent):
    seen = serializers.IntegerField(
        required=False, help_text="As read before, to refuse if the draft has changed since."
    )


class Studies(Listing):
    """The studies that you oversee, newest first."""

    serializer_class = StudySerializer

    def get_queryset(self) -> QuerySet[Study]:
        overseen = Study.objects.filter(scope__in=overseen_by(self.user))
        return overseen.select_related("scope", "collection__scope").order_by("-pk")

    @extend_schema(request=NewStudy, responses={201: StartedSerializer})
    def post(self, request: Request) -> Response:
        """Start a draft."""
        if not managed_by(self.user):
            raise NotAllowedError
        sent = self.sent(NewStudy)
        collection = collection_for(cast(Any, request), sent["collection"])
        start = starting.start_published if sent["published"] else starting.start_study
        started = start(name=sent["name"], collection=collection, by=self.user)
        return Response(StartedSerializer(started).data, 201)


class OneStudy(InStudy):
    @extend_schema(responses=StudyStateSerializer)
    def get(self, request: Request, slug: str) -> Response:
        """Where the study stands: the next step, and what blocks it."""
        # Taken first: whoever opens the study by it opens no later draft than they were shown.
        seen = trail.head(self.study.scope)[0]
        self.study.refresh_from_db(fields=Study.DRAFT_FIELDS)
        return Response(StudyStateSerializer(Checklist(self.study), context={"seen": seen}).data)


class CloneStudy(InStudy):
    to_change = None

    @extend_schema(request=Clone, responses={201: StartedSerializer})
    def post(self, request: Request, slug: str) -> Response:
        """Start a draft with this study's settings and sites, and a new draw by its design."""
        require(self.user, Permission.MANAGE_COLLECTION, self.study.collection.scope)
        started = starting.clone_study(source=self.study, **self.sent(Clone), by=self.user)
        return Response(StartedSerializer(started).data, 201)


class OpenStudy(InStudy):
    @extend_schema(request=Opening, responses={202: JobSerializer})
    def post(self, request: Request, slug: str) -> Response:
        """Freeze the protocol and the sample, and let readers in. The job prepares the images."""
        job = opening.open_study(study=self.study, **self.sent(Opening), by=self.user)
        return Response(JobSerializer(job).data, 202)


class SignedAct(InStudy):
    to_change = Permission.CONCLUDE_STUDY

    @extend_schema(request=None, responses={403: None})
    def post(self, request: Request, slug: str, page: str) -> Response:
        """Always refused, with the address at which a person signs this."""
        address = request.build_absolute_uri(reverse(f"studies:{page}", args=[slug]))
        raise PermissionDenied(
            f"This takes an electronic signature, which only a person gives: {address}",
            "signature_required",
        )
