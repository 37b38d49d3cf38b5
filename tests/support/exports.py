"""An admin's exports, from the request to the file."""

from wbcportal.jobs.worker import drain


def download(admin, name):
    return admin.api.get(f"/api/v1/cohorts/{name}").getvalue()


def made(admin, kind, **options):
    started = admin.send("cohorts/exports/", kind=kind, **options)
    assert (started.status_code, started.json()["state"]) == (202, "waiting"), started.content
    drain()
    assert admin.get("cohorts/exports/")[0]["state"] == "done"
    return download(admin, f"exports/{started.json()['id']}/file/")
