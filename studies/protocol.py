"""What opening a study freezes, and what an amendment may change of it."""

import math
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from django.core.exceptions import ValidationError

from readerstudy.audit.canonical import digest
from readerstudy.errors import RefusedError
from scoring.registry import identity_of
from studies import ai_rules, form, questions, scheduling
from studies.models import Profile, Sample, Study
from studies.plan import Plan

# The others shaped the copied cases and the queues. A threshold is changed by attaching it.
AMENDABLE = (
    *("instructions", "questions", "localization", "min_megapixels", "enforce_display"),
    *("required", "min_years", "fast_seconds", "washout_days", "scorer", "plan"),
)

# 21 CFR 11.10(j).
SIGNATURE_POLICY = (
    "My electronic signature is as binding as my handwritten one, and I answer for all that is "
    "done under it. I keep my password to myself, let nobody read or sign in my name, and tell "
    "the study's coordinator at once if I think that someone has."
)


def compose(study: Study, sample: Sample) -> dict[str, Any]:
    training = study.training
    return {
        "title": study.scope.name,
        "synthetic": study.collection.synthetic,
        "arms": scheduling.arms(study.design),
        "rounds": len(scheduling.rounds(study.design)),
        "form": form.definition(),
        "signature_policy": SIGNATURE_POLICY,
        **settings_of(study),
        "sample": {"id": sample.pk, "seed": sample.seed, "design": sample.design},
        "training": training and {"id": training.pk, "cases": len(training.drawn)},
    }


def settings_of(study: Study) -> dict[str, Any]:
    return {name: getattr(study, name) for name in Study.DRAFT_FIELDS}


def fingerprint(study: Study) -> str:
    """For a page to send back, so that `changed` knows which values it showed."""
    return " ".join(_mark(study, name) for name in Study.DRAFT_FIELDS)


def _mark(study: Study, name: str) -> str:
    return digest([name, getattr(study, name)])[:12]


def changed(study: Study, settings: Mapping[str, Any], seen: str | None = None) -> dict[str, Any]:
    """Those of `settings` that differ from the study's, checked and in their stored form.

    `seen` is the `fingerprint` on a person's page, which must not undo a later change.
    """
    if unknown := settings.keys() - set(Study.DRAFT_FIELDS):
        raise TypeError(f"not in a protocol: {unknown}")
    if seen is not None and any(_mark(study, name) not in seen for name in settings):
        raise RefusedError(
            "Somebody changed these settings after this page was shown, so nothing was saved. "
            "Open the page again, and repeat your change."
        )
    stored = {name: _stored(study, name, value) for name, value in settings.items()}
    return {name: value for name, value in stored.items() if value != getattr(study, name)}


def _stored(study: Study, name: str, value: Any) -> Any:
    if name == "questions":
        return [{**asdict(q), "choices": list(q.choices)} for q in questions.parse(value)]
    if name == "plan":
        return asdict(Plan(**value))
    if name == "required":
        if set(value) - Profile.QUALIFICATIONS.keys():
            raise RefusedError(f"Qualifications are: {', '.join(Profile.QUALIFICATIONS)}.")
        return sorted(set(value))
    field: Any = Study._meta.get_field(name)
    if name == "scorer" and value:
        identity_of(ai_rules.offer_for(study, value).scorer)
    try:
        value = field.clean(value, study)
        if isinstance(value, float) and not math.isfinite(value):
            raise ValidationError("It must be a finite number.")
        return value
    except ValidationError as error:
        raise RefusedError(f"{field.verbose_name.capitalize()}: {error.messages[0]}") from None
