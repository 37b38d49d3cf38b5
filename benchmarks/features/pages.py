"""Every page that only shows records, and the calls that find them, with years of records behind."""

from functools import partial
from uuid import uuid4

from benchmarks.bench import API, PAGE, Bench
from benchmarks.clock import timed
from benchmarks.inputs.images import files
from benchmarks.inputs.records import FIRST

PATIENT = f"/patients/{FIRST}/"
EVERYDAY = {
    "The worklist": ["/", "/?view=review", "/?view=referred", "/?view=calls"],
    "Signed and withdrawn smears": ["/?view=signed", "/?view=signed&page=190", "/?view=void"],
    "A patient": [PATIENT],
    "Registering and merging": ["/patients/", f"{PATIENT}new-smear/", f"{PATIENT}merge/{FIRST + 1}/"],
    "A signed report": ["/smears/1/report/"],
    "The phone's camera": ["/smears/{open}/camera/", "/smears/{open}/pair/"],
    "Import and held files": ["/import/", "/import/folders/", "/import/held/"],
}
OCCASIONAL = {
    "A folder of held files, with ten pictures": ["/import/held/{held}/"],
    "The audit trail": ["/audit/", "/audit/?page=50"],
    "The audit trail, filtered": ["/audit/?kind=signing", f"/audit/?patient={FIRST}", "/audit/?actor=nobody"],
    "The LIS's outbox": ["/lis/", "/lis/?all", "/lis/1/give-up/"],
    "Settings and status": [
        *(
            f"/settings/{name}"
            for name in ("", "users/", "users/1/", "thresholds/", "intervals/", "phrases/", "status/")
        ),
        *("/microscopes/", "/site-model/", "/cohorts/exports/"),
    ],
    "One's account, and the API's manual": ["/password/", "/two-step/", "/tokens/", "/api/v1/docs/"],
}
LISTS = {
    "The worklist": "smears/?view=open",
    "Signed and withdrawn smears": "smears/?status=signed",
    "Open calls": "calls/",
    "The audit trail": "audit/",
    "The LIS's outbox": "lis/outbox/",
    "Settings and status": "status/",
}
COUNTING = ("The audit trail", "The audit trail, filtered", "The LIS's outbox")  # they give a total over all records
QUERIES = ["bama", f"a{FIRST + 4321}", "n", "nobody"]


def browse(bench: Bench) -> None:
    script, page = bench.script, bench.page
    row = partial(bench.time, size=bench.stored, rounds=3, grows=False)
    places = {"open": script.register(), "held": _hold(bench)}
    for feature, addresses in (EVERYDAY | OCCASIONAL).items():
        load = partial(bench.load, [address.format(**places) for address in addresses])
        row(feature, PAGE, load, everyday=feature in EVERYDAY, grows=feature in COUNTING)
    for feature, path in LISTS.items():
        row(feature, API, partial(bench.get, path), grows=feature in COUNTING)

    page.goto("/")
    token = page.locator("#search [name=csrfmiddlewaretoken]").input_value()

    def typed(address: str, query: str) -> None:
        form = {"q": query, "csrfmiddlewaretoken": token}
        assert page.request.post(address, form=form, headers={"HX-Request": "true"}).ok

    def slowest(ask) -> float:
        return max(timed(partial(ask, query)) for query in QUERIES)

    # A search looks inside every name and number, so its job grows with them.
    for what, address in {"smears": "/", "patients": "/patients/find/"}.items():
        row(f"Search for {what}", PAGE, partial(slowest, partial(typed, address)), grows=True, everyday=True)
        ask = partial(slowest, lambda query, what=what: script.post(f"{what}/search/", json={"q": query}))
        row(f"Search for {what}", API, ask, grows=True)
    person = {"mrn": "new", "family_name": "Bamada", "given_name": "Lo", "birth_date": "1930-01-01"}
    row("Warn of duplicate patients", API, lambda: script.post("patients/duplicates/", json=person), grows=True)
    row("Register a patient and a smear", API, script.register)

    def merge_and_undo() -> None:
        script.post(f"patients/{FIRST}/merge/", json={"duplicate": FIRST + 1, "reason": "A benchmark"})
        script.post(f"patients/{FIRST + 1}/unmerge/", json={"reason": "A benchmark"})

    row("Merge two patients, and undo it", API, merge_and_undo)


def _hold(bench: Bench) -> int:
    """Files in a folder that no order has. Gives the id of one."""
    script, folder = bench.script, uuid4().hex
    sent = {f"{folder}/{name}": data for name, data in files(bench.images.of("munich", 10))}
    batch = f"bulk-uploads/{script.post('bulk-uploads/', json={'paths': [*sent]})['id']}/"
    script.post(f"{batch}confirm/", json={})
    held = [script.post(f"{batch}files/", data={"path": path}, files={"file": data}) for path, data in sent.items()]
    return held[0]["id"]
