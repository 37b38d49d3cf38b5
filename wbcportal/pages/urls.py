from django.contrib.auth.views import LogoutView
from django.urls import path

from wbcportal.pages import accounts, admin, calls, lis, reports, smears, worklist

urlpatterns = [
    path("", worklist.worklist, name="worklist"),
    path("sign-in/", accounts.sign_in, name="sign-in"),
    path("sign-out/", LogoutView.as_view(), name="sign-out"),
    path("setup/<str:key>/", accounts.first_user, name="first-user"),
    path("password/", accounts.change_password, name="change-password"),
    path("password/<id:user_id>/<str:key>/", accounts.choose_password, name="choose-password"),
    path("patients/", smears.choose_patient, name="choose-patient"),
    path("patients/find/", smears.find_patient, name="find-patient"),
    path("patients/<id:patient_id>/new-smear/", smears.new_smear, name="new-smear"),
    path("smears/next/", worklist.next_smear, name="next-smear"),
    path("smears/<id:smear_id>/", smears.smear, name="smear"),
    path("smears/<id:smear_id>/report/", reports.report, name="report"),
    path("smears/<id:smear_id>/report/<id:version>/", reports.report, name="report"),
    path("lis/", lis.lis, name="lis"),
    path("lis/<id:delivery_id>/send/", lis.send_now, name="send-now"),
    path("lis/<id:delivery_id>/give-up/", lis.give_up, name="give-up"),
    path("calls/alert/", calls.alert, name="call-alert"),
    path("cohorts/", admin.cohorts, name="cohorts"),
    path("audit/", admin.audit, name="audit"),
    path("settings/", admin.site, name="site"),
    path("microscopes/", admin.microscopes, name="microscopes"),
    path("microscopes/<id:microscope_id>/retire/", admin.retire, name="retire-microscope"),
]
