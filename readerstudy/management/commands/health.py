from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand, CommandError

from readerstudy.status import checks


class Command(BaseCommand):
    help = "Check the database, storage, Redis, workers and disk. Exit 1 if any of them fails."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--worker", action="store_true", help="check only a worker on this host, and its needs"
        )

    def handle(self, *args: Any, worker: bool, **options: Any) -> None:
        of_worker = (*checks.FOR_READING, checks.broker, checks.worker_here)
        found = checks.run(of_worker if worker else checks.EVERYTHING)
        if faults := [fault for fault in found.values() if fault]:
            raise CommandError("\n".join(faults))
        self.stdout.write("Healthy.")
