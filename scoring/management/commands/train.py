from argparse import ArgumentParser
from dataclasses import asdict
from typing import Any

from django.core.management import CommandError
from django.db import transaction

from cases.models import Collection
from readerstudy.accounts.actors import Console
from readerstudy.accounts.models import slug_of
from readerstudy.commands import SiteCommand
from readerstudy.jobs.actions import cancel_job, resume_job
from readerstudy.jobs.terminal import run_in_terminal
from scoring.models import Training
from scoring.networks.ensemble.imagenet import BACKBONES
from scoring.networks.ensemble.settings import MODES, ROWS, Settings
from scoring.training import card
from scoring.training.actions import start_training

DEFAULTS = asdict(Settings())


class Command(SiteCommand):
    help = (
        "Train the three-model ensemble on a collection's train split, and print its model card. "
        "The same command again resumes a training that stopped."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        def setting(name: str, words: str, **more: Any) -> None:
            parser.add_argument(f"--{name}", help=f"{words} (default: {DEFAULTS[name]})", **more)

        parser.add_argument("--collection", metavar="NAME", required=True)
        parser.add_argument("--name", required=True, help="the new scorer's name")
        setting("mode", "whether the backbone learns too", choices=MODES)
        setting("backbone", "timm's network", choices=list(BACKBONES))
        setting("rows", "the height to which each breast is scaled", type=int, choices=ROWS)
        setting("epochs", "at most", type=int, metavar="N")
        setting("patience", "stop after so many epochs without a gain", type=int, metavar="N")
        setting("seed", "of the first weights, the order and augmentation", type=int, metavar="N")
        parser.add_argument(
            "--download", action="store_true", help="fetch the ImageNet weights if they are missing"
        )

    def handle(self, *_: Any, **options: Any) -> None:
        collection = Collection.objects.filter(scope__slug=slug_of(options["collection"])).first()
        if collection is None:
            raise CommandError(f"There is no collection named {options['collection']}.")
        given = {name: options[name] for name in DEFAULTS if options[name] is not None}
        name, console = " ".join(options["name"].split()), Console.current()
        if training := collection.trainings.filter(name=name).first():
            _resume(training, given, console)
        else:
            try:
                settings = Settings(**given)
            except ValueError as error:
                raise CommandError(error) from None
            training = start_training(
                collection=collection,
                name=name,
                settings=settings,
                download=options["download"],
                by=console,
            )
        run_in_terminal(training.job, "Training")
        self.stdout.write(card.as_text(Training.objects.get(pk=training.pk)))


def _resume(training: Training, given: dict[str, Any], console: Console) -> None:
    if differing := [name for name in given if given[name] != training.settings[name]]:
        was = " ".join(f"--{name} {training.settings[name]}" for name in differing)
        raise CommandError(f"{training.name} began with {was}. Keep that, or give another name.")
    # A killed command leaves its job running. If its process lives, it can write no more.
    with transaction.atomic():
        if training.job.is_active:
            cancel_job(job=training.job, by=console)
        if training.job.is_stopped:
            resume_job(job=training.job, by=console)
