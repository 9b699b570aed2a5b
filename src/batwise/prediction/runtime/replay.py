"""Moved to `batwise.prediction.runtime.logged_jobs`."""

from batwise.prediction.runtime.logged_jobs import LoggedJobs
from batwise.prediction.runtime.logged_jobs import jobs_of as jobs_of

Replay = LoggedJobs
