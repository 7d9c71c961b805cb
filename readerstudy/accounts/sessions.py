"""Django's database sessions, with the lookup that begins every request made cheaper."""

from django.contrib.sessions.backends import db
from django.contrib.sessions.models import Session
from django.db.models import QuerySet
from django.utils import timezone

from readerstudy.repeated import Repeated


class SessionStore(db.SessionStore):
    def load(self) -> dict[str, object]:
        for session in _by_key.models(self.session_key):
            if session.expire_date > timezone.now():
                decoded: dict[str, object] = self.decode(session.session_data)
                return decoded
        # Django's way of forgetting the key.
        return super().load()


@Repeated
def _by_key(key: str | None) -> QuerySet[Session]:
    return Session.objects.filter(session_key=key)
