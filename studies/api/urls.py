from django.urls import URLPattern, URLResolver, include, path

from studies.api import ai, cases, dashboard, follow_up, protocol, readers, sample, studies

_signed = studies.SignedAct.as_view()

one_reader = [
    path("link/", readers.NewLink.as_view(), name="renew_link"),
    path("qualifications/", readers.Qualify.as_view(), name="qualifications"),
    path("withdraw/", readers.Withdraw.as_view(), name="withdraw"),
    path("replace/", readers.Replace.as_view(), name="replace_reader"),
    path("sittings/", readers.Sittings.as_view(), name="sittings"),
    path("remind/", dashboard.Remind.as_view(), name="remind"),
]

one_study: list[URLPattern | URLResolver] = [
    path("", studies.OneStudy.as_view(), name="study"),
    path("clone/", studies.CloneStudy.as_view(), name="clone"),
    path("open/", studies.OpenStudy.as_view(), name="open"),
    path("settings/", protocol.Settings.as_view(), name="settings"),
    path("protocols/", protocol.Protocols.as_view(), name="protocols"),
    path("sample/", sample.TheSample.as_view(), name="sample"),
    path("sample/preview/", sample.Foresee.as_view(), name="foresee"),
    path("training/", sample.TheTrainingSet.as_view(), name="training_set"),
    path("training/remove/", sample.RemoveTraining.as_view(), name="remove_training"),
    path("contexts/", sample.Contexts.as_view(), name="study_contexts"),
    path("contexts/reopen/", sample.ReopenContexts.as_view(), name="reopen_contexts"),
    path("sites/", readers.Sites.as_view(), name="sites"),
    path("candidates/", readers.Candidates.as_view(), name="candidates"),
    path("invitations/", readers.Invite.as_view(), name="invite_reader"),
    path("readers/", readers.Readers.as_view(), name="readers"),
    path("readers/<int:pk>/", include(one_reader)),
    path("signatures/", readers.Signatures.as_view(), name="signatures"),
    path("dashboard/", dashboard.Progress.as_view(), name="dashboard"),
    path("fast-reads/", dashboard.FastReads.as_view(), name="fast_reads"),
    path("reminders/", dashboard.Reminders.as_view(), name="reminders"),
    path("flags/", follow_up.Flags.as_view(), name="flags"),
    path("flags/<int:pk>/decide/", follow_up.DecideFlag.as_view(), name="decide_flag"),
    path("reads/", follow_up.FindReads.as_view(), name="find_reads"),
    path("reads/<int:pk>/", follow_up.OneRead.as_view(), name="read"),
    path("reads/<int:pk>/query/", follow_up.Ask.as_view(), name="query_read"),
    path("reads/<int:pk>/query/fast/", follow_up.AskWhyFast.as_view(), name="query_fast"),
    path("queries/", follow_up.Queries.as_view(), name="queries"),
    path("queries/<int:pk>/close/", follow_up.CloseQuery.as_view(), name="close_query"),
    path("cases/", cases.Cases.as_view(), name="cases"),
    path("cases/<slug:code>/exclude/", cases.ExcludeCase.as_view(), name="exclude_case"),
    path("corrections/", cases.Corrections.as_view(), name="corrections"),
    path("ai/", ai.StudyAi.as_view(), name="study_ai"),
    path("ai/<int:pk>/", ai.UseRun.as_view(), name="use_run"),
    path("ai/release/", ai.ReleaseAi.as_view(), name="release_ai"),
    path("ai/override/", _signed, {"page": "ai"}, name="override"),
    *(path(f"{act}/", _signed, {"page": act}, name=act) for act in ("lock", "unlock", "unblind")),
]

urlpatterns = [
    path("studies/", studies.Studies.as_view(), name="studies"),
    path("studies/<str:slug>/", include(one_study)),
]
