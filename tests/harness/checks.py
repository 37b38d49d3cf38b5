"""What must hold after the faults."""

from collections import Counter

from tests.harness.work import cells_in_order

OF_A_CELL = ("place", "label", "predicted", "confidence", "counted", "possible_blast", "version", "outline")
ONCE = ("smear.registered", "image.stored", "cell.relabelled", "smear.signed", "report.printed")


def read_back(client, ledger):
    """Each smear as the API now gives it."""
    found = {}
    for name, entry in ledger.items():
        path = f"smears/{entry.smear}/"
        parts = {part: client.read(f"{path}{part}/") for part in ("images", "reports", "history")}
        found[name] = client.read(path) | parts | {"cells": cells_in_order(client, entry.smear)}
    return found


def result(smear):
    """All of a smear that does not depend on ids or on the time."""
    flags = smear["flags"] | {"raised": [flag["ground"] for flag in smear["flags"]["raised"]]}
    return {
        "status": smear["status"],
        "differential": smear["differential"],
        "flags": flags,
        "images": sorted((image["sha256"], image["status"], image["calibration"]) for image in smear["images"]),
        "cells": [[cell[name] for name in OF_A_CELL] for cell in smear["cells"]],
        "events": Counter(event["action"] for event in smear["history"] if event["action"] in ONCE),
    }


def problems(stack, client, ledger, reference):
    """`reference` has each smear's `result` in a run without faults."""
    found = []
    for name, smear in read_back(client, ledger).items():
        found += [f"{name}: {problem}" for problem in _problems(ledger[name], smear, reference[name])]
    if (stored := client.read("smears/")["count"]) != len(ledger):
        found.append(f"{stored} smears are stored, and {len(ledger)} were registered")
    if (verified := stack.portal.run("verify")).returncode:
        found.append(f"verify: {verified.stdout}{verified.stderr}")
    return found


def _problems(entry, smear, expected):
    cells, got = smear["cells"], result(smear)
    if entry.files - {image["sha256"] for image in smear["images"]}:
        yield "an acknowledged upload is lost"
    if entry.labels.items() - {(cell["id"], cell["label"]) for cell in cells if cell["labelled_by"]}:
        yield "an acknowledged edit is lost"
    if got["events"]["cell.relabelled"] != entry.edits:
        yield "the trail does not hold each edit once"
    if len(smear["reports"]) != entry.signed:
        yield f"it has {len(smear['reports'])} reports"
    if smear["status"] != ("signed" if entry.signed else "ready"):
        yield f"it ended {smear['status']}"
    if len({cell["place"] for cell in cells}) < len(cells):
        yield "a cell is doubled"
    if differing := [part for part in got if got[part] != expected[part]]:
        yield f"it differs from the run without faults in its {', '.join(differing)}"
