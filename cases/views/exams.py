"""One exam, with all that the library knows of it; and its images' files."""

from typing import Any

from django.http import Http404, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, render
from django.urls import reverse

from cases import thumbnails
from cases.displays import display_response
from cases.models import Exam, Image
from cases.presentation import shown_exams
from cases.truth.clinical import decision
from cases.truth.outcomes import biopsies_of
from cases.views.access import collection_for
from cases.views.plates import Plate, in_hanging_order
from readerstudy.pages import Request


def _mammogram(image: Image, slug: str) -> dict[str, Any]:
    facts = ("id", "side", "view", "modifiers", "lossy", "hanging", "spacing")
    return {name: getattr(image, name) for name in facts} | {
        "url": reverse("cases:image", args=[slug, image.sha256]),
        "previewUrl": reverse("cases:preview", args=[slug, image.sha256]),
    }


def exam(request: Request, slug: str, code: str) -> HttpResponse:
    collection = collection_for(request, slug)
    exams = Exam.objects.select_related("patient", "outcome", "case")
    exam = get_object_or_404(exams, patient__collection=collection, code=code)
    images = in_hanging_order().filter(exam=exam).prefetch_related("links", "maskings")
    lesions = exam.lesions.select_related("image").order_by("pk")
    hung: dict[str, list[dict[str, Any]]] = {"shown": [], "aside": []}
    for image in images:
        hung["aside" if image.use == Image.Use.ASIDE else "shown"].append(_mammogram(image, slug))
    hung["boxes"] = [
        {"image": lesion.image_id, "number": number, **lesion.box}
        for number, lesion in enumerate(lesions, 1)
        if lesion.box and lesion.image_id
    ]
    reads = exam.clinical_reads.order_by("pk")
    context = {
        "collection": collection,
        "exam": exam,
        "plates": [Plate(image, slug) for image in images],
        "hung": hung,
        "lesions": lesions,
        "biopsies": [
            (biopsy, (biopsy.date - exam.date).days if biopsy.date and exam.date else None)
            for biopsy in biopsies_of(exam)
        ],
        "reads": [(r, decision(r.role, r.opinion, r.birads, r.grounds)) for r in reads],
        "attributes": exam.attributes.order_by("name"),
        "corrections": exam.corrections.all(),
        "others": _others(exam),
    }
    return render(request, "cases/exam.html", context)


def _others(exam: Exam) -> list[tuple[Exam, int]]:
    """Her other exams, newest first, each with its place among this one's priors, or 0."""
    priors = shown_exams([exam])[exam.pk][1:]
    places = {prior["images"][0]["sha256"]: place for place, prior in enumerate(priors, 1)}
    others = exam.patient.exams.exclude(pk=exam.pk).select_related("outcome").order_by("-date")
    return [
        (other, max((places.get(image.sha256, 0) for image in other.images.all()), default=0))
        for other in others.prefetch_related("images")
    ]


def _require_image(request: Request, slug: str, sha256: str) -> None:
    collection = collection_for(request, slug)
    homes = Image.objects.filter(sha256=sha256).values_list("exam__patient__collection", flat=True)
    if collection.pk not in homes:
        raise Http404


def image(request: Request, slug: str, sha256: str, preview: bool = False) -> HttpResponseBase:
    _require_image(request, slug, sha256)
    return display_response(sha256, preview=preview)


def thumbnail(request: Request, slug: str, sha256: str, kind: str) -> HttpResponse:
    _require_image(request, slug, sha256)
    if kind not in thumbnails.KINDS:
        raise Http404
    return HttpResponse(thumbnails.thumbnail(sha256, kind), "image/jpeg")
