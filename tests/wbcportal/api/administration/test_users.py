from django.test import Client
from django_otp.plugins.otp_totp.models import TOTPDevice

from tests.support.people import PASSWORD


def sign_in(password):
    return Client().post("/sign-in/", {"username": "sam", "password": password}).status_code


def test_an_admin_lets_someone_back_in(staff, admin):
    user = f"users/{staff.user.pk}/"
    for _ in range(10):
        sign_in("wrong")
    assert sign_in(PASSWORD) == 429
    assert admin.send(user + "unlock/").status_code == 204
    assert sign_in(PASSWORD) == 302

    TOTPDevice.objects.create(user=staff.user)
    assert admin.get(user)["two_step"]
    assert admin.send(user + "reset-two-step/").status_code == 204
    assert not admin.get(user)["two_step"]

    link = admin.send(user + "reset-password/").json()["link"]
    assert sign_in(PASSWORD) == 200
    assert Client().post(link, {"password": "another good one", "again": "another good one"}).status_code == 302
    assert sign_in("another good one") == 302
    assert admin.send(f"users/{admin.user.pk}/reset-password/").status_code == 403
