"""Run in a real site's environment: starts the documented script, and does what it waits for."""

import os
import random
import subprocess
import sys

import django


def main(arguments):
    from cases.actions import approve_contexts
    from readerstudy.accounts.invitations import accept_invitation
    from studies.models import Study
    from tests import cast

    ada, readers, chance = cast.person("ada", "administrator", "coordinator"), [], random.Random(1)
    environment = os.environ | {"READERSTUDY_TOKEN": cast.token_of(ada)[1], "no_proxy": "*"}
    # Without site-packages, as on a machine that has only Python.
    command = [sys.executable, "-u", "-S", "docs/run_study.py", *arguments]
    script = subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True)
    try:
        for line in script.stdout:
            print(line, end="")
            study = Study.objects.first()
            if "approve the clinical context" in line:
                texts = dict(study.sample.unapproved_contexts().values_list("pk", "context"))
                approve_contexts(collection=study.collection, texts=texts, by=ada)
            elif "Give this link" in line:
                readers.append(accept_invitation(token=line.split("/")[-2], password=cast.PASSWORD))
            elif "read and sign" in line:
                for reader in readers:
                    cast.read_all(study, reader, lambda _: (1, "1", chance.randrange(100)))
            elif "sign the lock" in line:
                cast.lock(study, ada)
        return script.wait()
    finally:
        script.kill()


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "readerstudy.settings"
    django.setup()
    sys.exit(main(sys.argv[1:]))
