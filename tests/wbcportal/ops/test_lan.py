"""`up --lan`'s addresses and certificates, and signing a phone in. tests/system has them over real HTTPS."""

import os
import socket
import stat
import time
from datetime import timedelta
from ipaddress import ip_address
from types import SimpleNamespace

import pytest
from cryptography import x509
from cryptography.x509.verification import PolicyBuilder, Store, VerificationError
from django.core.management import CommandError, call_command
from django.test import Client
from django.utils import timezone

from tests.support.drawings import drawn, saved_again
from tests.support.people import LEUKAEMIC, NORMAL, PASSWORD
from wbcportal.accounts import pairing
from wbcportal.accounts.actions import set_password
from wbcportal.ops import certificates, installation, lan, network
from wbcportal.smears import presence

NAMES = ["192.168.4.20", "bench.local"]


@pytest.fixture
def adapters(monkeypatch, settings, tmp_path):
    """A made-up computer, on which nothing listens."""
    found = {"lo": "127.0.0.1"}
    entries = lambda: {name: [SimpleNamespace(family=socket.AF_INET, address=at)] for name, at in found.items()}  # noqa: E731
    monkeypatch.setattr("psutil.net_if_addrs", entries)
    monkeypatch.setattr("psutil.net_if_stats", lambda: {name: SimpleNamespace(isup=name != "down") for name in found})
    monkeypatch.setattr("socket.gethostname", lambda: "Bench")
    monkeypatch.setattr("socket.socket", lambda *how, **more: pytest.fail("It would use the network."))
    monkeypatch.setattr(os, "environ", os.environ.copy())
    monkeypatch.setattr(installation, "LAST_ADDRESS", tmp_path / "address")
    for name in ("LAN_SERVER_KEY", "LAN_AUTHORITY_KEY", "LAN_AUTHORITY"):
        setattr(settings, name, tmp_path / name)
    return found


def verifies(server, authority, name):
    subject = x509.IPAddress(ip_address(name)) if name[0].isdigit() else x509.DNSName(name)
    try:
        PolicyBuilder().store(Store([authority.certificate])).build_server_verifier(subject).verify(
            server.certificate, []
        )
    except VerificationError:
        return False
    return True


def test_it_listens_on_the_private_addresses_that_a_phone_can_reach(adapters, settings):
    adapters |= {"down": "192.168.9.9", "eth1": "169.254.3.3", "eth2": "93.184.0.1"}
    with pytest.raises(CommandError, match="no private network"):
        call_command("up", lan=True)
    adapters |= {"docker0": "172.17.0.1", "eth0": "10.1.2.3", "wlan0": "192.168.4.20"}
    place = network.find(None, ["Smears.example.org", "*"])
    assert place.listen == ["192.168.4.20", "10.1.2.3", "127.0.0.1"]
    assert place.names == [*place.listen, "localhost", "bench.local", "smears.example.org"]
    assert network.find("127.0.0.1", []).listen == ["127.0.0.1"]
    with pytest.raises(CommandError, match="neither --no-tls"):
        call_command("up", lan=True, no_tls=True)


def test_the_certificate_is_made_once_and_its_authority_can_vouch_for_nothing_else(adapters, settings, tmp_path):
    server, authority = certificates.provide(NAMES)
    assert all(verifies(server, authority, name) for name in NAMES)
    assert certificates.provide(NAMES)[0].fingerprint == server.fingerprint
    assert stat.S_IMODE(settings.LAN_AUTHORITY_KEY.stat().st_mode) == 0o600
    assert b"PRIVATE" not in settings.LAN_AUTHORITY.read_bytes()
    for name, wanted in [
        ("bank.example", x509.DNSName("bank.example")),
        ("10.0.0.1", x509.IPAddress(ip_address("10.0.0.1"))),
    ]:
        other = certificates._issue(tmp_path / "other", x509.SubjectAlternativeName([wanted]), authority)
        assert not verifies(other, authority, name)
    settings.LAN_AUTHORITY_KEY.write_text("cut off")
    assert verifies(*certificates.provide(NAMES), NAMES[0])


def test_a_running_portal_follows_its_address_and_renews_in_time(adapters, monkeypatch):
    adapters["wlan0"], started = "192.168.4.20", []
    supervisor, running = SimpleNamespace(start_web=lambda host, port: started.append(host)), lan.Lan(None)
    monkeypatch.setattr(lan, "LOOK_EVERY", 0)
    running.serve(supervisor, 8000)
    trusted = running.authority
    del adapters["wlan0"]
    assert not running.follow(supervisor, 8000)
    adapters["wlan0"] = "192.168.4.21"
    assert running.follow(supervisor, 8000)
    assert (started[-1], installation.address()) == ("192.168.4.21,127.0.0.1", "https://192.168.4.21:8000")
    assert verifies(running.server, trusted, "192.168.4.21")
    assert not running.follow(supervisor, 8000)
    later = timezone.now() + timedelta(days=340)
    with monkeypatch.context() as clock:
        clock.setattr(timezone, "now", lambda: later)
        assert running.follow(supervisor, 8000)
    assert running.authority.fingerprint == trusted.fingerprint
    adapters["wlan0"] = "10.1.2.3"
    assert running.follow(supervisor, 8000)
    assert verifies(running.server, running.authority, "10.1.2.3")


def code_for(person, smear):
    return person.browser.post(f"/api/v1/smears/{smear}/camera/code/").json()["link"].partition("#")[2]


def opens(smear, code, phone=None):
    return (phone or Client()).post(f"/smears/{smear}/pair/", {"code": code}, follow=True).templates[
        0
    ].name == "smears/camera.html"


def test_a_code_works_once_for_its_own_smear_and_not_for_long(staff, monkeypatch):
    smear, other = staff.register(), staff.register()
    code = code_for(staff, smear)
    assert [opens(other, code), opens(smear, code[:-1]), opens(smear, ""), opens(smear, "é:\0:")] == [False] * 4
    assert [opens(smear, code), opens(smear, code)] == [True, False]
    code, later = code_for(staff, smear), time.time() + pairing.LIFE + 1
    with monkeypatch.context() as clock:
        clock.setattr(time, "time", lambda: later)
        assert not opens(smear, code)
    set_password(staff.user, "another long password", by="test")
    assert not opens(smear, code)


def test_no_code_is_made_for_a_token_or_where_no_phone_could_use_it(staff):
    path = f"/api/v1/smears/{staff.register()}/camera/code/"
    assert staff.api.post(path).status_code == 409
    assert "--lan" in staff.browser.post(path, headers={"Host": "localhost"}).json()["detail"]


def test_such_a_phone_hears_of_no_other_patient_until_a_password_is_given(staff):
    staff.counted(LEUKAEMIC, patient=staff.patient(family_name="Elsewhere"))
    first, second, phone = staff.register(), staff.register(), Client()
    assert all(opens(smear, code_for(staff, smear), phone) for smear in (first, second))
    for path in (f"/smears/{first}/camera/", f"/smears/{first}/pair/", "/sign-in/", "/nowhere/"):
        assert "Elsewhere" not in phone.get(path).text
    assert phone.get(f"/api/v1/smears/{first}/camera/").status_code == 200
    phone.post("/sign-in/", {"username": "sam", "password": PASSWORD})
    code = code_for(staff, first)
    assert [opens(first, code, phone), opens(first, code)] == [True, False]
    assert "Elsewhere" in phone.get("/").text


def test_a_photo_of_cells_that_were_seen_before_adds_none_whichever_view_is_kept(staff, no_pause):
    [(name, data)] = drawn(lymphocyte=1)
    files = [(name, data), ("again.jpg", saved_again(data, quality=60))]
    for order in (files, files[::-1]):
        photos = staff.get(f"smears/{staff.analysed(order)}/camera/")["images"]
        assert [(photo["leukocytes"], photo["repeated"]) for photo in photos] == [(0, 1), (1, 0)]


def test_the_signer_hears_of_a_phone_that_fell_silent_unless_it_had_sent_everything(staff, monkeypatch):
    lost, put_away = staff.counted(NORMAL), staff.counted(NORMAL)
    for smear in (lost, put_away):
        staff.get(f"smears/{smear}/camera/")
    assert staff.send(f"smears/{put_away}/camera/", "delete").status_code == 204
    before = staff.get(f"smears/{lost}/review/")["stamp"]
    monkeypatch.setattr(presence, "GONE", timedelta(0))
    assert "phone" in staff.get(f"smears/{lost}/review/?stamp={before}")["signing"]["comment_on"][0]
    assert [staff.sign(smear).status_code for smear in (lost, put_away)] == [400, 200]
