from django.urls import URLPattern, path

from analysis.api import clinical, exports, gallery, power, results, uploads

_COMPARISONS = "collections/<str:slug>/comparisons/"

urlpatterns: list[URLPattern] = [
    path(_COMPARISONS, clinical.Comparisons.as_view(), name="comparisons"),
    path(f"{_COMPARISONS}<int:pk>/", clinical.OneComparison.as_view(), name="comparison"),
    path(
        f"{_COMPARISONS}<int:pk>/roc.<str:kind>",
        clinical.ComparisonFigure.as_view(),
        name="comparison_figure",
    ),
    path(
        f"{_COMPARISONS}<int:pk>/inputs.csv",
        clinical.ComparisonInputs.as_view(),
        name="comparison_inputs",
    ),
    path("studies/<str:slug>/analyses/", results.Analyses.as_view(), name="analyses"),
    path("studies/<str:slug>/analyses/<int:pk>/", results.OneAnalysis.as_view(), name="analysis"),
    path(
        "studies/<str:slug>/analyses/<int:pk>/report.pdf",
        results.AnalysisReport.as_view(),
        name="analysis_report",
    ),
    path(
        "studies/<str:slug>/analyses/<int:pk>/figures/<slug:figure>.<str:kind>",
        results.AnalysisFigure.as_view(),
        name="analysis_figure",
    ),
    path("studies/<str:slug>/explorations/", results.Explorations.as_view(), name="explorations"),
    path(
        "studies/<str:slug>/explorations/<int:pk>/",
        results.OneExploration.as_view(),
        name="exploration",
    ),
    path("studies/<str:slug>/exports/", exports.Exports.as_view(), name="exports"),
    path(
        "studies/<str:slug>/exports/<int:pk>/archive.zip", exports.Archive.as_view(), name="archive"
    ),
    path("power/", power.Power.as_view(), name="power"),
    path("power/curve.<str:kind>", power.PowerCurve.as_view(), name="power_curve"),
    path(
        "table-analyses/<int:pk>/<slug:plot>.<str:kind>",
        uploads.TableFigure.as_view(),
        name="table_figure",
    ),
    path("tables/", uploads.Tables.as_view(), name="tables"),
    path("tables/<int:pk>/", uploads.Table.as_view(), name="table"),
    path("tables/<int:pk>/analyses/", uploads.TableAnalyses.as_view(), name="table_analyses"),
    path("table-analyses/<int:pk>/", uploads.OneTableAnalysis.as_view(), name="table_analysis"),
    path("studies/<str:slug>/gallery/", gallery.Gallery.as_view(), name="gallery"),
    path("studies/<str:slug>/gallery/cases/", gallery.GalleryCases.as_view(), name="gallery_cases"),
    path(
        "studies/<str:slug>/gallery/cases/<slug:code>/",
        gallery.GalleryCase.as_view(),
        name="gallery_case",
    ),
]
