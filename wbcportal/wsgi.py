"""What the web server serves: waitress under `up`, and gunicorn in production."""

import gc
import os

from django.core.wsgi import get_wsgi_application
from django.urls import get_resolver

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "wbcportal.settings")
application = get_wsgi_application()

from wbcportal.ops.upgrades import refuse_unfit_data  # noqa: E402 (it needs the settings)

refuse_unfit_data()
get_resolver().check()  # imports the views now, and not during the first request
# A large smear or list makes a million objects and no garbage. Searching them all for some took half of its time.
gc.freeze()
gc.set_threshold(10_000)
