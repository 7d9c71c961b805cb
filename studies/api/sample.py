"""A draft's sample and training set. Like the pages, these never say which exams were drawn."""

from dataclasses import replace
from typing import Any, cast

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from cases.actions import reopen_contexts
from cases.api.contexts import ContextSerializer
from cases.models import Case, Split
from cases.truth.eligibility import default_split
from readerstudy import chance
from readerstudy.accounts.permissions import Permission
from readerstudy.api.shapes import Sent, builder_of, counts
from readerstudy.api.views import Listing, done
from readerstudy.errors import RefusedError
from studies import composition
from studies.actions.drawing import draw_sample, draw_training, remove_training
from studies.api.access import InStudy
from studies.models import Sample, TrainingSet
from studies.sampling import Design, separation
from studies.sampling.allotting import line_up, place
from studies.sampling.design import MAX_SEED
from studies.sampling.library import remembered
from studies.sampling.pool import gather
from studies.views.sample import for_review

DesignShape = builder_of(Design)


class _Seeded(Sent):
    seed = serializers.CharField(max_length=MAX_SEED, default=chance.new_seed)


class Draw(_Seeded):
    design = DesignShape(
        help_text="By default 500 women, half normal and a quarter cancer, from the test split "
        "if the collection has one. With a null `size`, the strata's `count`s hold."
    )


class TrainingDraw(_Seeded):
    counts = serializers.DictField(
        child=serializers.IntegerField(min_value=0, max_value=10**6), help_text="By outcome."
    )
    split = serializers.ChoiceField(["", *Split.values], default="")
    four_views = serializers.BooleanField(default=True)
    from_drafts = serializers.BooleanField(
        default=False, help_text="Also take women from drafts' samples, which must be drawn again."
    )


class StratumDrawnSerializer(serializers.Serializer[Any]):
    stratum = serializers.CharField()
    available = serializers.IntegerField()
    cases = serializers.SerializerMethodField()
    reserve = serializers.SerializerMethodField()

    def get_cases(self, row: dict[str, Any]) -> int:
        return len(row["exams"])

    def get_reserve(self, row: dict[str, Any]) -> int:
        return len(row["reserve"])


class SampleSerializer(serializers.ModelSerializer[Sample]):
    strata = StratumDrawnSerializer(source="drawn", many=True)
    warnings = serializers.SerializerMethodField(help_text="What may betray the outcome.")

    class Meta:
        model = Sample
        fields = ("seed", "algorithm", "design", "strata", "flow", "warnings")

    def get_warnings(self, sample: Sample) -> list[str]:
        return composition.warnings(sample.study)


class ForeseenSerializer(serializers.Serializer[Any]):
    available = counts(help_text="Women, by stratum.")
    needed = counts()
    flow = serializers.ListField(child=serializers.DictField())


class TrainingSetSerializer(serializers.ModelSerializer[TrainingSet]):
    cases = serializers.SerializerMethodField()
    conflicts = serializers.SerializerMethodField()

    class Meta:
        model = TrainingSet
        fields = ("seed", "design", "cases", "conflicts")

    def get_cases(self, training: TrainingSet) -> int:
        return len(training.drawn)

    def get_conflicts(self, training: TrainingSet) -> list[str]:
        return list(separation.conflicts(training.study))


class _Drawing(InStudy):
    def draw(self) -> dict[str, Any]:
        """As on the page, a design that names no women takes the test split's."""
        sent, collection = self.sent(Draw), self.study.collection
        design = sent["design"]
        if cohort := collection.cohorts.filter(name=design.cohort).only("design").first():
            design = replace(design, split=cohort.design["split"])
        elif "split" not in cast(Any, self.request.data)["design"]:
            design = replace(design, split=default_split(collection))
        return {"design": design, "seed": sent["seed"]}


class TheSample(_Drawing):
    serializer_class = SampleSerializer

    def get(self, request: Request, slug: str) -> Response:
        """The draw that counts."""
        if sample := self.study.sample:
            return self.answer(sample)
        raise RefusedError("No sample is drawn yet.")

    @extend_schema(request=Draw, responses={201: SampleSerializer})
    def post(self, request: Request, slug: str) -> Response:
        """Draw the sample. An earlier draw stays on record, but no longer counts."""
        return self.answer(draw_sample(study=self.study, **self.draw(), by=self.user), 201)


class Foresee(_Drawing):
    only_reads = True
    serializer_class = ForeseenSerializer

    @extend_schema(request=Draw)
    def post(self, request: Request, slug: str) -> Response:
        """What a draw would find. Nothing is stored."""
        study, sent = self.study, self.draw()
        barred = separation.barred_from_sample(study)
        pool = gather(remembered(study.collection), sent["design"], barred)
        allotments = place(line_up(pool.entries, sent["seed"]), sent["design"])
        available = {one.stratum.name: one.available for one in allotments}
        needed = {one.stratum.name: one.needed for one in allotments}
        return self.answer({"available": available, "needed": needed, "flow": pool.flow})


class TheTrainingSet(InStudy):
    to_see = Permission.MANAGE_STUDY
    serializer_class = TrainingSetSerializer

    def get(self, request: Request, slug: str) -> Response:
        """The cases that readers practise on."""
        if training := self.study.training:
            return self.answer(training)
        raise RefusedError("The study has no training set.")

    @extend_schema(request=TrainingDraw, responses={201: TrainingSetSerializer})
    def post(self, request: Request, slug: str) -> Response:
        """Draw the training set."""
        sent = self.sent(TrainingDraw)
        design = Design.for_training(
            sent.pop("counts"), sent.pop("split"), four_views=sent.pop("four_views")
        )
        return self.answer(
            draw_training(study=self.study, design=design, **sent, by=self.user), 201
        )


class RemoveTraining(InStudy):
    @extend_schema(request=None, responses={204: None})
    def post(self, request: Request, slug: str) -> Response:
        """Go without a training set."""
        remove_training(study=self.study, by=self.user)
        return done()


class _Reviewing(InStudy):
    def find(self) -> None:
        self.study, self.drawn = for_review(cast(Any, self.request), self.kwargs["slug"])


class Contexts(_Reviewing, Listing):
    """The sample's texts that wait for approval, which is given in the collection."""

    serializer_class = ContextSerializer

    def get_queryset(self) -> QuerySet[Case]:
        return self.drawn.unapproved_contexts().select_related("exam").order_by("pk")


class ReopenContexts(_Reviewing):
    @extend_schema(request=None, responses={204: None})
    def post(self, request: Request, slug: str) -> Response:
        """Withdraw the approval of the sample's texts, to review them again."""
        collection = self.study.collection
        reopen_contexts(collection=collection, exams=self.drawn.shown_codes, by=self.user)
        return done()
