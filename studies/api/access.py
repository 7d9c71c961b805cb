from typing import Any, cast

from readerstudy.accounts.permissions import Permission
from readerstudy.api.views import Endpoint
from studies.models import Study
from studies.views.access import study_for


class InStudy(Endpoint):
    """By default its team may look, and its coordinators may change it."""

    to_change: Permission | None = Permission.MANAGE_STUDY
    study: Study

    def find(self) -> None:
        self.study = study_for(cast(Any, self.request), self.kwargs["slug"], self.needed)
