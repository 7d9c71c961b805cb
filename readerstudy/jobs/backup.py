from readerstudy.backup.contents import leave_out
from readerstudy.jobs.models import Worker

leave_out(Worker)
