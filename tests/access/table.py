"""Who may do what, for every address. Anyone else gets a 404, and a stranger the sign-in page."""

ROLES = {
    "X": "a stranger",
    "S": "an account with no role",
    "N": "the site's coordinator, who may create collections",
    "A": "an administrator",
    "L": "a coordinator of the collection alone",
    "C": "a coordinator of the study alone",
    "B": "a coordinator of both",
    "Z": "a coordinator of another study of the collection",
    "I": "an investigator",
    "M": "a monitor",
    "R": "the reader whose address it is",
    "O": "another reader",
    "W": "a withdrawn reader, at their own address",
}
GROUPS = {"anyone": "".join(ROLES), "accounts": "".join(ROLES)[1:], "team": "ACBIM", "-": ""}

# Reading these is itself recorded.
AUDITED = {
    "api:archive",
    "api:cohort_members",
    "analysis:clinical_inputs",
    "api:comparison_inputs",
    "cases:cohort_members",
}

# The name; who may GET; who may POST, with "=" for the same people. After "!" the test sends a
# valid form, and requires that it changes something for exactly these people.
_TABLE = """
accounts:sign_in                    anyone    =
accounts:code                       -         -
accounts:recover                    anyone    =
accounts:recover_with_help          anyone    =
accounts:accept                     anyone    =
accounts:sign_out                   -         accounts
accounts:account                    accounts  =
accounts:email                      accounts  =
accounts:password                   accounts  =
accounts:authenticator              accounts  =
accounts:authenticator_off          accounts  =
accounts:codes                      accounts  =
accounts:colleagues                 accounts  =
accounts:end_sessions               -         accounts
accounts:notices                    accounts  =
accounts:presence                   anyone    =
accounts:people                     A         =
accounts:invite                     A         !A
accounts:person                     A         =
accounts:vouch                      AM        !AM
accounts:renew                      -         A
accounts:lift_lockout               -         A
accounts:deactivate                 A         !A
accounts:reactivate                 A         =
accounts:team                       team      !ACB
accounts:revoke                     ACB       !ACB
status:site                         A         =
audit:site                          A         =
audit:trail                         team      =
jobs:progress                       team      =
jobs:cancel                         -         CBI
jobs:resume                         -         !CBI

cases:collections                   accounts  =
cases:create                        NB        =
cases:collection                    ALB       =
cases:import_list                   ALB       =
cases:erase_links                   LB        =
cases:exams                         LB        =
cases:search                        LB        =
cases:contact_sheet                 LB        =
cases:exam                          LB        =
cases:check_exam                    -         LB
cases:correct_image                 LB        =
cases:image                         LB        =
cases:preview                       LB        =
cases:thumbnail                     LB        =
cases:open_import                   -         LB
cases:import                        LB        =
cases:upload_table                  -         LB
cases:remove_link                   -         LB
cases:import_mapping                LB        =
cases:start_import                  -         LB
cases:discard_import                -         LB
cases:upload_file                   -         LB
cases:truth                         LB        =
cases:terms                         LB        =
cases:splits                        LB        =
cases:correct_outcome               LB        =
cases:edit_context                  LB        =
cases:context                       LB        =
cases:new_cohort                    LB        =
cases:cohort                        LB        =
cases:cohort_members                LB        =

studies:home                        accounts  =
studies:create                      LB        !LB
studies:clone                       B         !B
studies:study                       team      =
studies:sample                      CB        !CB
studies:preview                     CB        =
studies:composition                 team      =
studies:training                    CB        =
studies:remove_training             -         CB
studies:context                     CB        =
studies:review_again                -         CB
studies:design                      CB        !CB
studies:reading_setup               CB        !CB
studies:requirements                CB        !CB
studies:plan                        CB        !CB
studies:open                        -         !CB
studies:protocol                    team      =
studies:amend                       CB        !CB
studies:readers                     team      !CB
studies:reader                      team      =
studies:invite_reader               CB        !CB
studies:invite_successor            CB        !CB
studies:renew_link                  -         CB
studies:qualifications              CB        !CB
studies:withdraw                    CB        !CB
studies:replace_reader              CB        !CB
studies:add_site                    CB        !CB
studies:dashboard                   team      =
studies:remind                      -         CB
studies:reminders                   CB        !CB
studies:cases                       team      =
studies:exclude_case                CB        !CB
studies:adopt_corrections           B         !B
studies:ai                          team      !CBI
studies:choose_run                  CBI       !CBI
studies:go_without_ai               -         !CBI
studies:release_ai                  -         CBI
studies:follow_up                   team      -
studies:decide_flag                 CB        !CB
studies:query_read                  CBM       !CBM
studies:query_fast                  -         CBM
studies:close_query                 CBM       !CBM
studies:lock                        CBI       =
studies:unlock                      CBI       =
studies:unblind                     CBI       =
analysis:results                    team      !CBI
analysis:analysis                   team      =
analysis:report                     team      =
analysis:figure                     team      =
analysis:explorations               team      !CBI
analysis:exploration                team      -
analysis:exploration_figure         team      -
api:analyses                        team      !CBI
api:analysis                        team      -
api:analysis_report                 team      -
api:analysis_figure                 team      -
api:explorations                    team      !CBI
api:exploration                     team      -
analysis:gallery                    team      =
analysis:gallery_case               team      =
analysis:gallery_image              team      =
analysis:gallery_preview            team      =
analysis:gallery_thumbnail          team      =
api:gallery                         team      -
api:gallery_cases                   team      -
api:gallery_case                    team      -
analysis:power                      NALCBZIM  =
analysis:power_curve                NALCBZIM  =
api:power                           NALCBZIM  -
analysis:upload                     NALCBZIM  =
analysis:table_analysis             B         !B
analysis:table_progress             B         =
analysis:table_json                 B         =
analysis:table_figure               B         =
analysis:delete_table               -         !B
analysis:delete_table_analysis      -         !B
api:power_curve                     NALCBZIM  -
api:table_figure                    B         -
api:tables                          NALCBZIM  =
api:table                           B         -
api:table_analyses                  B         =
api:table_analysis                  B         -
analysis:exports                    A         !A
analysis:download                   -         !A

scoring:scorers                     NALCBZIM  =
scoring:collection                  LB        !LB
scoring:sources                     LB        !LB
scoring:override                    LB        =
scoring:run                         team      =
scoring:scores_csv                  team      =
studies:compare_run                 CBI       =
studies:drop_comparison             -         CBI
studies:override                    CBI       =
api:scorers                         NALCBZIM  -
api:sources                         LB        =
api:collection_runs                 LB        =
api:run                             team      -
api:run_scores                      team      -
api:run_scores_csv                  team      -
api:run_failures                    team      -
api:run_log                         team      -
api:study_ai                        team      CBI
api:use_run                         -         CBI
api:release_ai                      -         CBI
api:job                             team      -
api:cancel_job                      -         CBI
api:resume_job                      -         !CBI

scoring:imported_list               LB        !LB
scoring:imported                    LB        =
scoring:imported_upload             -         LB
scoring:imported_remove             -         LB
scoring:imported_discard            -         !LB
scoring:imported_lists              LB        -
api:result_imports                  LB        !LB
api:result_import                   LB        -
api:result_files                    LB        =
api:result_remove                   -         LB
api:result_preview                  -         LB
api:result_confirm                  -         LB
api:result_lines                    LB        -

scoring:mammoscreen                 NALCBZIM  =
scoring:mammoscreen_download        -         !A
scoring:mammoscreen_folder          -         A
api:mammoscreen                     NALCBZIM  -
api:mammoscreen_download            -         !A
api:mammoscreen_folder              -         A

scoring:points                      LB        =
scoring:new_point                   LB        =
scoring:fixed_point                 LB        !LB
api:points                          LB        =
api:fixed_points                    -         LB
api:point                           LB        -
analysis:clinical                   LB        =
analysis:clinical_new               LB        =
analysis:clinical_result            LB        =
analysis:clinical_figure            LB        =
analysis:clinical_inputs            LB        !LB
api:comparisons                     LB        =
api:comparison                      LB        -
api:comparison_figure               LB        -
api:comparison_inputs               LB        -

scoring:trainings                   LB        =
scoring:training                    LB        =
scoring:model_card                  LB        =
api:trainings                       LB        =
api:training                        LB        -
api:training_cancel                 -         !LB
api:training_resume                 -         LB

accounts:make_token                 NALCBZIM  =
accounts:revoke_token               -         !AM
accounts:api_docs                   NALCBZIM  =
api:schema                          NALCBZIM  -
api:me                              accounts  -
api:people                          A         =
api:person                          A         -
api:renew                           -         A
api:lift_lockout                    -         A
api:set_active                      -         A
api:revoke                          -         ACB
api:site_status                     A         -
api:site_trail                      A         -
api:site_team                       A         =
api:site_jobs                       A         -
api:collection_trail                ALB       -
api:collection_team                 ALB       =
api:collection_jobs                 ALB       -
api:study_trail                     team      -
api:study_team                      team      ACB
api:study_jobs                      team      -

api:collections                     accounts  NB
api:collection                      ALB       -
api:erase_links                     -         LB
api:imports                         ALB       LB
api:import                          LB        -
api:import_files                    LB        =
api:import_tables                   -         LB
api:import_sources                  LB        =
api:remove_source                   -         !LB
api:mapping                         LB        =
api:start_import                    -         LB
api:discard_import                  -         !LB
api:exams                           LB        -
api:exam                            LB        -
api:correct_outcome                 -         LB
api:check_exam                      -         LB
api:correct_image                   -         LB
api:exclude_image                   -         LB
api:mask_image                      -         LB
api:facets                          LB        -
api:search                          -         LB
api:thumbnail                       LB        -
api:contexts                        LB        =
api:truth                           LB        =
api:terms                           LB        =
api:splits                          -         LB
api:cohorts                         LB        =
api:cohort                          LB        -
api:cohort_members                  LB        -

api:studies                         accounts  LB
api:study                           team      -
api:clone                           -         B
api:open                            -         CB
api:settings                        team      CB
api:protocols                       team      CB
api:sample                          team      CB
api:foresee                         -         CB
api:training_set                    CB        =
api:remove_training                 -         CB
api:study_contexts                  CB        -
api:reopen_contexts                 -         CB
api:sites                           team      CB
api:candidates                      CB        -
api:invite_reader                   -         CB
api:readers                         team      CB
api:renew_link                      -         CB
api:qualifications                  -         CB
api:withdraw                        -         CB
api:replace_reader                  -         CB
api:sittings                        team      -
api:remind                          -         CB
api:signatures                      team      -
api:dashboard                       team      -
api:fast_reads                      team      -
api:reminders                       -         CB
api:flags                           team      -
api:decide_flag                     -         CB
api:find_reads                      CBM       -
api:read                            CBM       -
api:query_read                      -         CBM
api:query_fast                      -         CBM
api:queries                         team      -
api:close_query                     -         CBM
api:cases                           team      -
api:exclude_case                    -         CB
api:corrections                     team      B
api:override                        -         CBI
api:lock                            -         CBI
api:unlock                          -         CBI
api:unblind                         -         CBI
api:exports                         A         !A
api:archive                         A         -

viewer:preview_study                CBI       -
viewer:preview_study_image          CBI       -
viewer:preview_study_small_image    CBI       -
viewer:home                         accounts  =
viewer:agreement                    R         =
viewer:room                         R         =
viewer:reads                        R         =
viewer:amend                        R         =
viewer:reopen                       R         !R
viewer:queries                      R         !R
viewer:sign                         R         !R
viewer:receipt                      R         =
viewer:queue                        R         -
viewer:sittings                     -         !R
viewer:case                         R         -
viewer:image                        R         -
viewer:preview                      R         -
viewer:read                         -         !R
viewer:flag                         -         !R
viewer:amendments                   -         !R
"""


def _people(cell):
    return set(GROUPS.get(cell, cell))


# By name: who may GET, who may POST, and whether that POST must change something.
TABLE = {
    name: (_people(get), _people(get if post == "=" else post.lstrip("!")), post.startswith("!"))
    for name, get, post in map(str.split, filter(None, _TABLE.splitlines()))
}
