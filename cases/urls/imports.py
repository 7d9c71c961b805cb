from django.urls import path

from cases.views import imports, mappings

routes = [
    path("imports/new/", imports.open_import, name="open_import"),
    path("imports/<int:pk>/", imports.page, name="import"),
    path("imports/<int:pk>/links/<int:link>/remove/", imports.remove, name="remove_link"),
    path("imports/<int:pk>/links/<int:link>/mapping/", mappings.page, name="import_mapping"),
    path("imports/<int:pk>/start/", imports.start, name="start_import"),
    path("imports/<int:pk>/discard/", imports.discard, name="discard_import"),
]
