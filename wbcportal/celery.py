"""For Celery's own command line: `celery -A wbcportal.celery worker` does what `wbcportal worker` does."""

import os

import django

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "wbcportal.settings")
django.setup()

from wbcportal.jobs.worker import app  # noqa: E402 (it needs the models)
from wbcportal.ops.upgrades import refuse_unfit_data  # noqa: E402

refuse_unfit_data()

__all__ = ["app"]
