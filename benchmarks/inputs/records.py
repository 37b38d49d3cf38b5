"""Years of records: a few smears that were really analysed and signed, and varied copies of their rows."""

import json
import random
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.inputs.images import Images, files, label_truly
from tests.support.zips import zipped
from tests.system.portal import PASSWORD, Portal, Script

USER = "everyone"
REAL, CELLS = 6, 60  # smears, and in each
FIRST = 1001  # the id of the first copy
EVENTS = 10  # a smear
SYLLABLES = [first + second for first in "bdfghjklmnprstvz" for second in ("a", "e", "i", "o", "u", "an", "er")]
USUAL = [55, 30, 7, 3, 1, 2, 2]  # of 100 cells


@dataclass(frozen=True)
class Start:
    folder: Path
    token: str


def first_smears(folder: Path, images: Images) -> Start:
    """Some have a critical WBC, and so a call."""
    portal = Portal(folder)
    roles = ["--role=staff", "--role=pathologist", "--role=admin"]
    portal.run("adduser", USER, *roles, "--password-stdin", stdin=PASSWORD).check_returncode()
    token = portal.run("token", USER).stdout.split()[-1]
    with portal.up():
        script = Script(portal.url, token)
        for number in range(REAL):
            samples = images.of("hopkins", CELLS, skip=2000 + number * CELLS)
            smear = script.register(expected_images=1, wbc=7 if number % 3 else 0.3)
            script.finished(script.upload(smear, [("cells.zip", zipped(files(samples)))]))
            script.decide_and_sign(label_truly(script, smear, samples))
    return Start(portal.folder, token)


def multiply(database: Path, smears: int) -> None:
    """Over five years, three smears a patient. The last one in a hundred is still open. They have no images."""
    patients, signed, chance = smears // 3, smears - smears // 100, np.random.default_rng(0)
    patient, source = f"{FIRST} + i * 7919 % {patients}", f"1 + i % {REAL}"
    moment = _spread(smears)
    with closing(sqlite3.connect(database)) as connection, connection:
        connection.execute("PRAGMA journal_mode=OFF")
        connection.execute("PRAGMA cache_size=-200000")
        connection.create_function("name", 2, _name)
        connection.create_function("shares", 2, _shares)
        connection.create_function("pairs", 1, lambda pairs: _pairs(pairs, chance))

        def copy(table: str, count: int, where: str, **changed: str) -> None:
            columns = [column[1] for column in connection.execute(f"PRAGMA table_info({table})")]
            values = ", ".join(({"id": "i"} | changed).get(column, f'"{column}"') for column in columns)
            numbers = f"n(i) AS (SELECT {FIRST} UNION ALL SELECT i + 1 FROM n WHERE i < {FIRST + count - 1})"
            real = f"real AS MATERIALIZED (SELECT * FROM {table})"
            rows = f"SELECT {values} FROM n CROSS JOIN real ON {where}"
            connection.execute(f"WITH RECURSIVE {numbers}, {real} INSERT INTO {table} {rows}")

        numbered = dict.fromkeys(["mrn", "mrn_key", "mrn_bare"], "'m' || i")
        named = {"family_name": "name(i, 3)", "given_name": "name(i, 2)"}
        named["search_text"] = "'m' || i || ' ' || name(i, 3) || ' ' || name(i, 2)"
        born = "date('1930-01-01', iif(i % 50, i * 7717 % 33000, 0) || ' days')"  # one in fifty stands for unknown
        copy("smears_patient", patients, "id = 1", birth_date=born, **numbered, **named)
        order = dict.fromkeys(["accession", "accession_key"], "'a' || i") | {"urgency": "i % 500"}
        order |= {"created_at": moment, "collected_at": moment, "status": f"iif(i < {FIRST + signed}, status, 'ready')"}
        copy("smears_smear", smears, f"id = {source}", patient_id=patient, **order)
        copy("jobs_job", smears, "kind = 'analysis' AND subject = 1 AND lane = 0", subject="i")
        own = {"smear_id": "i", "patient_id": patient}
        snapshot = f"iif({patient} < {FIRST + 2}, snapshot, '{{}}')"  # they are large, and only a merge reads these
        copy("smears_report", signed, f"id = {source}", snapshot=snapshot, collected_at=moment, **own)
        copy("reports_delivery", signed, f"id = {source}", report_id="i")
        closed = f"iif(i < {FIRST + signed - 50}, closed_at, NULL)"
        copy("smears_call", signed, "id = 1 AND i % 10 = 0", closed_at=closed, **own)
        case = {"day": f"date({moment})", "age": "i % 97", "priority": "iif(i % 9, 'routine', 'stat')"}
        case |= {"minutes": "5 + i * 37 % 9000 / 100.0", "agreement": "0.85 + i * 13 % 150 / 1000.0"}
        case |= {"shares": "shares(i, length(shares))", "machine_shares": "shares(-i, length(shares))"}
        case["pairs"] = f"iif(i < {FIRST + signed - 2000}, pairs, pairs(pairs))"
        copy("reports_case", signed, f"smear_id = {source}", **case, **own)
        [events] = connection.execute("SELECT max(id) FROM audit_event").fetchone()
        about = f"iif(smear IS NULL, NULL, {FIRST} + (i - {FIRST}) / {EVENTS})"
        copy("audit_event", EVENTS * smears, f"id = 1 + i % {events}", at=_spread(EVENTS * smears), smear=about)
        connection.commit()
        connection.execute("PRAGMA journal_mode=WAL")


def _spread(count: int) -> str:
    """The time of each of so many copies, as SQL."""
    return f"datetime('now', ((i - {FIRST + count}) * {5 * 365 / count}) || ' days')"


def _name(number: int, syllables: int) -> str:
    return "".join(random.Random(number * syllables).choices(SYLLABLES, k=syllables))


def _shares(number: int, length: int) -> bytes:
    """Packed percentages. The machine's, under the negative number, lie near the signed ones."""
    return _stock(length // 8)[int(number < 0), abs(number) % 5000].tobytes()


@cache
def _stock(classes: int) -> np.ndarray:
    chance = np.random.default_rng(0)
    signed = 100 * chance.dirichlet(np.resize(USUAL, classes) / 4, 5000)
    return np.array([signed, (signed + chance.normal(0, 1.5, signed.shape)).clip(0)], "<f8")


def _pairs(pairs: str, chance: np.random.Generator) -> str:
    return json.dumps([[*pair, 1 + int(chance.poisson(count))] for *pair, count in json.loads(pairs)])
