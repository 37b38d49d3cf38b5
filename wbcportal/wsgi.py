"""What gunicorn serves in production."""

import os

from django.core.wsgi import get_wsgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "wbcportal.settings")
application = get_wsgi_application()

from wbcportal.ops.upgrades import refuse_unfit_data  # noqa: E402 (it needs the settings)

refuse_unfit_data()
