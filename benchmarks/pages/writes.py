"""A valid request for each write that the site's life has not timed. Each is undone afterwards."""

from typing import Any, NamedTuple

from benchmarks.pages.addresses import Addresses
from benchmarks.pages.life import SCORER, TABLE, design
from cases.views.plates import Plate
from tests import cast

WHY = {"reason": "Because"}
PERSON = {"name": "New", "username": "new", "identity_check": "In person"}
TURNED = {"transpose": False, "flip_x": True, "flip_y": False, "side": "L", "view": "CC"}
QUALIFIED = {"site": "Main site", "board_certified": True, "mqsa": True, "fellowship": True}
ANSWER = {
    "screening": 0,
    "forced": "4B",
    "suspicion": 35,
    "seconds": 21.5,
    "displayed": [0, 1, 2, 3],
}


class Write(NamedTuple):
    route: str
    body: Any = None
    # Routes that are written to first, untimed.
    after: tuple[str, ...] = ()
    given: dict[str, object] = {}
    method: str = "post"


def writes(at: Addresses) -> list[Write]:
    return [*_of_accounts(at), *_of_library(at), *_of_ai(at), *_of_study(at), *_of_reader(at)]


def _both(page: str, endpoint: str, *rest: Any, **options: Any) -> list[Write]:
    """For a button that has no page of its own, and the endpoint that does the same."""
    return [Write(route, *rest, **options) for route in (page, endpoint)]


def _of_accounts(at: Addresses) -> list[Write]:
    other = {"username": f"{at.name}-monitor", "role": "coordinator"}
    return [
        Write("accounts:sign_out"),
        Write("accounts:end_sessions"),
        Write("accounts:revoke_token"),
        Write("api:people", PERSON),
        *_both("accounts:renew", "api:renew", None, ("api:people",), {"pk": at.newest_user}),
        Write("api:set_active", {"active": False, **WHY}),
        Write("api:revoke", WHY),
        *(Write(f"api:{scope}_team", other) for scope in ("site", "collection", "study")),
        *_both("jobs:resume", "api:resume_job"),
        *_both("jobs:cancel", "api:cancel_job", None, ("api:resume_job",)),
    ]


def _of_library(at: Addresses) -> list[Write]:
    exam, images = at.exam, list(at.exam.images.all())
    drawn = at.study.cases.filter(truth__outcome="normal").earliest("code").exam_code
    term = {"id": at.collection.terms.get(text="fibroadenoma").pk, "verdict": "nothing"}
    return [
        Write("api:collections", {"name": "Other"}),
        Write("cases:search", {"text": exam.code}),
        Write("api:search", {"text": f"p{exam.patient_id // 2}"}),
        Write("cases:open_import"),
        Write("cases:upload_file", ("a.dcm", b"DICM")),
        *_both("cases:upload_table", "api:import_tables", ("u.csv", TABLE + b"\n")),
        *_both("cases:remove_link", "api:remove_source"),
        Write("api:mapping", {"rules": {"patient": {"field": "patient"}}}),
        Write("cases:start_import"),
        *_both("cases:discard_import", "api:discard_import"),
        Write("cases:check_exam", {"seen": [Plate(image, at.name).state for image in images]}),
        Write("api:check_exam", {"seen": [image.pk for image in images], **WHY}),
        Write("api:correct_image", TURNED | WHY),
        Write("api:exclude_image", {"excluded": True, **WHY}),
        Write("api:correct_outcome", {"value": "cancer", **WHY}, given={"code": drawn}),
        Write("api:contexts", {"texts": [{"exam": exam.code, "text": "Screening"}]}),
        Write("api:truth", {"window_months": 12, "follow_up_months": 21}),
        Write("api:terms", {"terms": [term]}),
        Write("api:erase_links", WHY, ("api:discard_import", "scoring:imported_discard")),
    ]


def _of_ai(at: Addresses) -> list[Write]:
    table = {"table": at.collection.result_imports.latest("pk").files.get().pk}
    return [
        Write("api:sources", {"sources": ["RSNA"]}),
        Write("api:collection_runs", {"scorer": SCORER}),
        Write("api:fixed_points", {"scorer": SCORER, "threshold": 0.5, "basis": "A manual"}),
        Write("api:training_resume"),
        Write("api:training_cancel", None, ("api:training_resume",)),
        Write("scoring:imported_upload", ("u.csv", TABLE + b"\n")),
        *_both("scoring:imported_remove", "api:result_remove", table),
        Write("scoring:imported_discard"),
        Write("api:result_import", method="delete"),
        Write("api:table_analyses", {"metric": "pauc"}),
        Write("analysis:delete_table_analysis"),
        Write("analysis:delete_table"),
        Write("api:table_analysis", method="delete"),
        Write("api:table", method="delete"),
    ]


def _of_study(at: Addresses) -> list[Write]:
    study, new = at.study, {"pk": at.newest_user}
    signed = {"username": at.user.username, "password": cast.PASSWORD, **WHY}
    settled = "api:decide_flag", "api:close_query", "viewer:sign"
    vendor = at.collection.scope.scoring_runs.earliest("pk").scorer
    cases = study.cases.filter(kind="sample").count()
    return [
        Write("api:studies", {"collection": at.name, "name": "Other"}),
        Write("api:settings", {"priors": 2}),
        Write("api:foresee", design(cases)),
        *_both("studies:remove_training", "api:remove_training"),
        *_both("studies:review_again", "api:reopen_contexts"),
        Write("api:protocols", {"instructions": "Take your time.", **WHY}),
        Write("api:sites", {"name": "Second site"}),
        Write("api:invite_reader", PERSON),
        *_both("studies:renew_link", "api:renew_link", None, ("api:invite_reader",), new),
        Write("api:readers", {"username": f"{at.name}-spare"}),
        Write("api:qualifications", {**QUALIFIED, "years": 20, **WHY}),
        Write("api:withdraw", WHY),
        Write("api:replace_reader", {"successor": f"{at.name}-spare", **WHY}),
        Write("api:reminders", {"days": 3}),
        Write("api:exclude_case", {"replace": False, **WHY}),
        Write("api:corrections", WHY, ("api:correct_outcome",)),
        Write("api:decide_flag", {"returned": False, **WHY}),
        Write("api:query_read", {"text": "Why?"}),
        *_both("studies:query_fast", "api:query_fast"),
        Write("api:close_query", WHY),
        Write("api:study_ai", {"scorer": vendor, "threshold": 0.5, "compare": True}),
        Write("studies:drop_comparison", None, ("api:study_ai",)),
        Write("api:use_run", {"use": "none"}, ("api:study_ai",)),
        Write("studies:lock", signed, settled),
        Write("studies:unlock", signed, ("studies:lock",)),
        Write("analysis:download"),
    ]


def _of_reader(at: Addresses) -> list[Write]:
    reader, sitting = at.enrolment.reader, {"sitting": at.enrolment.sittings.count()}
    return [
        Write("viewer:sittings", cast.DISPLAY),
        Write("viewer:read", sitting | ANSWER),
        Write("viewer:flag", sitting | WHY),
        Write("viewer:amendments", {**sitting, **ANSWER, "replaces": 1, **WHY}),
        Write("viewer:sign", {"username": reader.username, "password": cast.PASSWORD, "count": 1}),
    ]
