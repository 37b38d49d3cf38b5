"""`wbcportal up` on PostgreSQL and Redis, with a second worker beside it."""

from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import psycopg
import pytest

from tests.support.drawings import drawn
from tests.support.lis import listening
from tests.system.portal import COMMAND, Portal, Script, wait_for
from tests.system.servers import free_port, postgresql, redis, running


@pytest.fixture(scope="module")
def portal(tmp_path_factory):
    with postgresql() as url, redis(port := free_port()):
        portal = Portal(tmp_path_factory.mktemp("servers"), DATABASE_URL=url, REDIS_URL=f"redis://127.0.0.1:{port}/0")
        with portal.up(), running(COMMAND, "worker", env=portal.env):
            yield portal


@pytest.fixture(scope="module")
def staff(portal):
    return portal.script("staff")


@pytest.fixture
def lis():
    with listening() as lis:
        yield lis


def test_two_workers_deliver_what_is_signed_at_once_in_order_and_once(portal, staff, lis):
    admin = portal.script("admin")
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
        assert set(pool.map(declare, [declared := staff.register()] * 4)) <= {201, 409}
    wait_for(lambda: admin.call("GET", "lis/outbox/?state=delivered").json()["count"] == 6, pause=0.2)

    outbox = admin.call("GET", "lis/outbox/?state=delivered").json()["results"][::-1]
    sent = [message["MSH-10"] for message in lis.received]
    assert sent == [row["control_id"] for row in [outbox[0], outbox[0], *outbox]]
    assert staff.call("GET", f"smears/{outbox[0]['smear']}/reports/1/pdf/").content.startswith(b"%PDF")
    assert admin.call("POST", f"lis/outbox/{outbox[0]['id']}/send/").status_code == 200
    wait_for(lambda: len(lis.accepted) == 7)
    with psycopg.connect(portal.env["DATABASE_URL"]) as database:
        assert database.execute("SELECT count(*) FROM smears_upload WHERE smear_id = %s", [declared]).fetchone() == (1,)


def test_a_smear_is_analysed_given_a_second_opinion_and_signed(portal, staff):
    smear = staff.upload(staff.register(expected_images=4), drawn(lymphocyte=4))
    state = staff.finished(smear)
    staff.post(f"smears/{smear}/second-opinion/")
    review = wait_for(lambda: (r := staff.call("GET", f"smears/{smear}/review/").json())["opinion"]["seen"] and r)
    assert [(cell["label"], cell["disputed"]) for cell in review["cells"]] == [("lymphocyte", False)] * 4
    cells = staff.call("GET", f"smears/{smear}/cells/").json()
    assert [cell["measurements"]["diameter_um"] > 6 for cell in cells] == [True] * 4
    assert staff.sign(state, comment="Short").status_code == 200
    assert not list(portal.folder.glob("*.sqlite3"))
