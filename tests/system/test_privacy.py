"""Where identifiers must not go, that nothing leaves the computer, and how the portal stands behind a TLS proxy."""

import re
import sqlite3
import stat
import subprocess
import sys
from base64 import b64decode
from contextlib import closing

import requests

from tests.support.drawings import drawn
from tests.system.portal import PASSWORD
from tests.system.servers import program

PATIENT = {"mrn": "MRN77123", "family_name": "Zymurgy", "given_name": "Quillon", "birth_date": "1961-07-19"}
ACCESSION = "ACC99417"
IDENTIFIERS = re.compile("|".join([*PATIENT.values(), ACCESSION]), re.IGNORECASE)


def open_to_others(folder):
    return [path for path in [folder, *folder.rglob("*")] if path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO)]


def traced(portal, trace):
    """Notes whatever any of its processes connects or sends to, from Python or from a library's own code."""
    options = ["--daemonize", "--follow-forks", "--seccomp-bpf", "--string-limit=0", "--output-append-mode"]
    portal.command[:0] = [program("strace"), *options, "--trace=connect,sendto,sendmsg,sendmmsg", f"--output={trace}"]


def addressed(trace):
    """A name's look-up shows as its name server's address."""
    found = re.findall(r'sa_family=AF_INET6?, sin6?_port=htons\((\d+)\)[^"]*"([^"]*)"', trace.read_text())
    return {f"http://{address}:{port}" for port, address in found}


def test_nothing_leaves_the_computer_and_no_identifier_reaches_a_log_a_url_or_a_file_name(portal, open_page, tmp_path):
    traced(portal, trace := tmp_path / "trace")
    (tmp_path / "cell.jpg").write_bytes(drawn(lymphocyte=1)[0][1])
    assert portal.run("analyze", tmp_path / "cell.jpg").returncode == 0
    with portal.up():
        staff, urls, fetched = portal.script("staff"), [], []
        portal.script("admin")
        with closing(sqlite3.connect(portal.folder / "broker.sqlite3")) as broker:
            broker.execute("CREATE TRIGGER keep BEFORE DELETE ON kombu_message BEGIN SELECT RAISE(IGNORE); END")
        patient = staff.post("patients/", json=PATIENT)["id"]
        order = {"patient": patient, "accession": ACCESSION, "collected_at": "2024-03-01T09:00:00Z"}
        smear = staff.post("smears/", json=order)["id"]
        staff.upload(smear, [(f"Zymurgy {ACCESSION}.jpg", drawn(lymphocyte=1)[0][1])])
        assert staff.call("POST", f"smears/{smear}/images/", files={"file": ("Zymurgy.jpg", b"no")}).status_code == 400
        state = staff.finished(smear)
        assert staff.sign(state, password="Zymurgy").status_code == 400
        assert staff.sign(state, comment="Zymurgy").status_code == 200
        download = staff.call("GET", f"smears/{smear}/reports/1/pdf/")
        urls.append(download.headers["Content-Disposition"])
        assert staff.call("GET", "docs/").ok and staff.call("GET", "schema/").ok

        # A crash whose message quotes the record, as PostgreSQL's do.
        with closing(sqlite3.connect(portal.folder / "wbcportal.sqlite3")) as database:
            database.execute(
                "CREATE TRIGGER fail BEFORE INSERT ON smears_upload BEGIN SELECT RAISE(ABORT, 'Zymurgy'); END"
            )
        assert staff.call("POST", "smears/", json=order | {"accession": "2", "expected_images": 1}).status_code == 500

        def visit(role, path):
            page = open_page(portal.url + path)
            page.on("request", lambda request: fetched.append(request.url))
            page.get_by_label("User name").fill(f"{role}-script")
            page.get_by_label("Password").fill(PASSWORD)
            page.keyboard.press("Enter")
            return page

        def note(page):
            urls.extend([page.title(), *page.eval_on_selector_all("a", "links => links.map(link => link.href)")])

        page = visit("staff", "/patients/")
        page.get_by_role("searchbox").fill("Zymurgy")
        page.get_by_text("MRN77123").wait_for()
        note(page)
        page.goto(portal.url)
        page.get_by_role("searchbox").fill(ACCESSION)
        page.get_by_role("link", name=ACCESSION).or_(page.get_by_role("link", name="Zymurgy")).first.wait_for()
        note(page)
        for path in (f"/smears/{smear}/", f"/smears/{smear}/report/"):
            page.goto(portal.url + path)
            page.get_by_text("MRN77123").first.wait_for()
            note(page)
        page = visit("admin", "/audit/")
        page.get_by_label("Record number").fill("MRN77123")
        page.keyboard.press("Enter")
        page.wait_for_url("**/audit/?patient=*")
        note(page)

    with closing(sqlite3.connect(portal.folder / "broker.sqlite3")) as broker:
        messages = [payload for (payload,) in broker.execute("SELECT payload FROM kombu_message")]
    bodies = [b64decode(re.search(r'"body": "([^"]*)"', message)[1]).decode() for message in messages]
    assert messages
    assert "IntegrityError" in portal.output
    texts = [portal.output, *urls, *fetched, *messages, *bodies, *map(str, portal.folder.rglob("*"))]
    assert list(filter(IDENTIFIERS.search, texts)) == []
    assert addressed(trace) == {portal.url}  # where `up` waits for its web server
    assert [url for url in fetched if not url.startswith((f"{portal.url}/", "data:"))] == []


def test_behind_a_tls_proxy(portal):
    portal.env["WBC_URL"] = "https://localhost"
    checked = portal.run("check", "--deploy", "--fail-level", "WARNING")
    assert checked.returncode == 0, checked.stderr
    with portal.up():
        own = (portal.folder / "address").read_text()
        plain = requests.get(f"{own}/sign-in/", allow_redirects=False)
        assert plain.headers["Location"] == "https://localhost/sign-in/"
        proxied = requests.get(f"{own}/sign-in/", headers={"X-Forwarded-Proto": "https"}, allow_redirects=False)
        assert (proxied.status_code, "Secure" in proxied.headers["Set-Cookie"]) == (200, True)
        assert requests.get(f"{own}/api/v1/smears/", allow_redirects=False).status_code == 401


def test_data_files_are_private_under_any_server_and_after_a_careless_copy(portal):
    assert portal.run("adduser", "sam", "--role", "staff").returncode == 0
    for name in ("wbcportal.sqlite3", "audit.key", "secret.key", "files"):
        (portal.folder / name).chmod(0o755)
    serve = "import wbcportal.wsgi; from django.conf import settings; (settings.DATA_DIR / 'new').touch()"
    subprocess.run([sys.executable, "-c", serve], env=portal.env, umask=0, check=True)
    assert open_to_others(portal.folder) == []
