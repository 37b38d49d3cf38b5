"""Reports on their way out of a running portal, and its API's own docs."""

from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import psycopg
from playwright.sync_api import expect

from tests.support.lis import listening
from tests.system.portal import COMMAND, Portal, Script, wait_for
from tests.system.servers import free_port, postgresql, redis, running


def test_two_workers_deliver_what_is_signed_at_once_in_order_and_once(tmp_path):
    with postgresql() as url, redis(port := free_port()), listening() as lis:
        portal = Portal(tmp_path, DATABASE_URL=url, REDIS_URL=f"redis://127.0.0.1:{port}/0")
        with portal.up(), running(COMMAND, "worker", env=portal.env):
            staff, admin = portal.script("staff"), portal.script("admin")
            token = staff.session.headers["Authorization"].split()[1]
            lis.cues = ["drop", "AE"]
            admin.call("PATCH", "lis/", json=lis.settings).raise_for_status()

            def sign(_):
                script = Script(portal.url, token)
                count = {"edit": str(uuid4()), "name": "tally", "value": {"lymphocyte": 100}}
                script.sign(script.post(f"smears/{script.register()}/observations/", json=count)).raise_for_status()

            def declare(smear):
                retry = {"json": {"expected_images": 1}, "headers": {"Idempotency-Key": "one"}}
                return Script(portal.url, token).call("POST", f"smears/{smear}/uploads/", **retry).status_code

            with ThreadPoolExecutor(4) as pool:
                list(pool.map(sign, range(6)))
                assert set(pool.map(declare, [staff.register()] * 4)) <= {201, 409}
            wait_for(lambda: admin.call("GET", "lis/outbox/?state=delivered").json()["count"] == 6, pause=0.2)

            outbox = admin.call("GET", "lis/outbox/").json()["results"][::-1]
            sent = [message["MSH-10"] for message in lis.received]
            assert sent == [row["control_id"] for row in [outbox[0], outbox[0], *outbox]]
            assert staff.call("GET", f"smears/{outbox[0]['smear']}/reports/1/pdf/").content.startswith(b"%PDF")
            assert admin.call("POST", f"lis/outbox/{outbox[0]['id']}/send/").status_code == 200
            wait_for(lambda: len(lis.accepted) == 7)
            with psycopg.connect(url) as database:
                assert database.execute("SELECT count(*) FROM smears_upload").fetchone() == (1,)


def test_the_apis_docs_work_under_the_strict_policy_and_fetch_nothing_from_elsewhere(portal, open_page):
    with portal.up():
        page, fetched = open_page("about:blank"), []
        page.on("request", lambda request: fetched.append(request.url))
        page.goto(f"{portal.url}/api/v1/docs/")
        page.get_by_text("/api/v1/patients/", exact=True).click()
        expect(page.get_by_text("Idempotency-Key").first).to_be_visible()
        page.get_by_role("button", name="Try it out").click()
        page.get_by_role("button", name="Execute").click()
        expect(page.get_by_text("Authentication credentials were not provided")).to_be_visible()
        assert [url for url in fetched if not url.startswith((portal.url, "data:"))] == []
