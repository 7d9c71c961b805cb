"""Settings, all from the environment. docs/running.md lists the variables."""

import zlib
from datetime import timedelta
from pathlib import Path

import django_stubs_ext
import environ
from django.utils.crypto import salted_hmac

from readerstudy.address import settings_for, site_url
from readerstudy.bucket import bucket_from
from readerstudy.home import secret_key
from readerstudy.smtp import smtp_options

django_stubs_ext.monkeypatch()
env = environ.Env()

HOME = Path(env.str("READERSTUDY_HOME", "") or "~/.readerstudy").expanduser().resolve()
S3 = bucket_from(env)
SECRET_KEY = secret_key(HOME)
SITE_URL = site_url(env.str("READERSTUDY_URL", ""))
IDLE_SECONDS = round(60 * env.float("READERSTUDY_IDLE_MINUTES", 15))
# Not an administrator's setting: one person must not be able to weaken every account.
_totp = env.str("READERSTUDY_REQUIRE_TOTP", "").lower()
REQUIRE_TOTP = _totp not in {"", "0", "false", "no", "off"}  # a misspelt "true" must not mean no
PASSWORD_DAYS = env.int("READERSTUDY_PASSWORD_DAYS", 0)
API_RATE = env.int("READERSTUDY_API_RATE", 600)  # requests a minute, for each token
IMPORT_FOLDERS = [Path(folder) for folder in env.list("READERSTUDY_IMPORT_FOLDERS", default=[])]
WEIGHTS_FOLDER = env.str("READERSTUDY_WEIGHTS_FOLDER", "")
# What a proxy in front does: its header with the client's address, and where it has stored files.
ADDRESS_HEADER = env.str("READERSTUDY_ADDRESS_HEADER", "")
ACCEL_PREFIX = env.str("READERSTUDY_ACCEL_PREFIX", "")
# The restricted role that `setup`, run as the database's owner, provides.
SITE_ROLE = env.str("READERSTUDY_SITE_ROLE", "")
SITE_ROLE_PASSWORD = env.str("READERSTUDY_SITE_ROLE_PASSWORD", "")
MAIL_FROM = env.str("READERSTUDY_MAIL_FROM", "")
SMTP = smtp_options(env.str("READERSTUDY_SMTP_URL", ""), MAIL_FROM)

# A wheel carries templates and static files inside this package; a checkout has them beside it.
_package = Path(__file__).resolve().parent
ASSETS = _package / "assets" if (_package / "assets").is_dir() else _package.parent

DEBUG = False
ROOT_URLCONF = "readerstudy.urls"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
TIME_ZONE = "UTC"
USE_I18N = False

INSTALLED_APPS = [
    "demo",
    "analysis",
    "viewer",
    "studies",
    "scoring",
    "cases",
    "readerstudy",
    "readerstudy.accounts",
    "readerstudy.audit",
    "readerstudy.jobs",
    "axes",
    "django_htmx",
    "drf_spectacular_sidecar",
    "rest_framework",
    "django.forms",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
]

MIDDLEWARE = [
    "readerstudy.status.health.HealthMiddleware",
    "readerstudy.proxy.ProxyMiddleware",
    "django.middleware.security.SecurityMiddleware",
    "readerstudy.https.HttpsOnlyMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "csp.middleware.CSPMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "readerstudy.accounts.idle.IdleMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "readerstudy.accounts.duties.DutyMiddleware",
    "readerstudy.pages.PageMiddleware",
    "axes.middleware.AxesMiddleware",
]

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
                "readerstudy.accounts.navigation.navigation",
            ]
        },
    }
]
FORM_RENDERER = "readerstudy.pages.FormRenderer"

if env.str("DATABASE_URL", ""):
    DATABASES = {"default": env.db("DATABASE_URL")}
else:
    DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": HOME / "site.sqlite3"}}
# The first submit on a new connection takes several times as long as the next.
DATABASES["default"] |= {"CONN_MAX_AGE": 900, "CONN_HEALTH_CHECKS": True}
if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    DATABASES["default"]["OPTIONS"] = {
        # Writers queue for the one lock instead of failing on it.
        "transaction_mode": "IMMEDIATE",
        "timeout": 20,
        # FULL: an acknowledged read survives a power cut. Without recursive triggers,
        # INSERT OR REPLACE would pass the append-only triggers.
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL;"
        "PRAGMA recursive_triggers=ON; PRAGMA secure_delete=ON",
    }
else:
    # A host that loses power closes no connection, and the defaults would wait hours for it.
    DATABASES["default"]["OPTIONS"] = {
        "connect_timeout": 10,
        "keepalives_idle": 30,
        "keepalives_interval": 10,
        "tcp_user_timeout": 60_000,
    } | DATABASES["default"].get("OPTIONS", {})

STORAGES = {
    "default": {
        "BACKEND": "readerstudy.storage.DurableStorage",
        "OPTIONS": {"location": HOME / "files"},
    },
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
if S3:
    STORAGES["default"] = {
        "BACKEND": "readerstudy.s3.BucketStorage",
        "OPTIONS": {"bucket": S3, "folder": "files/"},
    }

# The address changes with the content, so browsers cache for ever and never mix two versions.
_static = sorted(path for path in (ASSETS / "static").rglob("*") if path.is_file())
STATIC_URL = f"/static/{zlib.crc32(b''.join(path.read_bytes() for path in _static)):08x}/"
STATICFILES_DIRS = [ASSETS / "static"]
WHITENOISE_USE_FINDERS = True
WHITENOISE_MAX_AGE = 365 * 24 * 3600

REDIS_URL = env.str("REDIS_URL", "")
CELERY_BROKER_URL = REDIS_URL or "memory://localhost"
CELERY_BROKER_TRANSPORT_OPTIONS: dict[str, object] = (
    {
        # Two sites on one Redis database must not take each other's job ids.
        "global_keyprefix": salted_hmac("queues", "", SECRET_KEY).hexdigest()[:12],
        # No request waits for an absent Redis: the sweep delivers its job later.
        "max_retries": 0,
        "socket_connect_timeout": 2,
        "socket_timeout": 10,
    }
    if REDIS_URL
    else {"polling_interval": 0.05}
)
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_TASK_DEFAULT_QUEUE = "default"
CELERY_TASK_IGNORE_RESULT = True
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False

AUTH_USER_MODEL = "accounts.User"
AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "django.contrib.auth.backends.ModelBackend",
]
_validation = "django.contrib.auth.password_validation"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"{_validation}.MinimumLengthValidator", "OPTIONS": {"min_length": 12}},
    {"NAME": f"{_validation}.CommonPasswordValidator"},
    {"NAME": f"{_validation}.NumericPasswordValidator"},
    {
        "NAME": f"{_validation}.UserAttributeSimilarityValidator",
        "OPTIONS": {"user_attributes": ["username", "name"]},
    },
]
LOGIN_URL = LOGOUT_REDIRECT_URL = "accounts:sign_in"
LOGIN_REDIRECT_URL = "studies:home"
SESSION_ENGINE = "readerstudy.accounts.sessions"
SESSION_EXPIRE_AT_BROWSER_CLOSE = True

AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=30)
AXES_RESET_ON_SUCCESS = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
# By name, because a whole hospital shares one address.
AXES_LOCKOUT_PARAMETERS = ["username"]
AXES_USERNAME_CALLABLE = "readerstudy.accounts.identity.lockout_name"
AXES_LOCKOUT_CALLABLE = "readerstudy.accounts.identity.lockout_page"
AXES_DISABLE_ACCESS_LOG = True  # sign-ins are in the audit trail

SILENCED_SYSTEM_CHECKS = [
    "axes.W006",  # lockout is by name alone: see above
    "security.W005",  # HSTS for subdomains: they are the hospital's, not this site's
    "security.W008",  # HttpsOnlyMiddleware refuses plain HTTP, where a redirect could loop
    "security.W021",  # HSTS preloading is for the owner of a whole public domain to decide
]

# Allowed hosts, trusted origins, secure cookies and HSTS. `serve --listen` sets them anew.
globals().update(settings_for(SITE_URL))
CSRF_FAILURE_VIEW = "readerstudy.pages.stale_form"
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'none'"],
        "script-src": ["'self'"],
        "style-src": ["'self'"],
        "img-src": ["'self'"],
        "connect-src": ["'self'"],
        "base-uri": ["'none'"],
        "form-action": ["'self'"],
        "frame-ancestors": ["'none'"],
    }
}

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "readerstudy.api.authentication.Bearer",
        "readerstudy.api.authentication.SignedIn",
    ],
    "DEFAULT_PERMISSION_CLASSES": [
        "rest_framework.permissions.IsAuthenticated",
        "readerstudy.api.limits.Admissible",
    ],
    "DEFAULT_THROTTLE_CLASSES": ["readerstudy.api.limits.TokenRate"],
    "DEFAULT_PARSER_CLASSES": ["readerstudy.api.limits.JSONObject"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_PAGINATION_CLASS": "readerstudy.api.limits.Pages",
    "DEFAULT_SCHEMA_CLASS": "readerstudy.api.schema.Schema",
    "DEFAULT_METADATA_CLASS": None,
    "URL_FORMAT_OVERRIDE": None,
    "EXCEPTION_HANDLER": "readerstudy.api.errors.handle_error",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "readerstudy",
    "VERSION": "1",
    "SCHEMA_PATH_PREFIX": "/api/v1/",
    "COMPONENT_SPLIT_REQUEST": True,
    "PREPROCESSING_HOOKS": ["readerstudy.api.schema.without_the_reading_room"],
    "POSTPROCESSING_HOOKS": ["readerstudy.api.schema.with_errors"],
}

LOGGING_CONFIG = "readerstudy.logs.configure"
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}},
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {
        # Their warnings quote what people typed, invitation links, and values from source files.
        "axes": {"level": "CRITICAL"},
        "django": {"level": "ERROR"},
        "pydicom": {"level": "CRITICAL"},
    },
}
