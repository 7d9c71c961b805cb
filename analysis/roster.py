"""A sealed study's cases and readers as they now stand."""

from analysis.sealed import SealedStudy, Values, derived
from studies.scheduling import Cell

ANALYSED, EXCLUDED, RESERVE, TRAINING = "analysed", "excluded", "reserve", "training"
QUALIFICATIONS = ("board_certified", "mqsa", "fellowship", "years")


@derived
def exclusions(study: SealedStudy) -> dict[int, Values]:
    """By the id of the excluded case, oldest first."""
    return {one["case_id"]: one for one in study.all("studies.caseexclusion").values()}


@derived
def replaced(study: SealedStudy) -> dict[int, int]:
    """By the id of each reserve case that was called up, the id of the one that it replaced."""
    made = exclusions(study).items()
    return {one["replacement_id"]: pk for pk, one in made if one["replacement_id"]}


@derived
def standings(study: SealedStudy) -> dict[int, str]:
    """By case id. Only the reads of an `ANALYSED` case count."""
    excluded, called = exclusions(study), replaced(study)

    def standing(pk: int, kind: str) -> str:
        if pk in excluded:
            return EXCLUDED
        return ANALYSED if kind == "sample" or pk in called else kind

    return {pk: standing(pk, case["kind"]) for pk, case in study.all("studies.studycase").items()}


@derived
def truths(study: SealedStudy) -> dict[int, Values]:
    """By case id, with the latest correction applied. A training case has no stratum or weight."""
    return _truths(study, "studies.correction")


@derived
def first_truths(study: SealedStudy) -> dict[int, Values]:
    """As the study opened with them."""
    return _truths(study)


def _truths(study: SealedStudy, *later: str) -> dict[int, Values]:
    untold: Values = {"stratum": None, "weight": None, "attributes": {}}
    found: dict[int, Values] = {}
    for kind in ("studies.lesson", "studies.truth", *later):
        for one in study.all(kind).values():
            found[one["case_id"]] = {**found.get(one["case_id"], untold), **one}
    return found


@derived
def cells(study: SealedStudy) -> dict[str, Cell]:
    """By the code of each case that is, or was, in the sample."""
    cases = study.all("studies.studycase")
    found = {one["code"]: Cell(one["block"], one["half"]) for one in cases.values() if one["block"]}
    for pk, predecessor in replaced(study).items():
        found[cases[pk]["code"]] = found[cases[predecessor]["code"]]
    return found


@derived
def numbers(study: SealedStudy) -> dict[str, int]:
    """By code, from 1. A case of the sample has the number in its code."""
    return {one["code"]: n for n, one in enumerate(study.all("studies.studycase").values(), 1)}


def profiles(study: SealedStudy) -> dict[int, Values]:
    """By user id, the latest statement of a reader's site and qualifications."""
    return {one["reader_id"]: one for one in study.all("studies.profile").values()}
