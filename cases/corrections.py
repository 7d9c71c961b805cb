"""What a person decides on seeing an image. It reaches only the studies that open later."""

from collections.abc import Collection as Several
from dataclasses import asdict, replace
from typing import Any

from django.db import transaction

from cases.imaging.facts import MOVES, Hanging, Side, View
from cases.imaging.views import VIEWS, role_of
from cases.models import Exam, Image
from readerstudy.accounts.actors import Actor
from readerstudy.accounts.models import Scope
from readerstudy.accounts.permissions import Permission, require
from readerstudy.audit import trail
from readerstudy.errors import RefusedError, require_reason


def hold_image(image: Image, by: Actor) -> Scope:
    """Check the permission, wait for other changes, and bring the image up to date."""
    scope = image.exam.patient.collection.scope
    require(by, Permission.MANAGE_COLLECTION, scope)
    scope.hold()
    image.refresh_from_db()
    return scope


@transaction.atomic
def correct_image(
    *, image: Image, side: Side, view: View, hanging: Hanging, reason: str, by: Actor
) -> None:
    """Say what an image is and how it hangs. With nothing changed, this confirms a guess.

    The three go together because the right way to hang depends on the side and the view.
    """
    scope = hold_image(image, by)
    if side not in ("L", "R") or view not in VIEWS:
        raise RefusedError(f"The side is L or R, and the view one of {', '.join(VIEWS)}.")
    old = _placement(image)
    image.relabelled |= (side, view) != (image.side, image.view)
    image.side, image.view = side, view
    image.hanging = asdict(replace(hanging, basis="person"))
    if image.use != Image.Use.ASIDE:
        image.use = role_of(view, tuple(image.modifiers))
    if _placement(image) != old:
        # A box stays on its pixels, and so in the breast that they show.
        image.lesions.update(side=side)
        _keep(image, scope, "image corrected", old, _placement(image), reason, by)


@transaction.atomic
def exclude_image(*, image: Image, reason: str, by: Actor) -> None:
    scope = hold_image(image, by)
    if image.use == Image.Use.ASIDE:
        raise RefusedError("This image is set aside already.")
    old = {"use": image.use}
    image.use, image.excluded = Image.Use.ASIDE, True
    image.aside_reason = f"Excluded: {reason.strip()}"[:200]
    _keep(image, scope, "image excluded", old, {"use": image.use}, reason, by)


@transaction.atomic
def restore_image(*, image: Image, reason: str, by: Actor) -> None:
    scope = hold_image(image, by)
    if not image.excluded:
        raise RefusedError("Only an image that a person excluded can be taken back.")
    old = {"use": image.use}
    image.use = role_of(image.view, tuple(image.modifiers))  # type: ignore[arg-type]
    image.excluded, image.aside_reason = False, ""
    _keep(image, scope, "image restored", old, {"use": image.use}, reason, by)


@transaction.atomic
def check_exam(*, exam: Exam, seen: Several[int], reason: str, by: Actor) -> None:
    """These of its images, by id, hang rightly and show no text. Guesses become confirmed."""
    scope = exam.patient.collection.scope
    require(by, Permission.MANAGE_COLLECTION, scope)
    scope.hold()
    old, new, changed = {}, {}, []
    for image in Image.objects.filter(exam=exam, pk__in=seen).order_by("pk"):
        before = _standing(image)
        image.checked = True
        if image.hanging["basis"] == "pixels" and image.use != Image.Use.ASIDE:
            image.hanging["basis"] = "person"
        if _standing(image) != before:
            old[f"image {image.pk}"], new[f"image {image.pk}"] = before, _standing(image)
            changed.append(image)
    if changed:
        Image.objects.bulk_update(changed, ["checked", "hanging"])
        reason = require_reason(reason)
        trail.record(
            scope, "exam checked", by=by, subject=exam.code, old=old, new=new, reason=reason
        )


def _standing(image: Image) -> str:
    return f"{'checked' if image.checked else 'unchecked'}, hung by {image.hanging['basis']}"


def _placement(image: Image) -> dict[str, Any]:
    moves = [name for name in MOVES if image.hanging[name]]
    return {
        "side": image.side,
        "view": image.view,
        "use": image.use,
        "hanging": ", ".join(moves) or "as stored",
        "basis": image.hanging["basis"],
    }


def _keep(
    image: Image,
    scope: Scope,
    action: str,
    old: dict[str, Any],
    new: dict[str, Any],
    reason: str,
    by: Actor,
) -> None:
    image.save()
    changed = [name for name in new if new[name] != old[name]]
    trail.record(
        scope,
        action,
        by=by,
        subject=image.exam.code,
        old={name: old[name] for name in changed},
        new={"image": image.pk} | {name: new[name] for name in changed},
        reason=require_reason(reason),
    )
