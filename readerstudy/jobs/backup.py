from readerstudy.backup.contents import leave_out
from readerstudy.jobs.models import Agreement, Worker

leave_out(Agreement, Worker)
