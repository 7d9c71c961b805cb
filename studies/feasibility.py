"""Whether a study, as it stands, can give the result that its analysis plan asks for."""

from readerstudy.stats import METRICS
from studies.models import Study
from studies.plan import ENDPOINTS
from studies.progress import reader_grants
from studies.sampling import Design


def study_ai(study: Study) -> tuple[str, float | None]:
    """The scorer, or "", and its threshold. Once the study is open they are its attached run's."""
    if study.state == Study.State.DRAFT:
        return study.scorer, study.threshold
    ai = study.ai
    return (ai.run.scorer, ai.threshold) if ai and ai.run else ("", None)


def plan_warnings(study: Study) -> list[str]:
    endpoint = ENDPOINTS[study.plan["primary"]]
    name = f"The primary endpoint, {endpoint.label},"
    found = []
    if METRICS[endpoint.metric].binary and not study.is_aided and study_ai(study)[1] is None:
        found.append(
            f"{name} cannot be compared with an AI that has no recall threshold. Give the AI one, "
            "or choose AUC."
        )
    if METRICS[endpoint.metric].localized and not study.localization:
        found.append(f"{name} takes marks, which are optional. Make a recall need a mark.")
    scorer = study_ai(study)[0]
    if scorer not in ("", study.scorer) and not study.is_aided:
        way_out = "" if study.unblinded else " To plan it, amend the protocol before unblinding."
        found.append(
            f"The protocol does not name {scorer}, so its results are exploratory.{way_out}"
        )
    if sample := study.sample:
        drawn = {stratum["stratum"] for stratum in sample.drawn if stratum["exams"]}
        strata = Design.from_json(sample.design).strata
        outcomes = {outcome for one in strata if one.name in drawn for outcome in one.outcomes}
        if "cancer" not in outcomes and endpoint.metric != "specificity":
            found.append(f"{name} cannot be computed: the sample has no cancer.")
        if outcomes == {"cancer"} and endpoint.metric != "sensitivity":
            found.append(f"{name} cannot be computed: the sample has only cancers.")
    if 0 < reader_grants(study).count() < 2 * study.blocks:
        who = "a block has a single reader" if study.blocks > 1 else "there is a single reader"
        found.append(f"As {who}, the result cannot be generalized to other readers.")
    return found
