from django.contrib.auth.decorators import login_not_required
from django.urls import include, path
from django.views.generic import TemplateView
from drf_spectacular.views import SpectacularAPIView

from wbcportal.api import calls, cohorts, edits, identity, images, lis, records, reports, review, signing

smear = [
    path("", records.OneSmear.as_view(), name="api-smear"),
    path("uploads/", images.Uploads.as_view()),
    path("uploads/acknowledge/", images.Acknowledgement.as_view()),
    path("images/", images.Images.as_view()),
    path("images/<id:image_id>/picture/", images.ImagePicture.as_view()),
    path("images/<id:image_id>/exclude/", review.Exclusion.as_view()),
    path("sheets/<uuid:sheet_id>/", images.SheetPicture.as_view()),
    path("review/", review.Review.as_view()),
    path("cells/", review.Cells.as_view()),
    path("cells/<id:cell_id>/explanation/", review.Explanation.as_view()),
    path("second-opinion/", review.SecondOpinion.as_view()),
    path("labels/", edits.Labels.as_view()),
    path("marks/", edits.Marks.as_view()),
    path("observations/", edits.Observations.as_view()),
    path("refer/", review.Referral.as_view()),
    path("retry/", review.Retry.as_view()),
    path("reanalyse/", review.Reanalysis.as_view()),
    path("void/", review.Voiding.as_view()),
    path("sign/", signing.Signing.as_view()),
    path("reports/", reports.Reports.as_view()),
    path("reports/<id:version>/pdf/", reports.Pdf.as_view(), name="report-pdf"),
    path("reports/<id:version>/hl7/", reports.Hl7.as_view(), name="report-hl7"),
    path("preliminary/", signing.Preliminary.as_view()),
    path("amend/", signing.Amending.as_view()),
    path("amend/abandon/", signing.Abandoning.as_view()),
    path("retract/", signing.Retracting.as_view()),
    path("move/", identity.Moving.as_view()),
    path("calls/", calls.SmearCalls.as_view()),
    path("calls/acknowledge/", calls.Acknowledging.as_view(), name="api-acknowledge-calls"),
    path("calls/attempts/", calls.Attempts.as_view()),
    path("calls/<id:call_id>/close/", calls.Closing.as_view()),
    path("history/", records.History.as_view()),
]
urlpatterns = [
    path("patients/", records.Patients.as_view()),
    path("patients/lookup/", records.PatientLookup.as_view()),
    path("patients/<id:patient_id>/", records.OnePatient.as_view()),
    path("patients/<id:patient_id>/correct/", identity.Correcting.as_view()),
    path("calls/", calls.OpenCalls.as_view()),
    path("microscopes/", records.Microscopes.as_view()),
    path("smears/", records.Smears.as_view()),
    path("smears/<id:smear_id>/", include(smear)),
    path("cohorts/export.csv", cohorts.Export.as_view(), name="cohort-export"),
    path("lis/", lis.Settings.as_view()),
    path("lis/outbox/", lis.Outbox.as_view()),
    path("lis/outbox/<id:delivery_id>/send/", lis.SendNow.as_view()),
    path("lis/outbox/<id:delivery_id>/give-up/", lis.GiveUp.as_view()),
    path("schema/", SpectacularAPIView.as_view(), name="api-schema"),
    path("docs/", login_not_required(TemplateView.as_view(template_name="api_docs.html"))),
]
