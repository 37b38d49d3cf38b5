"""The product's settings, on a throwaway data folder and with quick password hashing.

The database is SQLite, unless TEST_DATABASE_URL names a PostgreSQL server.
"""

import atexit
import os
import shutil
import tempfile

for name in ("REDIS_URL", "WBC_DEMO", "WBC_URL", "WBC_AUDIT_KEY", "WBC_S3_URL", "WBC_PROXIES"):
    os.environ.pop(name, None)
os.environ["DATABASE_URL"] = os.environ.get("TEST_DATABASE_URL", "")
os.environ["WBC_DATA_DIR"] = tempfile.mkdtemp(prefix="wbcportal-tests-")
atexit.register(shutil.rmtree, os.environ["WBC_DATA_DIR"], ignore_errors=True)

from wbcportal.settings import *  # noqa: E402, F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
WHITENOISE_AUTOREFRESH = True  # or each test client would list the static files anew
