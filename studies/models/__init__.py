from studies.models.follow_up import Flag, FlagDecision, Query, Reply
from studies.models.readers import Profile, Reminder
from studies.models.reads import Mark, Read, Reopening, Revision, Signature, Sitting
from studies.models.sample import (
    CaseExclusion,
    Correction,
    Lesson,
    Sample,
    StudyCase,
    TrainingSet,
    Truth,
)
from studies.models.schedule import Assignment, Enrolment, Queue
from studies.models.study import (
    Arm,
    AttachedRun,
    ComparedRun,
    Protocol,
    Release,
    Round,
    Site,
    Study,
)

__all__ = [
    "Arm",
    "Assignment",
    "AttachedRun",
    "CaseExclusion",
    "ComparedRun",
    "Correction",
    "Enrolment",
    "Flag",
    "FlagDecision",
    "Lesson",
    "Mark",
    "Profile",
    "Protocol",
    "Query",
    "Queue",
    "Read",
    "Release",
    "Reminder",
    "Reopening",
    "Reply",
    "Revision",
    "Round",
    "Sample",
    "Signature",
    "Site",
    "Sitting",
    "Study",
    "StudyCase",
    "TrainingSet",
    "Truth",
]
