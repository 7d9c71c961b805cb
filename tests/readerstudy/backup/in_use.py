"""A real site with something of everything, and readers who reach it over HTTP."""

import json
import subprocess
import sys
import urllib.parse
import urllib.request
from http.cookiejar import CookieJar

from tests.cast import DISPLAY, PASSWORD
from tests.sites import ROOT

CASES = 40

_BUILD = """
import json, sys, django; django.setup()
import pyotp
from django.db import transaction
from analysis.actions import start_export
from cases.masking import mask_image
from readerstudy.accounts import authenticator, seals, totp
from readerstudy.commands import prepare_database
from readerstudy.jobs.claim import Claim
from readerstudy.jobs.delivery import run_by_caller
from tests.cast import *

prepare_database()
with run_by_caller():
    cora, rita, ravi = person("cora", "coordinator"), person("rita"), person("ravi")
    collection = create_collection(name="Trial", by=cora)
    with transaction.atomic():
        for outcome in ["normal", "cancer"] * (int(sys.argv[1]) // 2):
            add_exam(add_woman(collection), outcome, views=FOUR_VIEWS[:1], files=True)
    study = opened_study(collection, cora, [rita, ravi])
    mask_image(image=Image.objects.first(), regions=[Box(0, 0, 72, 40)], reason="A name", by=cora)
    finish(start_export(study=study, by=CONSOLE))
    encrypted = totp.new_secret(rita)
    secret = totp.reveal(rita, encrypted)
    code = pyotp.TOTP(secret).now()
    sure = Confirmation(rita)
    authenticator.switch_on(encrypted=encrypted, code=code, confirmation=sure, by=rita)
    # As if that had been long ago, so that the codes of this minute are unused.
    type(rita).objects.update(totp_step=0)
    rita.email = "rita@example.org"  # its seal needs the site's key
    rita.save(update_fields=["email"])
    seals.record_change(rita, "e-mail address changed", seals.EMAIL, by=rita)
tokens = dict(study.enrolments.values_list("reader__username", "token"))
print(json.dumps({"secret": secret, "tokens": tokens}))
"""


def build(site, cases=CASES):
    """Rita, who has an authenticator, and Ravi may read. Returns her secret and their tokens."""
    env = site.env | {"DJANGO_SETTINGS_MODULE": "readerstudy.settings"}
    built = subprocess.run(
        [sys.executable, "-c", _BUILD, str(cases)],
        env=env,
        cwd=ROOT,
        capture_output=True,
        text=True,
    )
    assert built.returncode == 0, built.stderr
    facts = json.loads(built.stdout)
    return facts["secret"], facts["tokens"]


class Reader:
    def __init__(self, site, username, token, code=None):
        self.url, self.api, self.cookies = site.url, f"/api/v1/reading/{token}/", CookieJar()
        self.opener = urllib.request.build_opener(urllib.request.HTTPCookieProcessor(self.cookies))
        self.send("/sign-in/")
        landed, _ = self.fill("/sign-in/", username=username, password=PASSWORD)
        if code:
            self.fill(landed.removeprefix(self.url), code=code)
        self.sitting = self.post("sittings/", DISPLAY)["number"]
        self.acknowledged = []

    def send(self, path, body=None, kind="application/x-www-form-urlencoded"):
        token = next((c.value for c in self.cookies if c.name.endswith("csrftoken")), "")
        headers = {"X-CSRFToken": token, "Content-Type": kind}
        request = urllib.request.Request(self.url + path, body, headers)
        with self.opener.open(request, timeout=60) as response:
            return response.url, response.read()

    def fill(self, path, **fields):
        return self.send(path, urllib.parse.urlencode(fields).encode())

    def post(self, path, body):
        return json.loads(
            self.send(self.api + path, json.dumps(body).encode(), "application/json")[1]
        )

    def queue(self):
        return json.loads(self.send(self.api)[1])

    def read_next(self):
        """Answers with the case's position as its suspicion."""
        position = self.queue()["cases"][0]["position"]
        answers = {"screening": 0, "forced": "4A", "suspicion": position}
        read = {"sitting": self.sitting, **answers, "seconds": 0.125 + position, "displayed": [0]}
        self.post(f"cases/{position}/read/", read)
        self.acknowledged.append(position)
        return position
