from django.core.management import call_command


def test_the_models_need_no_new_migration(db):
    call_command("makemigrations", check=True, dry_run=True, verbosity=0)  # exits if they do
