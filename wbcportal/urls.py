from django.urls import include, path

from wbcportal.ops.health import healthz

urlpatterns = [
    path("", include("wbcportal.pages.urls")),
    path("api/v1/", include("wbcportal.api.urls")),
    path("healthz", healthz),
]
handler403 = "wbcportal.pages.errors.forbidden"
handler404 = "wbcportal.pages.errors.not_found"
handler500 = "wbcportal.pages.errors.broken"
