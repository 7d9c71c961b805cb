"""People, and the roles that they hold on the site, a collection or a study."""

import uuid
from typing import Any, ClassVar

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.contrib.auth.hashers import check_password
from django.core.validators import RegexValidator
from django.db import connection, models
from django.urls import reverse
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.utils.text import slugify

from readerstudy.repeated import Repeated


class UserManager(BaseUserManager["User"]):
    def get_by_natural_key(self, username: str | None) -> "User":
        return self.get(username=User.normalize_username(username or ""))

    def in_use(self) -> models.QuerySet["User"]:
        """Active, and with a password that their owner has set."""
        return self.filter(is_active=True, invitation=None)

    def administrators(self) -> models.QuerySet["User"]:
        held = Grant.objects.current().filter(role=Role.ADMINISTRATOR)
        return self.in_use().filter(pk__in=held.values("user"))


class User(AbstractBaseUser):
    """Never deleted, so a user name is never reused (21 CFR 11.100)."""

    username = models.CharField(
        "user name",
        max_length=64,
        unique=True,
        validators=[
            RegexValidator(r"\A[a-z0-9][a-z0-9._@-]*\Z", "Use a to z, digits and . _ - @ only.")
        ],
    )
    name = models.CharField("full name", max_length=150, help_text="As printed on signatures.")
    # For notices and reminders. It is never a route to the account.
    email = models.EmailField("e-mail address", blank=True, default="")
    is_active = models.BooleanField(default=True)
    password_set_at = models.DateTimeField(default=timezone.now)
    # Encrypted; empty without an authenticator.
    totp_secret = models.TextField(blank=True, default="")
    # The time step of the last code used. Only later ones count.
    totp_step = models.PositiveBigIntegerField(default=0)
    # Sessions that began under an earlier number have ended.
    session_epoch = models.PositiveIntegerField(default=0)
    # Those whom the owner trusts to vouch for a recovery.
    colleagues = models.ManyToManyField("self", symmetrical=False, related_name="named_by")

    # No column: the token with which this request acts for them, if it does.
    token: "Token | None" = None

    USERNAME_FIELD = "username"
    objects: ClassVar[UserManager] = UserManager()

    def __str__(self) -> str:
        return f"{self.name} ({self.username})"

    @classmethod
    def normalize_username(cls, username: str) -> str:
        return super().normalize_username(username).strip().lower()

    def check_password(self, raw_password: str) -> bool:
        """Unlike Django's, this never rewrites the hash, whose seal is in the trail."""
        return check_password(raw_password, self.password)

    def get_session_auth_hash(self) -> str:
        state = f"{self.session_epoch} {self.password}"
        return salted_hmac("session", state, algorithm="sha256").hexdigest()

    def end_sessions(self) -> None:
        User.objects.filter(pk=self.pk).update(session_epoch=models.F("session_epoch") + 1)
        self.refresh_from_db(fields=["session_epoch"])


class Scope(models.Model):
    """The site, a collection or a study: what a role, an audit chain and a job belong to."""

    class Kind(models.TextChoices):
        SITE = "site"
        COLLECTION = "collection"
        STUDY = "study"

    uid = models.UUIDField(default=uuid.uuid4, unique=True)
    kind = models.CharField(max_length=10, choices=Kind)
    name = models.CharField(max_length=100)
    slug = models.SlugField(max_length=200, allow_unicode=True)
    # A study's collection.
    parent = models.ForeignKey("self", models.PROTECT, null=True, related_name="children")

    class Meta:
        constraints = [models.UniqueConstraint("kind", "slug", name="one_scope_per_name")]

    def __str__(self) -> str:
        return "the site" if self.kind == self.Kind.SITE else f"{self.kind} {self.name}"

    def get_absolute_url(self) -> str:
        if self.kind == self.Kind.SITE:
            return reverse("accounts:people")
        page = "studies:study" if self.kind == self.Kind.STUDY else "cases:collection"
        return reverse(page, args=[self.slug])

    @classmethod
    def site(cls) -> "Scope":
        return cls.objects.get_or_create(kind=cls.Kind.SITE, slug="site", name="Site")[0]

    def hold(self) -> None:
        """Make others who change this scope wait until this transaction ends."""
        assert connection.in_atomic_block
        _lock.rows(self.pk)


@Repeated
def _lock(scope: int) -> models.QuerySet[Scope, Any]:
    return Scope.objects.select_for_update(no_key=True).filter(pk=scope).values_list("pk")


def slug_of(name: str) -> str:
    """How a collection or study is named in addresses and commands."""
    return slugify(name, allow_unicode=True)


class Role(models.TextChoices):
    ADMINISTRATOR = "administrator"
    COORDINATOR = "coordinator"
    INVESTIGATOR = "investigator"
    MONITOR = "monitor"
    READER = "reader"


class GrantQuerySet(models.QuerySet["Grant"]):
    def current(self) -> "GrantQuerySet":
        return self.filter(revoked_at=None)


class Grant(models.Model):
    """Kept after it is revoked: who has once seen a collection's truth can never read on it."""

    user = models.ForeignKey(User, models.PROTECT, related_name="grants")
    scope = models.ForeignKey(Scope, models.PROTECT, related_name="grants")
    role = models.CharField(max_length=20, choices=Role)
    revoked_at = models.DateTimeField(null=True)

    objects = GrantQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                "user", "scope", "role", condition=models.Q(revoked_at=None), name="one_grant"
            )
        ]


class Invitation(models.Model):
    """A one-time link. Only its hash is kept."""

    # None on the link that creates the first administrator.
    user = models.OneToOneField(User, models.PROTECT, null=True, related_name="invitation")
    token_hash = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()


class RecoveryCode(models.Model):
    """Deleted when it is used."""

    user = models.ForeignKey(User, models.PROTECT, related_name="recovery_codes")
    code_hash = models.CharField(max_length=64, unique=True)


class Voucher(models.Model):
    """One person's half of a recovery."""

    owner = models.ForeignKey(User, models.PROTECT, related_name="vouchers")
    given_by = models.ForeignKey(User, models.PROTECT, related_name="vouchers_given")
    code_hash = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint("owner", "given_by", name="one_half_each")]


class TokenQuerySet(models.QuerySet["Token"]):
    def live(self) -> "TokenQuerySet":
        return self.filter(revoked_at=None, expires_at__gt=timezone.now()).order_by("pk")


class Token(models.Model):
    """Lets a program act for its owner. Kept after its end, since the trail cites its number."""

    user = models.ForeignKey(User, models.PROTECT, related_name="tokens")
    name = models.CharField(max_length=100)
    secret_hash = models.CharField(max_length=64, unique=True)
    writes = models.BooleanField()
    # None for wherever its owner has a role.
    scope = models.ForeignKey(Scope, models.PROTECT, null=True, related_name="+")
    expires_at = models.DateTimeField()
    revoked_at = models.DateTimeField(null=True)
    # When its latest minute of use began, and the requests in that minute.
    used_at = models.DateTimeField(null=True)
    requests = models.PositiveIntegerField(default=0)

    objects = TokenQuerySet.as_manager()

    @property
    def reach(self) -> str:
        verbs = "read and write" if self.writes else "read"
        return f"{verbs} in the {self.scope}" if self.scope else verbs


class Notice(models.Model):
    """Something that a person is told about an account. The record of it is in the trail."""

    user = models.ForeignKey(User, models.PROTECT, related_name="notices")
    time = models.DateTimeField(default=timezone.now)
    text = models.TextField()
    seen = models.BooleanField(default=False)
    # The address that it is still to be mailed to.
    unsent_to = models.EmailField(default="")
