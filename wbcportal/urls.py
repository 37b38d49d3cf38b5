from django.urls import include, path, register_converter

from wbcportal.ops.health import healthz
from wbcportal.smears.converters import Id

register_converter(Id, "id")
urlpatterns = [
    path("", include("wbcportal.pages.urls")),
    path("api/v1/", include("wbcportal.api.urls")),
    path("healthz", healthz),
]
handler400 = "wbcportal.pages.errors.unreadable"
handler403 = "wbcportal.pages.errors.forbidden"
handler404 = "wbcportal.pages.errors.not_found"
handler500 = "wbcportal.pages.errors.broken"
