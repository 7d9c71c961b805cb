"""Correcting an exam's outcome and images. Each answers with the exam as it then is."""

from typing import Any

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from cases import corrections
from cases.api.exams import InExam
from cases.forms import CorrectionForm
from cases.imaging.facts import MOVES, Box, Hanging
from cases.masking import MAX_REGIONS, mask_image
from cases.models import Exam, Image, Outcome
from cases.truth.actions import correct_outcome
from cases.truth.forms import OutcomeForm
from readerstudy.api.shapes import of_form
from readerstudy.pages import ReasonForm

NewOutcome = of_form(
    OutcomeForm, "NewOutcome", value=serializers.ChoiceField([*Outcome.Value.values, ""])
)
# Each move must be stated: a default would silently mirror an image that was flipped.
Correction = of_form(
    CorrectionForm,
    "Correction",
    **dict.fromkeys(("excluded", "regions", "state")),
    **{move: serializers.BooleanField(help_text="Of the stored pixels.") for move in MOVES},
)
ImageExclusion = of_form(ReasonForm, "ImageExclusion", excluded=serializers.BooleanField())
Mask = of_form(
    ReasonForm,
    "Mask",
    regions=serializers.ListField(
        child=serializers.ListField(child=serializers.IntegerField(), min_length=4, max_length=4),
        max_length=MAX_REGIONS,
        help_text="Each is [x, y, width, height] in stored pixels.",
    ),
)
Check = of_form(
    ReasonForm,
    "Check",
    seen=serializers.ListField(
        child=serializers.IntegerField(min_value=1, max_value=2**53),
        max_length=1000,
        help_text="The ids of the images that a person looked at.",
    ),
)


class _Correcting(InExam):
    @property
    def image(self) -> Image:
        return get_object_or_404(self.exam.images, pk=self.kwargs["pk"])

    def corrected(self) -> Response:
        return self.answer(Exam.objects.get(pk=self.exam.pk))


class CorrectOutcome(_Correcting):
    @extend_schema(request=NewOutcome)
    def post(self, request: Request, **_: Any) -> Response:
        """Give the exam's outcome, or with an empty value take a given one away."""
        correct_outcome(exam=self.exam, **self.sent(NewOutcome), by=self.user)
        return self.corrected()


class CheckExam(_Correcting):
    @extend_schema(request=Check)
    def post(self, request: Request, **_: Any) -> Response:
        """Record that a person has checked these images."""
        corrections.check_exam(exam=self.exam, **self.sent(Check), by=self.user)
        return self.corrected()


class CorrectImage(_Correcting):
    @extend_schema(request=Correction)
    def post(self, request: Request, **_: Any) -> Response:
        """Set an image's side, view and hanging."""
        image, sent = self.image, self.sent(Correction)
        hanging = Hanging(*(sent.pop(move) for move in MOVES))
        corrections.correct_image(image=image, hanging=hanging, **sent, by=self.user)
        return self.corrected()


class ExcludeImage(_Correcting):
    @extend_schema(request=ImageExclusion)
    def post(self, request: Request, **_: Any) -> Response:
        """Keep an image from readers and scorers, or take it back."""
        image, sent = self.image, self.sent(ImageExclusion)
        action = corrections.exclude_image if sent["excluded"] else corrections.restore_image
        action(image=image, reason=sent["reason"], by=self.user)
        return self.corrected()


class MaskImage(_Correcting):
    @extend_schema(request=Mask)
    def post(self, request: Request, **_: Any) -> Response:
        """Black out burned-in text, for good."""
        image, sent = self.image, self.sent(Mask)
        regions = [Box(*region) for region in sent["regions"]]
        mask_image(image=image, regions=regions, reason=sent["reason"], by=self.user)
        return self.corrected()
