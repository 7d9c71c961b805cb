"""It lies in `studies` because it scores studies too, which `scoring` cannot import."""

import json
import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.serializers.json import DjangoJSONEncoder

from cases.models import Split
from readerstudy.accounts.actors import Console
from readerstudy.accounts.models import Scope, slug_of
from readerstudy.commands import SiteCommand
from readerstudy.errors import RefusedError
from readerstudy.jobs.actions import cancel_job, resume_job
from readerstudy.jobs.delivery import send
from readerstudy.jobs.terminal import harmless, run_in_terminal
from scoring import summary, words
from scoring.access import Sight
from scoring.actions import score_collection
from scoring.api.runs import ScoringRunSerializer
from scoring.imported import command as imported
from scoring.models import ScoringRun
from scoring.pretrained import command as pretrained
from scoring.registry import offers
from studies import ai_rules
from studies.actions.ai import score_study

# Each option, and the options of which it needs one.
NEEDS = {
    "split": ("collection",),
    "results": ("collection",),
    "dry_run": ("results",),
    "csv": ("collection", "resume", "watch"),
    "threshold": ("study",),
    "point": ("study",),
    "compare": ("study",),
}
FLAGS = {"results": "--import", "dry_run": "--dry-run"}


class Command(SiteCommand):
    help = (
        "Run a scorer over a collection or a study. With no SCORER it lists the scorers, or the "
        "runs of the collection or study. The exit status is 1 if the run or any case failed."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("scorer", metavar="SCORER", nargs="?", help="its name, as listed")
        on = parser.add_mutually_exclusive_group().add_argument
        on("--collection", metavar="NAME")
        on("--study", metavar="NAME", help="an open one; the run becomes its AI")
        on("--resume", metavar="RUN", type=int, help="go on with a run, or help with a running one")
        on("--watch", metavar="RUN", type=int, help="follow a run to its end, and report it")
        on("--cancel", metavar="RUN", type=int, help="stop a run; what it has scored is kept")
        add("--split", action="append", choices=Split.values, help="repeatable; default: all cases")
        add("--threshold", type=float, help="the study's AI recalls at this score or above")
        add("--point", metavar="ID", type=int, help="take the threshold from an operating point")
        add("--compare", action="store_true", help="beside the study's AI, and not in its place")
        add("--on-workers", action="store_true", help="only watch, while the site's workers score")
        add("--csv", metavar="FILE", type=Path, help="write a collection's scores there")
        add("--json", action="store_true", help="print the report as JSON")
        pretrained.add_arguments(parser.add_argument_group("registering pretrained weights"))
        imported.add_arguments(parser)

    def handle(self, *_: Any, **options: Any) -> None:
        self.options, self.by, self.report = options, Console.current(), dict[str, Any]()
        try:
            self._do()
        except RefusedError as refusal:
            self.report["error"] = str(refusal)
            raise
        finally:
            if options["json"]:
                self.stdout.write(json.dumps(self.report, cls=DjangoJSONEncoder))
        if self.report.get("failures"):
            sys.exit(1)

    def _given(self, name: str) -> bool:
        return self.options[name] is not None and self.options[name] is not False

    def _check(self) -> None:
        for name, needed in NEEDS.items():
            if self._given(name) and not any(map(self._given, needed)):
                flag, *others = (FLAGS.get(one, f"--{one}") for one in (name, *needed))
                raise RefusedError(f"{flag} goes with {' or '.join(others)}.")
        csv = self.options["csv"]
        if csv and (csv.is_dir() or not csv.parent.is_dir()):
            raise RefusedError(f"{csv} cannot be written. Name a file in a folder that exists.")

    def _do(self) -> None:
        self._check()
        options, name = self.options, self.options["scorer"]
        scope = _scope(options)
        if verb := next(filter(self._given, ("resume", "watch", "cancel")), None):
            if name:
                raise RefusedError(f"--{verb} takes a run's number, and no SCORER.")
            return self._continue(verb)
        if options["weights"] or options["download"]:
            registered = pretrained.register(options=options, by=self.by)
            name = name or registered
            if not scope:
                return self._list_scorers(registered)
        if scope and options["results"]:
            return self._import(name or "", scope)
        if not name:
            if any(map(self._given, NEEDS)):
                raise RefusedError("Name the SCORER. `readerstudy score` lists them.")
            return self._list_runs(scope) if scope else self._list_scorers()
        if not scope:
            raise RefusedError("Say what to score, with --collection or --study.")
        return self._follow(self._start(name, scope), work=not options["on_workers"])

    def _import(self, name: str, scope: Scope) -> None:
        if self.options["split"]:
            raise RefusedError("--import takes the whole collection. Leave out --split.")
        report, run = imported.import_results(scope.collection, self.options, name=name, by=self.by)
        self._say({"import": report}, imported.describe(report))
        if run:
            self._follow(run, work=not self.options["on_workers"])

    def _start(self, name: str, scope: Scope) -> ScoringRun:
        options, by = self.options, self.by
        if scope.kind == Scope.Kind.COLLECTION:
            splits = options["split"] or ()
            return score_collection(collection=scope.collection, scorer=name, splits=splits, by=by)
        study, point = scope.study, options["point"]
        job = score_study(
            study=study,
            scorer=name,
            threshold=options["threshold"],
            point=None if point is None else ai_rules.point_numbered(study, by, point),
            compare=options["compare"],
            by=by,
        )
        return _run_numbered(job.subject_id)

    def _continue(self, verb: str) -> None:
        run = _run_numbered(self.options[verb])
        if verb == "cancel":
            cancel_job(job=run.job, by=self.by)
            return self._tell(run)
        if verb == "resume" and run.job.is_stopped:
            resume_job(job=run.job, by=self.by)
        return self._follow(run, work=verb == "resume" and not self.options["on_workers"])

    def _follow(self, run: ScoringRun, *, work: bool) -> None:
        if self.options["on_workers"]:
            send(run.job)
        try:
            run_in_terminal(run.job, f"Run {run.pk}", work=work)
        finally:
            self._tell(run)
        if path := self.options["csv"]:
            pieces = summary.scores_csv(run)
            try:
                with path.open("w", encoding="utf-8", newline="") as file:
                    file.writelines(pieces)
            except OSError as error:
                raise RefusedError(f"{path} cannot be written: {error.strerror}.") from None

    def _tell(self, run: ScoringRun) -> None:
        facts = ScoringRunSerializer(run).data
        failures = list(run.scores.filter(score=None).order_by("case").values("case", "failure"))
        last = run.logs.order_by("pk").last()
        mendable = last and facts["job"]["error"] and Sight.of(run, self.by).shows_log
        log = last.text if last and mendable else ""
        self._say({"run": facts, "failures": failures, "log": log}, words.run(facts, failures, log))

    def _list_scorers(self, only: str = "") -> None:
        listed = [summary.of_offer(n, offer) for n, offer in offers().items() if only in ("", n)]
        self._say({"scorers": listed}, "\n".join(map(words.scorer, listed)))

    def _list_runs(self, scope: Scope) -> None:
        runs = scope.scoring_runs.defer("inputs").order_by("pk")
        listed = ScoringRunSerializer(runs, many=True).data
        text = "\n".join(map(words.state, listed)) or f"No model has scored {scope}."
        self._say({"runs": listed}, text)

    def _say(self, report: dict[str, Any], text: str) -> None:
        self.report |= report
        if not self.options["json"]:
            self.stdout.write(harmless(text, keep="\n\t"))


def _scope(options: dict[str, Any]) -> Scope | None:
    for kind in (Scope.Kind.COLLECTION, Scope.Kind.STUDY):
        if (name := options[kind.value]) is not None:
            scopes = {scope.slug: scope for scope in Scope.objects.filter(kind=kind)}
            if slug_of(name) not in scopes:
                known = ", ".join(sorted(scopes)) or "none"
                raise RefusedError(f"There is no {kind} {name!r}. This site has: {known}.")
            return scopes[slug_of(name)]
    return None


def _run_numbered(pk: int) -> ScoringRun:
    run = ScoringRun.objects.defer("inputs").filter(pk=pk).first()
    if run is None:
        raise RefusedError(f"There is no run {pk}. `score --collection NAME` lists the runs.")
    return run
