"""Where a study stands: which steps are done, which is next, and what blocks it."""

from functools import cached_property

from readerstudy.jobs.models import Job
from scoring.overlap import Overlap
from scoring.views.overrides import override_url
from studies import ai_rules, ai_state, composition, progress, protocol, protocol_text
from studies.actions import opening, signing
from studies.feasibility import plan_warnings, study_ai
from studies.models import AttachedRun, Release, Sample, Signature, Study, TrainingSet


class Checklist:
    def __init__(self, study: Study) -> None:
        self.study = study
        self.is_draft = study.state == Study.State.DRAFT
        self.is_open = study.state == Study.State.OPEN

    @cached_property
    def words(self) -> dict[str, str]:
        settings = protocol.settings_of(self.study)
        return {
            "design": protocol_text.design(settings),
            "requirements": protocol_text.requirements(settings),
            "ai": protocol_text.ai(*study_ai(self.study)),
            "plan": protocol_text.plan(settings),
        }

    @cached_property
    def sample(self) -> Sample | None:
        return self.study.sample

    @cached_property
    def training(self) -> TrainingSet | None:
        return self.study.training

    @cached_property
    def sample_obstacles(self) -> list[str]:
        if not (self.is_draft and self.sample):
            return []
        return opening.sample_obstacles(self.study, self.sample)

    @cached_property
    def sample_warnings(self) -> list[str]:
        return composition.warnings(self.study) if self.sample else []

    @cached_property
    def plan_warnings(self) -> list[str]:
        return plan_warnings(self.study)

    @cached_property
    def unapproved(self) -> int:
        if self.is_draft and self.sample and self.study.show_context:
            return self.sample.unapproved_contexts().count()
        return 0

    @cached_property
    def readers(self) -> list[str]:
        return [grant.user.name for grant in progress.reader_grants(self.study)]

    @cached_property
    def rows(self) -> list[progress.Progress]:
        return [] if self.is_draft else progress.study_progress(self.study)

    @cached_property
    def reads(self) -> dict[str, int]:
        rows = [row for row in self.rows if not row.withdrawn]
        names = ("read", "owed", "total", "unsigned")
        return {name: sum(getattr(row, name) for row in rows) for name in names}

    @cached_property
    def follow_ups(self) -> int:
        pk = self.study.pk
        return progress.open_flags(pk).count() + progress.open_queries(pk).count()

    @cached_property
    def exclusions(self) -> int:
        return progress.excluded(self.study.pk).count()

    @cached_property
    def opening_obstacles(self) -> list[str]:
        return opening.obstacles(self.study)

    @cached_property
    def lock_obstacles(self) -> list[str]:
        return signing.lock_obstacles(self.study, self.rows) if self.is_open else []

    @cached_property
    def attached(self) -> AttachedRun | None:
        return self.study.ai

    @cached_property
    def ai_obstacles(self) -> list[str]:
        if self.is_draft:
            return ai_rules.draft_obstacles(self.study)
        return [overlap.obstacle() for overlap, _ in self._overlaps]

    @cached_property
    def _overlaps(self) -> list[tuple[Overlap, dict[str, str | int]]]:
        return ai_state.unsigned_overlaps(self.study)

    @cached_property
    def override_url(self) -> str:
        return override_url(self.study.scope, **self._overlaps[0][1]) if self._overlaps else ""

    @cached_property
    def scoring(self) -> Job | None:
        return self.attached.run.job if self.attached and self.attached.run else None

    @cached_property
    def jobs(self) -> dict[str, Job]:
        """The latest job of each kind, with underscores in its name for the template."""
        return {job.kind.replace(" ", "_"): job for job in self.study.scope.jobs.order_by("pk")}

    @cached_property
    def signatures(self) -> list[Signature]:
        return list(self.study.signatures.filter(kind__in=Signature.ACTS).order_by("pk"))

    @cached_property
    def done(self) -> dict[str, bool]:
        """By step, in the page's order."""
        finished = {kind for kind, job in self.jobs.items() if job.state == Job.State.DONE}
        locked = self.study.state == Study.State.LOCKED
        left = self.reads["owed"] or self.reads["unsigned"] or self.follow_ups
        scored = bool(self.scoring and self.scoring.state == Job.State.DONE)
        return {
            "sample": self.sample is not None and not self.sample_obstacles,
            "form": self.sample is not None and not self.unapproved,
            "readers": len(self.readers) >= self.study.blocks,
            "ai": (bool(self.study.scorer) if self.is_draft else scored) and not self.ai_obstacles,
            "plan": not self.plan_warnings,
            "open": not self.is_draft,
            "release": not self.study.is_aided or Release.objects.filter(study=self.study).exists(),
            "reading": locked or bool(self.reads["read"] and not left),
            "lock": locked,
            "results": bool({"analysis", "export"} & finished),
            "export": "export" in finished,
        }

    @cached_property
    def next(self) -> str | None:
        # The plan only warns, and a standalone AI may be chosen after the opening, or never.
        passed = {"plan"}
        if self.done["lock"]:
            passed |= {"readers", "ai", "release"}
        elif self.is_draft and not (self.study.is_aided or self.ai_obstacles):
            passed.add("ai")
        return next((s for s, done in self.done.items() if not (done or s in passed)), None)
