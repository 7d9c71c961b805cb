"""Outcomes, pathology terms, splits and cohorts."""

from typing import Any, cast

from django.db.models import QuerySet
from django.http import HttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from cases.api.access import InCollection
from cases.models import Cohort, Outcome, Split, Term
from cases.truth import actions, forms
from cases.truth.cohorts import CohortDesign
from cases.truth.eligibility import default_split
from cases.truth.summary import terms_in_use, truth_summary
from cases.views import cohorts as pages
from readerstudy.api.shapes import Sent, counts, of_form
from readerstudy.api.views import Detail, Download, Listing, done
from readerstudy.errors import RefusedError

Windows = of_form(forms.WindowForm, "Windows")
Shares = of_form(forms.SplitForm, "Shares")


class TruthSerializer(serializers.Serializer[Any]):
    window_months = serializers.IntegerField()
    follow_up_months = serializers.IntegerField()
    given = serializers.IntegerField(help_text="Outcomes that a table or a person gave.")
    derived = serializers.IntegerField()
    waiting = serializers.IntegerField(help_text="Pathology terms without a verdict.")
    splits = counts(help_text="Women.")
    unsplit = serializers.IntegerField()
    flow = serializers.ListField(child=serializers.DictField())


class TermSerializer(serializers.ModelSerializer[Term]):
    biopsies = serializers.IntegerField(source="count")

    class Meta:
        model = Term
        fields = ("id", "text", "verdict", "by_person", "biopsies")


class Verdict(Sent):
    id = serializers.IntegerField(min_value=1, max_value=2**53)
    verdict = serializers.ChoiceField(Term.Verdict.values)


class Verdicts(Sent):
    terms = serializers.ListField(child=Verdict(), max_length=1000)


class CohortSerializer(serializers.ModelSerializer[Cohort]):
    class Meta:
        model = Cohort
        fields = ("id", "name", "seed", "algorithm", "design", "groups", "flow", "made_at")


class ByOutcome(Sent):
    def get_fields(self) -> dict[str, Any]:
        limits: Any = {"min_value": forms.LEAST_WEIGHT, "max_value": forms.GREATEST_WEIGHT}
        return {v: serializers.FloatField(required=False, **limits) for v in Outcome.Value.values}


NewCohort = of_form(
    forms.CohortForm,
    "NewCohort",
    split=serializers.ChoiceField(
        ["", *Split.values], required=False, help_text="By default the test split, if there is one."
    ),
    downsampling=ByOutcome(default=dict, help_text="Factors by which women were sampled down."),
    weights=ByOutcome(default=dict, help_text="In place of the computed ones."),
)


class _Truth(InCollection):
    serializer_class = TruthSerializer

    def summary(self) -> Response:
        self.collection.refresh_from_db()
        return self.answer(vars(self.collection) | truth_summary(self.collection))


class Truth(_Truth):
    def get(self, request: Request, slug: str) -> Response:
        """Where the outcomes come from, and who is eligible."""
        return self.summary()

    @extend_schema(request=Windows)
    def post(self, request: Request, slug: str) -> Response:
        """Set the windows by which outcomes are derived."""
        actions.set_windows(collection=self.collection, **self.sent(Windows), by=self.user)
        return self.summary()


class Splits(_Truth):
    @extend_schema(request=Shares)
    def post(self, request: Request, slug: str) -> Response:
        """Give each woman without a split one, for good. The shares are percentages."""
        shares = self.sent(Shares)
        seed = shares.pop("seed")
        actions.assign_splits(collection=self.collection, shares=shares, seed=seed, by=self.user)
        return self.summary()


class Terms(InCollection, Listing):
    """The wordings of pathology results. Those that wait for a verdict come first."""

    serializer_class = TermSerializer

    def get_queryset(self) -> QuerySet[Term]:
        return terms_in_use(self.collection)

    @extend_schema(request=Verdicts, responses={204: None})
    def post(self, request: Request, slug: str) -> Response:
        """Say what terms mean."""
        verdicts = {one["id"]: one["verdict"] for one in self.sent(Verdicts)["terms"]}
        if unknown := verdicts.keys() - set(self.collection.terms.values_list("pk", flat=True)):
            raise RefusedError(f"The collection has no term {min(unknown)}. Nothing was decided.")
        actions.decide_terms(collection=self.collection, verdicts=verdicts, by=self.user)
        return done()


class _Cohorts(InCollection):
    serializer_class = CohortSerializer

    def get_queryset(self) -> QuerySet[Cohort]:
        return self.collection.cohorts.defer("pool", "members").order_by("-pk")


class Cohorts(_Cohorts, Listing):
    """The cohorts, newest first."""

    @extend_schema(request=NewCohort, responses={201: CohortSerializer})
    def post(self, request: Request, slug: str) -> Response:
        """Choose one case for each woman, with weights."""
        sent, collection = self.sent(NewCohort), self.collection
        split = sent.get("split", default_split(collection))
        design = CohortDesign(
            split, sent["choice"] == "biopsy", sent["downsampling"], sent["weights"]
        )
        made = actions.make_cohort(
            collection=collection, name=sent["name"], design=design, seed=sent["seed"], by=self.user
        )
        return self.answer(made, 201)


class OneCohort(_Cohorts, Detail):
    """One cohort's weights and flow."""


class CohortCases(Download):
    @extend_schema(responses={(200, "text/csv"): str})
    def get(self, request: Request, slug: str, pk: int) -> HttpResponse:
        """A cohort's cases. The trail records the download."""
        return pages.members(cast(Any, request), slug, pk)
