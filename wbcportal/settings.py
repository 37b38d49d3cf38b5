"""Django's settings. The environment variables are listed in docs/deployment.md."""

import re
from datetime import timedelta
from pathlib import Path
from urllib.parse import urlsplit

import django_stubs_ext
import environ

from wbcportal import __version__
from wbcportal.ops import assets, environment, folders

django_stubs_ext.monkeypatch()
env = environ.Env()

PACKAGE = Path(__file__).resolve().parent
ASSETS = PACKAGE if (PACKAGE / "templates").exists() else PACKAGE.parent  # a wheel, or a checkout

DEMO = env.bool("WBC_DEMO", False)
DATA_DIR = folders.data_folder(demo=DEMO)
try:
    folders.make_private(DATA_DIR)
    folders.check_format(DATA_DIR)
    SECRET_KEY = env.str("WBC_SECRET_KEY", "") or folders.secret_key(DATA_DIR)
except OSError as error:
    raise SystemExit(
        f"Cannot use the data folder {DATA_DIR}: {error.strerror}. Name another in WBC_DATA_DIR."
    ) from None

# The demo never opens a laboratory's database or broker, nor uses its key.
AUDIT_KEY = "" if DEMO else env.str("WBC_AUDIT_KEY", "")
AUDIT_KEY_FILE = DATA_DIR / "audit.key"
DATABASE_URL = "" if DEMO else env.str("DATABASE_URL", "")
REDIS_URL = "" if DEMO else environment.url("REDIS_URL", "redis://host/0")
S3_URL = "" if DEMO else env.str("WBC_S3_URL", "")
PUBLIC_URL = "" if DEMO else environment.url("WBC_URL", "https://smears.example.org").rstrip("/")
PROXIES = 0 if DEMO else environment.number("WBC_PROXIES", 0)
PULSE_FILE = env.str("WBC_PULSE_FILE", "")
JSON_LOG = env.str("WBC_LOG_FORMAT", "") == "json"
MORE_HOSTS = env.list("WBC_HOSTS", default=[])
LAN_URL, LAN_NAMES = env.str("WBC_LAN_URL", ""), env.list("WBC_LAN_NAMES", default=[])  # `up --lan` sets these
LAN_SERVER_KEY, LAN_AUTHORITY_KEY = DATA_DIR / "lan-server.key", DATA_DIR / "lan-authority.key"
LAN_AUTHORITY = DATA_DIR / "lan-authority.crt"

SQLITE = {
    "ENGINE": "django.db.backends.sqlite3",
    "NAME": DATA_DIR / folders.DATABASE,
    # SQLite has no row locks. IMMEDIATE makes writers queue at BEGIN, where they can wait, not fail halfway.
    "OPTIONS": {
        "transaction_mode": "IMMEDIATE",
        "timeout": 30,
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA fullfsync=ON",
    },
}
DATABASES = {"default": environment.database(DATABASE_URL) if DATABASE_URL else SQLITE}
DATABASES["default"] |= {"CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
MEDIA_ROOT = DATA_DIR / "files"
STORAGES: dict[str, dict[str, object]] = {
    "default": {"BACKEND": "wbcportal.lab.disk.DurableStorage"},
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
SLIDE_CACHE_BYTES = (
    environment.number("WBC_SLIDE_CACHE_GB", 30) * 2**30
)  # of slides fetched from a store that is no disk
if S3_URL:
    environment.require("s3")
    _s3 = {name: env.str(f"WBC_S3_{name.upper()}", "") for name in ("access_key", "secret_key", "region")}
    if not (_s3["access_key"] and _s3["secret_key"] and re.fullmatch(r"https?://[^/@]+/[^/]+(/.*)?", S3_URL)):
        raise SystemExit("S3 needs WBC_S3_URL as https://host/bucket, WBC_S3_ACCESS_KEY and WBC_S3_SECRET_KEY.")
    _s3 |= {"url": S3_URL, "region": _s3["region"] or "us-east-1"}
    STORAGES["default"] = {"BACKEND": "wbcportal.ops.s3.Bucket", "OPTIONS": _s3}

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "axes",
    "knox",
    "drf_spectacular_sidecar",
    "django_otp.plugins.otp_totp",
    "wbcportal.audit",
    "wbcportal.accounts",
    "wbcportal.lab",
    "wbcportal.jobs",
    "wbcportal.smears",
    "wbcportal.reports",
    "wbcportal.cohorts",
    "wbcportal.intake",
    "wbcportal.quality",
    "wbcportal.api",
    "wbcportal.ops",
]
MIDDLEWARE = [
    "wbcportal.ops.middleware.trace",
    "django.middleware.security.SecurityMiddleware",
    "wbcportal.ops.bodies.refuse_large",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "wbcportal.accounts.pairing.confine",
    "wbcportal.accounts.middleware.guard_responses",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "wbcportal.lab.middleware.apply_site",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "wbcportal.urls"
WSGI_APPLICATION = "wbcportal.wsgi.application"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "wbcportal.pages.frame.context",
            ]
        },
    }
]
FORM_RENDERER = "wbcportal.pages.frame.FormRenderer"
MESSAGE_STORAGE = "django.contrib.messages.storage.session.SessionStorage"  # a cookie would carry their text
STATIC_URL = f"static/{assets.fingerprint(ASSETS / 'static')}/"
STATICFILES_DIRS = [ASSETS / "static"]
WHITENOISE_USE_FINDERS = True  # so that nothing has to be collected first
WHITENOISE_MAX_AGE = 365 * 24 * 3600
TIME_ZONE = "UTC"  # pages show the site's own zone
USE_I18N = False

AUTH_USER_MODEL = "accounts.User"
AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "django.contrib.auth.backends.ModelBackend",
    "wbcportal.accounts.two_step.CodeBackend",
]
# The second is for passwords that were stored with it. Each moves to the first when it is next typed.
PASSWORD_HASHERS = ["wbcportal.accounts.hashers.Argon2", "django.contrib.auth.hashers.PBKDF2PasswordHasher"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{rule}Validator", "OPTIONS": options}
    for rule, options in [
        ("MinimumLength", {}),
        ("CommonPassword", {}),
        ("NumericPassword", {}),
        ("UserAttributeSimilarity", {"user_attributes": ["username", "full_name"]}),
    ]
]
LOGIN_URL = LOGOUT_REDIRECT_URL = "sign-in"
LOGIN_REDIRECT_URL = "worklist"
SESSION_COOKIE_AGE = 12 * 3600
SESSION_COOKIE_NAME = "wbc_demo_session" if DEMO else "wbc_session"
SESSION_EXPIRE_AT_BROWSER_CLOSE = True
AXES_FAILURE_LIMIT = 10
AXES_COOLOFF_TIME = timedelta(minutes=10)
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]  # an address alone would lock out the whole laboratory
AXES_USERNAME_CALLABLE = "wbcportal.accounts.sign_ins.attempted_name"
AXES_LOCKOUT_CALLABLE = "wbcportal.pages.errors.locked_out"
AXES_RESET_ON_SUCCESS = True
AXES_DISABLE_ACCESS_LOG = True  # the audit trail has it
AXES_SENSITIVE_PARAMETERS = ["username", "current", "again", "code", "comment", "reason"]  # or it stores their text
KNOX_TOKEN_MODEL = "knox.AuthToken"
OTP_TOTP_ISSUER = "wbcportal"

ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *MORE_HOSTS, *LAN_NAMES]
if LAN_URL:  # no HSTS, under which a browser offers no way past its warning about the certificate
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
if PUBLIC_URL:
    ALLOWED_HOSTS.append(urlsplit(PUBLIC_URL).hostname or "")
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
if PUBLIC_URL.startswith("https:"):
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = SECURE_SSL_REDIRECT = True
    SECURE_SSL_HOST = urlsplit(PUBLIC_URL).netloc
    SECURE_REDIRECT_EXEMPT = ["^healthz$", "^api/"]  # probes and scripts on this host do not pass the proxy
CSRF_FAILURE_VIEW = "wbcportal.pages.errors.stale_form"
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'self'"],
        "style-src": ["'self'", "'sha256-9xTiqzfwFaL2SGb1rmr8gysEwVVjIvqWAgmZgqFqpEE='"],  # OpenSeadragon's one rule
        "img-src": ["'self'", "data:"],
        "base-uri": ["'none'"],
        "form-action": ["'self'"],
        "frame-ancestors": ["'none'"],
        "object-src": ["'none'"],
    }
}

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "knox.auth.TokenAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["wbcportal.api.permissions.MayAct"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_PAGINATION_CLASS": "rest_framework.pagination.PageNumberPagination",
    "UNICODE_JSON": False,  # an error may echo half a surrogate pair, which UTF-8 cannot hold
    "PAGE_SIZE": 100,
    "DEFAULT_SCHEMA_CLASS": "wbcportal.api.schema.Schema",
    "EXCEPTION_HANDLER": "wbcportal.api.errors.respond",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "wbcportal",
    "DESCRIPTION": "Send `Authorization: Token …`. A token acts with its user's roles.",
    "VERSION": __version__,
    "PATH_CONVERTER_OVERRIDES": {"id": int},
    "COMPONENT_SPLIT_REQUEST": True,
    "SCHEMA_PATH_PREFIX": "/api/v1/",
    "SERVE_INCLUDE_SCHEMA": False,
    "POSTPROCESSING_HOOKS": ["wbcportal.api.schema.complete"],
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "plain": {
            "class": "wbcportal.ops.logs.Discreet",
            "format": "{asctime} {levelname} {name}: {message}",
            "style": "{",
        },
        "json": {"class": "wbcportal.ops.logs.Json"},
    },
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "json" if JSON_LOG else "plain"}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {
        "django": {"level": "WARNING"},
        "django.request": {"level": "ERROR"},
        "wbcportal": {"level": "INFO" if JSON_LOG else "WARNING"},
        "axes": {"level": "ERROR"},
        "waitress.queue": {"level": "ERROR"},
    },
}
