from django.core.management import call_command
from drf_spectacular.drainage import GENERATOR_STATS
from drf_spectacular.validation import validate_schema


def test_the_models_need_no_new_migration(db):
    call_command("makemigrations", check=True, dry_run=True, verbosity=0)  # exits if they do


def test_the_schema_is_valid_and_describes_the_contract(db, client):
    schema = client.get("/api/v1/schema/?format=json").json()
    validate_schema(schema)
    assert not GENERATOR_STATS
    assert {"/api/v1/patients/", "/api/v1/smears/{smear_id}/sign/", "/api/v1/cohorts/export.csv"} <= set(
        schema["paths"]
    )
