"""The API keeps to its OpenAPI schema. It is called in this process, and no worker runs, so nothing leaves it."""

import json

import pytest
import schemathesis
from django.core.management import call_command
from django.core.signals import request_finished, request_started
from django.core.wsgi import get_wsgi_application
from django.db import close_old_connections, transaction
from drf_spectacular.management.commands.spectacular import Command
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode, checks

from tests.support.drawings import WORKED_CASE
from tests.support.people import Person
from wbcportal.reports.models import Delivery
from wbcportal.smears.models import Smear

pytestmark = pytest.mark.slow

EXAMPLES = 3  # for each call
# A schema cannot say that a password must be right or a date past, so input that fits it may still be refused.
# And the API reads "42" or 42.0 as 42, as scripts rely on, so input that does not fit may still be accepted.
UNFIT = [checks.positive_data_acceptance, checks.negative_data_rejection]


def test_the_schema_is_valid_and_has_no_warnings(db, tmp_path):
    call_command(Command(), validate=True, fail_on_warn=True, format="openapi-json", file=tmp_path / "schema.json")
    paths = json.loads((tmp_path / "schema.json").read_bytes())["paths"]
    assert {"/api/v1/patients/", "/api/v1/smears/{smear_id}/sign/", "/api/v1/cohorts/export.csv"} <= set(paths)


@pytest.fixture
def records(db):
    """A user with every role, and the ids of an open smear and of a signed one."""
    person = Person("all", "staff", "pathologist", "admin")
    smears = [person.smear_of(WORKED_CASE | {"blast": 0}, wbc=9) for _ in range(2)]
    assert person.sign(smears[1], comment="x").status_code == 200
    common = {"version": 1, "delivery_id": Delivery.objects.get().pk, "user_id": Person("other", "staff").user.pk}
    return person, [
        common
        | {"smear_id": smear.pk, "patient_id": smear.patient_id, "image_id": smear.images.get().pk}
        | {"cell_id": smear.cells.first().pk, "sheet_id": str(smear.sheets.first().pk)}
        for smear in Smear.objects.filter(pk__in=smears)
    ]


@pytest.fixture
def application():
    """As Django's own test client does, it leaves open the connection that holds the test's transaction."""
    for signal in (request_started, request_finished):
        signal.disconnect(close_old_connections)
    yield get_wsgi_application()
    for signal in (request_started, request_finished):
        signal.connect(close_old_connections)


def test_every_call_answers_as_the_schema_says(records, application, subtests):
    person, known_ids = records
    schema = schemathesis.openapi.from_wsgi("/api/v1/schema/?format=json", application)

    @settings(
        max_examples=EXAMPLES,
        derandomize=True,
        phases=[Phase.generate],
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    @given(data=st.data())
    def attempt(cases, data):
        case = data.draw(cases)
        for ids in known_ids if case.path_parameters else [{}]:
            if not spoils_path(case):
                case.path_parameters.update({name: ids[name] for name in case.path_parameters if name in ids})
            with transaction.atomic():
                case.call_and_validate(headers={"Authorization": person.token}, excluded_checks=UNFIT)
                transaction.set_rollback(True)

    for found in schema.get_all_operations():
        operation = found.ok()
        with subtests.test(operation.label):
            attempt(operation.as_strategy())
            if operation.body or operation.query:
                attempt(operation.as_strategy(GenerationMode.NEGATIVE))


def spoils_path(case):
    return any(place == "path" and part.mode.is_negative for place, part in case.meta.components.items())
