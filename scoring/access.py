"""Who may see which scorers, and what of a run."""

from dataclasses import dataclass, replace
from urllib.parse import unquote

from django.shortcuts import get_object_or_404
from django.urls import resolve

from cases.models import Collection
from readerstudy.accounts.actors import Actor, Console
from readerstudy.accounts.models import Scope
from readerstudy.accounts.permissions import Permission, permissions_of, require, require_manager
from readerstudy.errors import RefusedError
from scoring.models import ScoringRun
from scoring.models.runs import MAY_SCORE
from scoring.offer import Offer
from scoring.overlap import Overlap, OverlapError
from scoring.registry import offers


def managed_by(by: Actor) -> list[Collection]:
    collections = Collection.objects.select_related("scope").order_by("scope__name")
    if not isinstance(by, Console):
        collections = collections.filter(scope__in=by.grants.current().values("scope"))
    return [c for c in collections if Permission.MANAGE_COLLECTION in permissions_of(by, c.scope)]


def offers_seen_by(by: Actor) -> dict[str, Offer]:
    """Nothing for someone who only reads, and no offer that is bound to others' collection."""
    require_manager(by)
    managed = managed_by(by)
    ours, slugs = {None, *(one.pk for one in managed)}, {None, *(one.scope.slug for one in managed)}
    # A trained model serves the whole site, but its page names its collection and opens only there.
    return {
        name: offer if _slug_in(offer.url) in slugs else replace(offer, url="")
        for name, offer in offers().items()
        if offer.collection_id in ours
    }


def _slug_in(url: str) -> str | None:
    return resolve(unquote(url)).kwargs.get("slug") if url else None


def run_for(by: Actor, pk: int) -> ScoringRun:
    """A study's run is its team's to see, and a collection's its coordinators'."""
    run = get_object_or_404(ScoringRun.objects.defer("inputs").select_related("scope"), pk=pk)
    in_study = run.scope.kind == Scope.Kind.STUDY
    require(by, Permission.OVERSEE if in_study else Permission.MANAGE_COLLECTION, run.scope)
    return run


@dataclass(frozen=True)
class Sight:
    """What may be shown of a run now. Failures and their causes always may."""

    run: ScoringRun
    overlap: Overlap
    may_control: bool

    @classmethod
    def of(cls, run: ScoringRun, by: Actor) -> "Sight":
        may = MAY_SCORE[run.scope.kind] in permissions_of(by, run.scope)
        return cls(run, Overlap.of_run(run.scope, run.collection, run), may)

    @property
    def why_no_scores(self) -> str:
        if self.run.scope.kind == Scope.Kind.STUDY and not self.run.scope.study.unblinded:
            return "The scores stay hidden until the study is locked or unblinded."
        return self.overlap.obstacle()

    @property
    def shows_log(self) -> bool:
        """A log may print scores, so while those are hidden it only serves to mend a failure."""
        job = self.run.job
        return not self.why_no_scores or (self.may_control and job.is_stopped and bool(job.error))

    def require_scores(self) -> None:
        if why := self.why_no_scores:
            raise OverlapError(why) if why == self.overlap.obstacle() else RefusedError(why)
