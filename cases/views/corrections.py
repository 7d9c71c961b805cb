"""One image, large, with all that a person can correct in it."""

from typing import Any

from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme

from cases import corrections
from cases.browsing.traits import remarks
from cases.forms import CorrectionForm
from cases.imaging.facts import MOVES, Hanging
from cases.masking import MAX_REGIONS, mask_image
from cases.models import Image
from cases.views.access import collection_for
from cases.views.plates import Plate
from readerstudy.accounts.actors import Actor
from readerstudy.errors import RefusedError
from readerstudy.pages import Request, explained, posted


def page(request: Request, slug: str, code: str, pk: int) -> HttpResponse:
    collection = collection_for(request, slug)
    images = Image.objects.select_related("exam__patient")
    image = get_object_or_404(images, exam__patient__collection=collection, exam__code=code, pk=pk)
    back = request.GET.get("back", "")
    if not url_has_allowed_host_and_scheme(back, None) or not back.startswith("/"):
        back = reverse("cases:exam", args=[slug, code])
    remark = remarks().filter(image=image).values_list("reason", flat=True).first()
    plate = Plate(image, slug, remark or "")
    initial = {name: getattr(image, name) for name in ("side", "view", "excluded")}
    form = CorrectionForm(posted(request), initial=initial | image.hanging | {"state": plate.state})
    if form.is_valid():
        with explained(form):
            # Its own copy, so that a refusal leaves the page's image as it was.
            done = _apply(Plate(images.get(pk=pk), slug), form.cleaned_data, request.user)
            messages.success(request, f"{plate.name} of exam {code}: {', '.join(done)}.")
            return redirect(back)
    context = {
        "collection": collection,
        "image": image,
        "plate": plate,
        "urls": {kind: plate.url(kind) for kind in ("large", "stretched")},
        "form": form,
        "back": back,
        "max_regions": MAX_REGIONS,
        "boxes": [lesion.box for lesion in image.lesions.all() if lesion.box],
        "maskings": image.maskings.count(),
    }
    return render(request, "cases/correct_image.html", context)


@transaction.atomic
def _apply(plate: Plate, sent: dict[str, Any], by: Actor) -> list[str]:
    """All of the form's changes or none. Returns what was done, in words."""
    image, reason, done = plate.image, sent["reason"], []
    corrections.hold_image(image, by)
    if plate.state != sent["state"]:
        raise RefusedError("Someone has changed this image meanwhile. Open it again.")
    now = {"side": image.side, "view": image.view, **image.hanging}
    moved = any(sent[name] != now[name] for name in ("side", "view", *MOVES))
    only_that = sent["excluded"] == image.excluded and not sent["regions"]
    if moved or (only_that and image.hanging["basis"] == "pixels"):
        hanging = Hanging(*(sent[name] for name in MOVES))
        corrections.correct_image(
            image=image, side=sent["side"], view=sent["view"], hanging=hanging, reason=reason, by=by
        )
        done.append("corrected" if moved else "orientation confirmed")
    if sent["excluded"] != image.excluded:
        action = corrections.exclude_image if sent["excluded"] else corrections.restore_image
        action(image=image, reason=reason, by=by)
        done.append("excluded" if image.excluded else "taken back")
    if sent["regions"]:
        mask_image(image=image, regions=sent["regions"], reason=reason, by=by)
        done.append("masked")
    if not done:
        raise RefusedError("Nothing was changed, so there is nothing to save.")
    return done
