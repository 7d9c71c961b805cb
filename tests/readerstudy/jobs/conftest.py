from datetime import timedelta

import pytest
from django.utils import timezone

from readerstudy.accounts.permissions import Permission
from readerstudy.jobs.actions import start_job
from readerstudy.jobs.kinds import job_kind
from readerstudy.jobs.models import Job


@pytest.fixture
def start(draft, cora):
    def start(work=lambda claim: None):
        job_kind("chore", Permission.MANAGE_STUDY)(work)
        return start_job(kind="chore", scope=draft.scope, subject_id=1, by=cora)

    return start


def fall_silent():
    Job.objects.update(heartbeat=timezone.now() - timedelta(minutes=1))
