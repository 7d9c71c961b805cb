from django.urls import reverse

from scoring.networks.mammoscreen import published
from scoring.networks.scorer import BATCH_SIZE, missing_extra
from scoring.offer import Offer
from scoring.pretrained import weights

NO_WEIGHTS = (
    "Its weights are not on this site. An administrator registers them on its page, "
    f"or with: readerstudy score {published.NAME} --download"
)


def offers() -> dict[str, Offer]:
    scorer = published.scorer(weights.read)
    offer = Offer(
        scorer,
        batch_size=BATCH_SIZE,
        kind="pretrained",
        trained_on=published.TRAINED_ON,
        runtime=scorer.runtime,
        unavailable=missing_extra() or ("" if weights.are_ready() else NO_WEIGHTS),
        url=reverse("scoring:mammoscreen"),
    )
    return {published.NAME: offer}
