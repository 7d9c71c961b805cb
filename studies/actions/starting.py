"""The three ways to start a draft: from a design, from the published study, or from another."""

from collections.abc import Callable, Iterator
from dataclasses import asdict
from itertools import count
from typing import Any, NamedTuple

from django.db import transaction

from cases.models import Collection
from cases.presentation import MAX_PRIORS
from cases.truth.eligibility import default_split
from readerstudy import chance
from readerstudy.accounts.actors import Actor
from readerstudy.accounts.models import Scope, slug_of
from readerstudy.accounts.permissions import Permission, require
from readerstudy.audit import trail
from readerstudy.errors import RefusedError
from studies import ai_rules, protocol, scheduling
from studies.actions.ai import choose_ai
from studies.actions.design import add_site, create_study, edit_draft
from studies.actions.drawing import draw_sample, draw_training
from studies.feasibility import study_ai
from studies.models import Study
from studies.plan import Plan
from studies.sampling import Design

# McKinney et al., Nature 577 (2020). Its sample is `Design`'s default.
PUBLISHED = {
    "design": scheduling.STANDALONE,
    "blocks": 1,
    "instructions": (
        "Read each case as you would in routine screening. Give the screening BI-RADS, then the "
        "forced BI-RADS as if no recall were possible, then your suspicion of malignancy from 0 "
        "to 100. Earlier exams are shown where there are any."
    ),
    "questions": [],
    "show_context": True,
    "priors": MAX_PRIORS,
    "min_megapixels": 5,
    "required": ["board_certified", "mqsa"],
    "plan": asdict(Plan(primary="auc", weighted=False)),
}


class Started(NamedTuple):
    study: Study
    # What could not be carried out, and is left for the coordinator to do in the draft.
    left: list[str]


@transaction.atomic
def start_study(*, name: str, collection: Collection, by: Actor, **settings: Any) -> Started:
    study = create_study(name=name, collection=collection, by=by)
    edit_draft(study=study, by=by, **settings)
    return Started(study, [])


@transaction.atomic
def start_published(*, name: str = "", collection: Collection, by: Actor) -> Started:
    name = name or free_name("Reader study")
    study, _ = start_study(name=name, collection=collection, by=by, **PUBLISHED)
    design = Design(split=default_split(collection))
    return Started(study, [*_draw(draw_sample, "sample", study, design, by)])


@transaction.atomic
def clone_study(*, source: Study, name: str, by: Actor) -> Started:
    """A new draft with the source's latest settings, sites and designs, drawn under new seeds.

    The source may be locked, so the event goes into the clone's trail alone.
    """
    require(by, Permission.OVERSEE, source.scope)
    source.refresh_from_db()
    settings = protocol.settings_of(source)
    del settings["scorer"], settings["threshold"]
    study, left = start_study(name=name, collection=source.collection, by=by, **settings)
    origin = {"chain": source.scope.uid, "head": trail.head(source.scope)[1]}
    trail.record(study.scope, "study cloned", by=by, subject=source.scope.name, new=origin)
    for site in source.sites.exclude(name__in=study.sites.values("name")).order_by("pk"):
        add_site(study=study, name=site.name, by=by)
    scorer, threshold = study_ai(source)
    try:
        point = ai_rules.point_in_use(source)
        choose_ai(study=study, scorer=scorer, threshold=threshold, point=point, by=by)
    except RefusedError as refusal:
        left.append(f"The AI is not chosen. {refusal}")
    draws: list[tuple[Callable[..., object], str, Any]] = [
        (draw_sample, "sample", source.sample),
        (draw_training, "training set", source.training),
    ]
    if source.sample and Design.from_json(source.sample.design).size is None:
        # Such a sample may take every woman, and would leave none to train on.
        draws.reverse()
    for draw, what, earlier in draws:
        if earlier:
            left += _draw(draw, what, study, Design.from_json(earlier.design), by)
    return Started(study, left)


def _draw(
    draw: Callable[..., object], what: str, study: Study, design: Design, by: Actor
) -> Iterator[str]:
    """Yields why not, if the collection falls short."""
    try:
        draw(study=study, design=design, seed=chance.new_seed(), by=by)
    except RefusedError as refusal:
        yield f"The {what} is not drawn. {refusal}"


def free_name(stem: str) -> str:
    taken = set(Scope.objects.filter(kind=Scope.Kind.STUDY).values_list("slug", flat=True))
    names = (stem if number == 1 else f"{stem[:94]} {number}" for number in count(1))
    return next(name for name in names if slug_of(name) not in taken)
