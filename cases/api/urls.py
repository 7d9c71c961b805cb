from django.urls import URLPattern, URLResolver, include, path

from cases.api import collections, contexts, corrections, exams, imports, mappings, truth

one_import = [
    path("", imports.OneImport.as_view(), name="import"),
    path("files/", imports.Files.as_view(), name="import_files"),
    path("tables/", imports.Tables.as_view(), name="import_tables"),
    path("sources/", imports.Sources.as_view(), name="import_sources"),
    path("sources/<int:link>/remove/", imports.RemoveSource.as_view(), name="remove_source"),
    path("sources/<int:link>/mapping/", mappings.TableMappingView.as_view(), name="mapping"),
    path("start/", imports.Start.as_view(), name="start_import"),
    path("discard/", imports.Discard.as_view(), name="discard_import"),
]

one_exam = [
    path("", exams.OneExam.as_view(), name="exam"),
    path("outcome/", corrections.CorrectOutcome.as_view(), name="correct_outcome"),
    path("check/", corrections.CheckExam.as_view(), name="check_exam"),
    path("images/<int:pk>/correct/", corrections.CorrectImage.as_view(), name="correct_image"),
    path("images/<int:pk>/exclude/", corrections.ExcludeImage.as_view(), name="exclude_image"),
    path("images/<int:pk>/mask/", corrections.MaskImage.as_view(), name="mask_image"),
]

one_collection: list[URLPattern | URLResolver] = [
    path("", collections.OneCollection.as_view(), name="collection"),
    path("erase-links/", collections.EraseLinks.as_view(), name="erase_links"),
    path("imports/", imports.Imports.as_view(), name="imports"),
    path("imports/<int:pk>/", include(one_import)),
    path("exams/", exams.Exams.as_view(), name="exams"),
    path("exams/<slug:code>/", include(one_exam)),
    path("facets/", exams.Facets.as_view(), name="facets"),
    path("search/", exams.FindExams.as_view(), name="search"),
    path("images/<slug:sha256>/<slug:kind>.jpg", exams.Thumbnail.as_view(), name="thumbnail"),
    path("contexts/", contexts.Contexts.as_view(), name="contexts"),
    path("truth/", truth.Truth.as_view(), name="truth"),
    path("terms/", truth.Terms.as_view(), name="terms"),
    path("splits/", truth.Splits.as_view(), name="splits"),
    path("cohorts/", truth.Cohorts.as_view(), name="cohorts"),
    path("cohorts/<int:pk>/", truth.OneCohort.as_view(), name="cohort"),
    path("cohorts/<int:pk>/cases.csv", truth.CohortCases.as_view(), name="cohort_members"),
]

urlpatterns = [
    path("collections/", collections.Collections.as_view(), name="collections"),
    path("collections/<str:slug>/", include(one_collection)),
]
