import ssl
import subprocess

import pytest
from django.utils import timezone

from tests.support.lis import listening
from tests.system.servers import free_port, program
from wbcportal.audit.models import Event
from wbcportal.jobs import queue
from wbcportal.jobs.models import Job, State, Worker
from wbcportal.jobs.worker import drain
from wbcportal.reports import mllp
from wbcportal.reports.models import Delivery, Receiver
from wbcportal.smears.models import Smear

pytestmark = pytest.mark.slow

TALLY = {"segmented_neutrophil": 60, "lymphocyte": 40}


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    """The worker goes to sleep when nothing is due."""
    monkeypatch.setattr(queue, "SOON", 0)


@pytest.fixture
def lis(admin):
    with listening() as lis:
        assert admin.send("lis/", "patch", **lis.settings).status_code == 200
        yield lis


def signed(staff, accession, **order):
    smear = staff.counted(TALLY, accession=accession, **order)
    assert staff.sign(smear).status_code == 200
    return smear


def later(rounds=1):
    """The worker runs, as if each pause were over."""
    for _ in range(rounds):
        for table in (Delivery, Job):
            table.objects.update(due_at=timezone.now())
        drain()


def accessions(messages):
    return [message["OBR-3"] for message in messages]


def outbox(admin, query=""):
    return admin.get(f"lis/outbox/{query}")["results"][::-1]


def test_a_signed_report_is_delivered_once_and_is_the_same_as_its_download(staff, admin, lis):
    smear = signed(staff, "S1")
    drain()
    later()
    assert [message.segments for message in lis.received] == [staff.hl7(smear).segments]
    assert staff.get(f"smears/{smear}/reports/")[0]["lis"] == "delivered"
    assert Event.objects.filter(action="report.delivered", smear=smear).count() == 1


@pytest.mark.parametrize(
    ("cue", "problem"),
    [
        ("drop", "closed the connection"),
        ("stall", "No acknowledgement came"),
        ("another", "a different message"),
        ("nonsense", "not an HL7 acknowledgement"),
        ("AE", "answered AE"),
        ("CR", "answered CR"),
    ],
)
def test_a_failure_is_shown_and_retried_and_nothing_overtakes_it(staff, admin, lis, cue, problem, monkeypatch):
    for accession in ("S1", "S2", "S3"):
        signed(staff, accession)
    lis.cues = [cue, "trickle", "CA"]
    with monkeypatch.context() as short:
        short.setattr(mllp, "PATIENCE", 0.5 if cue == "stall" else mllp.PATIENCE)
        drain()
    assert problem in outbox(admin)[0]["problem"]
    assert problem in admin.browser.get("/lis/").text
    assert "not reaching the LIS" in admin.browser.get("/cohorts/").text
    later()
    assert accessions(lis.received) == ["S1", "S1", "S2", "S3"]
    assert lis.received[0]["MSH-10"] == lis.received[1]["MSH-10"] != lis.received[2]["MSH-10"]
    assert [(row["state"], row["problem"]) for row in outbox(admin)] == [("delivered", "")] * 3
    assert "not reaching the LIS" not in admin.browser.get("/cohorts/").text


def test_a_dead_lis_is_tried_for_ever_at_longer_pauses_while_the_worker_sleeps(staff, admin):
    admin.send("lis/", "patch", host="127.0.0.1", port=free_port(), tls=False)
    signed(staff, "S1")
    later(12)
    [row] = outbox(admin)
    assert (row["state"], row["attempts"]) == ("waiting", 12)
    assert "refused" in row["problem"]
    job = Job.objects.get(kind="delivery")
    assert job.state == State.WAITING
    assert 50 < (job.due_at - timezone.now()).total_seconds() <= 60
    assert Event.objects.filter(action="report.undelivered").count() == 1
    with listening() as lis:
        admin.send("lis/", "patch", **lis.settings)
        drain()
        assert accessions(lis.accepted) == ["S1"]


def test_a_stalled_lis_gives_way_to_an_analysis(staff, admin, lis, monkeypatch):
    monkeypatch.setattr(mllp, "PATIENCE", 60)
    monkeypatch.setattr(mllp, "BRIEF", 0.2)
    lis.cues = ["stall"]
    signed(staff, "S1")
    assert staff.smear(staff.smear_of({"lymphocyte": 1}))["status"] == "ready"
    assert "No acknowledgement came" in Event.objects.get(action="report.undelivered").reason
    assert "came in 60 s" not in Event.objects.get(action="report.undelivered").reason


def test_a_message_that_is_always_rejected_holds_up_its_own_patient_alone(staff, admin, lis):
    patient = staff.patient(family_name="Hidden")
    first, _, _ = signed(staff, "S1", patient=patient), signed(staff, "S2", patient=patient), signed(staff, "S3")
    lis.usual = lambda message: "AR" if message["OBR-3"] == "S1" else "AA"
    later(2)
    assert not lis.accepted
    later(2)
    assert accessions(lis.accepted) == ["S3"]
    assert [row["state"] for row in outbox(admin)] == ["rejected", "waiting", "delivered"]
    assert len(outbox(admin, "?state=rejected")) == 1

    assert "No order for Hidden" in staff.browser.get(f"/smears/{first}/report/").text
    for seen in (admin.browser.get("/lis/?all").text, str(outbox(admin))):
        assert "Hidden" not in seen
        assert ">S1" not in seen

    lis.usual = lambda message: "AA"
    later()
    assert accessions(lis.accepted) == ["S3", "S1", "S2"]


def test_an_admin_gives_up_a_message_with_a_reason_and_can_send_it_after_all(staff, admin, lis):
    signed(staff, "S1"), signed(staff, "S2")
    lis.cues = ["drop"]
    drain()
    stuck = outbox(admin)[0]["id"]
    assert "hold up those behind it" in admin.browser.get("/lis/").text
    assert outbox(admin)[0]["problem"] in admin.browser.post(f"/lis/{stuck}/give-up/", {"reason": " "}).text
    assert "It is given up" in admin.browser.post(f"/lis/{stuck}/give-up/", {"reason": "Typed in"}, follow=True).text
    assert admin.send(f"lis/outbox/{stuck}/give-up/", reason="Again").status_code == 409
    later()
    assert accessions(lis.accepted) == ["S2"]
    assert Event.objects.get(action="report.dropped").reason == "Typed in"
    assert admin.send(f"lis/outbox/{stuck}/send/").json()["state"] == "waiting"
    drain()
    assert accessions(lis.accepted) == ["S2", "S1"]


def test_reports_from_before_a_receiver_was_named_are_sent_only_if_the_admin_asks(staff, admin):
    signed(staff, "S1")
    drain()
    assert [(row["state"], row["attempts"]) for row in outbox(admin)] == [("unsent", 0)]
    assert admin.send(f"lis/outbox/{outbox(admin)[0]['id']}/send/").status_code == 409
    with listening() as lis:
        form = {"host": " 127.0.0.1 ", "port": lis.settings["port"]}
        assert admin.browser.post("/lis/", form).status_code == 302
        later()
        assert not lis.received
        assert "Also send the 1 report" in admin.browser.get("/lis/").text
        admin.browser.post("/lis/", form | {"send_backlog": "on"})
        drain()
        assert accessions(lis.accepted) == ["S1"]


def test_made_up_smears_never_reach_the_lis(staff, admin, lis, settings):
    drawn = staff.counted(TALLY)
    Smear.objects.filter(pk=drawn).update(synthetic=True)
    staff.sign(drawn)
    assert staff.hl7(drawn)["MSH-11"] == "T"
    settings.DEMO = True
    assert staff.hl7(signed(staff, "S1"))["MSH-11"] == "T"
    assert "demo sends nothing" in admin.send("lis/", "patch", send_backlog=True).json()["detail"]
    later()
    assert (lis.received, outbox(admin)) == ([], [])


@pytest.mark.parametrize("host", ["mllp://lis.invalid", "lis.invalid:2575", "a b", "a..b", "x" * 64])
def test_a_host_that_cannot_be_one_is_refused(admin, host):
    assert "Give only a host name" in admin.send("lis/", "patch", host=host).json()["detail"]
    assert "Give only a host name" in admin.browser.post("/lis/", {"host": host, "port": 2575}).text
    assert not Receiver.current().host


def test_an_admin_is_told_when_no_worker_is_there_to_send(staff, admin, lis):
    signed(staff, "S1")
    assert "no worker is running" in admin.browser.get("/lis/").text
    Worker.objects.create(name="one", seen_at=timezone.now())
    assert "none is being sent" not in admin.browser.get("/lis/").text


def test_tls_is_the_default_and_needs_a_trusted_certificate(staff, admin, lis, tmp_path, monkeypatch):
    assert Receiver().tls
    admin.send("lis/", "patch", tls=True)
    signed(staff, "S1")
    drain()
    assert outbox(admin)[0]["problem"]
    assert not lis.received

    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=lis"
    files = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([program("openssl"), *request.split(), *files], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with listening(context) as secure:
        admin.send("lis/", "patch", **secure.settings)
        drain()
        assert "not trusted" in outbox(admin)[0]["problem"]
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        later()
        assert accessions(secure.received) == ["S1"]
