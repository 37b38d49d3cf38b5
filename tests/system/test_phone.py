"""`up --lan` on loopback, over real HTTPS: a desk and a phone at one smear, and putting a patient right."""

import hashlib
import re
import socket
import ssl
from http.client import HTTPSConnection
from urllib.parse import urlsplit

import cv2
import numpy as np
import psutil
import pytest
import requests
from playwright.sync_api import expect

from analysis.results import Layout
from tests.support.drawings import drawn
from tests.system.accessibility import violations
from tests.system.portal import PASSWORD, Portal

PHONE = {"viewport": {"width": 390, "height": 750}, "has_touch": True, "is_mobile": True, "ignore_https_errors": True}
GREY = cv2.imencode(".jpg", np.full((900, 1200, 3), 9, np.uint8))[1].tobytes()


@pytest.fixture(scope="module")
def lan(tmp_path_factory):
    with Portal(tmp_path_factory.mktemp("lan")).up("--lan", "--host", "127.0.0.1") as portal:
        portal.authority, portal.port = str(portal.folder / "lan-authority.crt"), urlsplit(portal.url).port
        setup = urlsplit(re.search(r"\S+/setup/\S+", portal.output)[0]).path
        portal.setup_statuses = [status_of(portal, setup, source) for source in ("127.0.0.2", "127.0.0.1")]
        portal.staff = portal.script("staff")
        portal.staff.session.verify, portal.staff.session.trust_env = portal.authority, False
        yield portal
    assert "Traceback" not in portal.output


def status_of(portal, path, source="127.0.0.1", method="GET", **headers):
    trust = ssl.create_default_context(cafile=portal.authority)
    trust.verify_flags |= ssl.VERIFY_X509_STRICT
    connection = HTTPSConnection("127.0.0.1", portal.port, context=trust, source_address=(source, 0), timeout=30)
    connection.request(method, path, headers=headers)
    return connection.getresponse().status


def check(page):
    assert violations(page) == []
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


@pytest.fixture
def desk(lan, open_page):
    page = open_page(f"{lan.url}/sign-in/", ignore_https_errors=True)
    page.get_by_label("User name").fill("staff-script")
    page.get_by_label("Password").fill(PASSWORD)
    press(page, "Sign in")
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()
    return page


def test_the_network_gets_https_and_nothing_else(lan):
    served = ssl.PEM_cert_to_DER_cert(ssl.get_server_certificate(("127.0.0.1", lan.port)))
    assert hashlib.sha256(served).digest().hex(" ").upper() in lan.output
    assert lan.setup_statuses == [403, 200]
    with socket.create_connection(("127.0.0.1", lan.port)):  # a phone that left before its handshake holds up nobody
        answer = lan.staff.session.get(f"{lan.url}/sign-in/", timeout=30)
    assert [cookie.secure for cookie in answer.cookies] == [True]
    assert "Strict-Transport-Security" not in answer.headers
    assert lan.staff.session.get(f"{lan.url}/authority.crt").content == (lan.folder / "lan-authority.crt").read_bytes()
    assert status_of(lan, "/api/v1/patients/", method="POST", **{"Content-Length": str(10**12)}) == 413
    with pytest.raises(requests.ConnectionError):
        lan.staff.session.get(f"http://127.0.0.1:{lan.port}/sign-in/")
    [web] = lan.children("web")
    [inner] = [
        each.laddr
        for each in web.net_connections()
        if each.status == psutil.CONN_LISTEN and each.laddr.port != lan.port
    ]
    assert (inner.ip, lan.staff.session.get(f"http://127.0.0.1:{inner.port}/sign-in/").status_code) == (
        "127.0.0.1",
        403,
    )


def test_a_phone_adds_fields_through_a_dropped_connection_and_a_lapsed_session(lan, desk, open_page):
    def scan():
        with desk.expect_response("**/camera/code/") as answer:
            press(desk, "New code" if desk.get_by_role("dialog").count() else "Use a phone…")
        link = answer.value.json()["link"]
        expect(desk.locator(".qr")).to_have_attribute("href", link)
        return link

    def photograph(data):
        with phone.expect_file_chooser() as camera:
            press(phone, "Photograph a field")
        assert camera.value.element.get_attribute("capture") == "environment"
        camera.value.set_files({"name": "image.jpg", "mimeType": "image/jpeg", "buffer": data})

    smear = lan.staff.register()
    fields = [drawn(Layout.FIELDS, seed, lymphocyte=1)[0][1] for seed in (11, 12, 13)]
    desk.goto(f"{lan.url}/smears/{smear}/")
    phone = open_page(scan(), **PHONE)
    check(desk)
    count, latest = phone.get_by_role("region", name="Patient and count"), phone.get_by_role("listitem").first
    expect(count).to_contain_text("Script, A")
    assert (phone.url, all(cookie["secure"] for cookie in phone.context.cookies())) == (f"{desk.url}camera/", True)
    photograph(fields[0])
    expect(latest).to_contain_text("1 leukocyte")
    photograph(GREY)
    expect(latest).to_contain_text("Unusable")
    photograph(b"no picture")
    expect(latest).to_contain_text("Not added")

    phone.context.set_offline(True)
    photograph(fields[1])
    expect(phone.get_by_role("alert").first).to_contain_text("1 photo not sent, and kept on this phone")
    check(phone)
    phone.context.set_offline(False)
    expect(count).to_contain_text("2 of 100 leukocytes")
    expect(latest).to_contain_text("1 leukocyte")

    phone.route("**/uploads/", lambda route: route.abort())
    photograph(fields[2])
    expect(latest).to_contain_text("Not sent yet")
    phone.locator("header form").evaluate("form => fetch(form.action, {method: 'POST', body: new FormData(form)})")
    expect(phone.get_by_text("You are signed out").locator("visible=true").first).to_be_visible()
    context = phone.context
    phone.close()
    phone = context.new_page()
    phone.goto(scan())
    expect(phone.get_by_role("region", name="Patient and count")).to_contain_text("3 of 100 leukocytes")

    expect(phone.get_by_role("listitem").first).to_contain_text("1 leukocyte")  # so none is unsent
    with phone.expect_response(lambda answer: answer.request.method == "DELETE") as put_away:
        phone.evaluate("dispatchEvent(new Event('pagehide'))")
    assert put_away.value.status == 204

    lan.staff.post(f"smears/{smear}/uploads/acknowledge/")  # the file that was no picture
    signed = lan.staff.sign(lan.staff.finished(smear), comment="Short")
    assert signed.ok, signed.text
    expect(phone.get_by_text("This smear is signed, and takes no more photos")).to_be_visible()
    expect(phone.get_by_role("button", name="Photograph a field")).to_have_count(0)


def test_a_duplicate_is_warned_of_then_merged_and_an_image_is_moved(lan, desk):
    script = lan.staff
    known = {"family_name": "Nováková", "given_name": "Eva", "birth_date": "1961-02-03"}
    right = script.register(script.post("patients/", json=known | {"mrn": "N-1"})["id"])
    wrong = script.upload(script.register(expected_images=2), drawn(seed=14, lymphocyte=2))
    desk.goto(f"{lan.url}/patients/")
    typed = {"Record number": "X-9", "Family name": "Eva", "Given name": "Novakova", "Date of birth": "1961-02-03"}
    for label, text in typed.items():
        desk.get_by_label(label).fill(text)
    press(desk, "Register patient")
    expect(desk.get_by_text("may be registered already")).to_be_visible()
    check(desk)
    desk.get_by_label("this is another person").check()
    press(desk, "Register patient")
    desk.get_by_role("link", name="correct or merge this one").click()
    desk.get_by_role("link", name="Compare with Nováková, Eva").click()
    desk.get_by_role("link", name="Keep the other one").click()
    expect(desk.get_by_text("All smears go under N-1")).to_be_visible()
    check(desk)
    desk.get_by_label("Reason").fill("Registered twice")
    desk.get_by_label("these are one person").check()
    press(desk, "Merge")
    expect(desk.get_by_role("link", name="Eva, Novakova · X-9")).to_be_visible()
    check(desk)

    script.finished(wrong)
    desk.goto(f"{lan.url}/smears/{wrong}/")
    press(desk, "Field viewer")
    press(desk, "Move to another smear…")
    desk.get_by_label("The right smear's accession").fill(script.smear(right)["accession"])
    desk.get_by_label("The slide is that of Nováková, Eva").check()
    desk.get_by_label("Reason").fill("The other slide")
    check(desk)
    press(desk, "Move 1 image")
    expect(desk.get_by_role("dialog")).to_have_count(0)
    assert [script.finished(each)["differential"]["leukocytes"] for each in (wrong, right)] == [1, 1]
