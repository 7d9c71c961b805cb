"""What the page and the API both tell of mammoscreen."""

from dataclasses import dataclass

from django.conf import settings

from readerstudy.accounts.models import Scope, User
from readerstudy.accounts.permissions import permissions_of, require_manager
from readerstudy.audit.models import Event
from readerstudy.jobs.models import Job
from scoring.networks.mammoscreen.published import NAME, WEIGHTS, Weights
from scoring.offer import Offer
from scoring.pretrained import actions, weights
from scoring.pretrained.offers import offers

UNTRIED = (
    "The real weights have not been tried with this software. Its loader and each step were "
    "tested on random weights in the same layout. Before a study rests on it, score cases whose "
    "outcomes you know, and check that it tells them apart."
)


@dataclass(frozen=True)
class State:
    offer: Offer
    files: list[Weights]
    registration: Event | None
    may_register: bool
    # These two are for administrators.
    download: Job | None
    folder: str
    caution: str = UNTRIED


def state_for(user: User) -> State:
    require_manager(user)
    may = actions.MAY_REGISTER in permissions_of(user, Scope.site())
    return State(
        offer=offers()[NAME],
        files=list(WEIGHTS.values()),
        registration=weights.registration() if weights.are_ready() else None,
        may_register=may,
        download=actions.last_download() if may else None,
        folder=settings.WEIGHTS_FOLDER if may else "",
    )
