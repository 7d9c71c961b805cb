"""Forging an archive, as thoroughly as someone with this program's source could."""

import hashlib
import io
import json
import zipfile

from django.core.management import CommandError, call_command

from analysis.archive import writing
from analysis.results import analyse
from analysis.sealed import SealedStudy
from readerstudy.audit import chain
from readerstudy.audit.canonical import canonical, digest
from tests.analysis.studies import undrawn, zipped


def verify(*arguments):
    """Whether it passed, and all that it said."""
    out = io.StringIO()
    try:
        call_command("verify", *map(str, arguments), stdout=out)
    except CommandError as error:
        return False, f"{out.getvalue()}{error}"
    return True, out.getvalue()


class Forger:
    """Edits an archive, and mends the manifest's hashes to cover the tracks."""

    def __init__(self, files, path):
        self.files, self.path = dict(files), path
        self.manifest = json.loads(files["manifest.json"])
        self.events, self.records = (
            [json.loads(line) for line in files[name].splitlines()]
            for name in ("trail.jsonl", "records.jsonl")
        )

    def all(self, kind, /, **values):
        matching = [one for one in self.records if one["record"].startswith(f"{kind}:")]
        return [one for one in matching if values.items() <= one.items()]

    def last(self, kind, /, **values):
        return self.all(kind, **values)[-1]

    def event_of(self, record):
        return next(event for event in self.events if f'"{record["record"]}"' in event["records"])

    def retell(self, record, **values):
        """Change what the record's event says of it."""
        event = self.event_of(record)
        event["new"] = canonical(json.loads(event["new"]) | values)

    def rewrite(self, signatures=False, results=True):
        """Make the results, the trail and all files fit the records as they now are."""
        if results:
            self.last("analysis.analysis").update(analyse(self.study())._asdict())
        records, previous = {one["record"]: one for one in self.records}, chain.START
        for number, event in enumerate(self.events, 1):
            made = [records[key] for key in json.loads(event["records"]) if key in records]
            for one in made:
                if signatures and "covers" in one:
                    one["covers"] = {
                        key: previous if key == "head" else digest(records[key])
                        for key in one["covers"]
                    }
                if "curves" in one:
                    one["events"] = number - 1
            event["records"] = canonical({one["record"]: digest(one) for one in made})
            event |= {"number": number, "previous": previous}
            event["hash"] = previous = chain.event_hash(event)
        self.derive()

    def study(self):
        study = SealedStudy()
        for event in self.events:
            study.add_event(event)
        for record in self.records:
            study.add_record(canonical(record).encode())
        return study

    def derive(self):
        out = io.BytesIO()
        with undrawn():
            writing.write_archive(self.study(), out, self.path.parent)
        with zipfile.ZipFile(out) as archive:
            self.files = {name: archive.read(name) for name in archive.namelist()}
        self.manifest = json.loads(self.files["manifest.json"])

    def verify(self, *options):
        files = dict(self.files)
        for name, values in {"trail.jsonl": self.events, "records.jsonl": self.records}.items():
            files[name] = "".join(f"{canonical(value)}\n" for value in values).encode()
        del files["manifest.json"]
        hashes = {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
        files["manifest.json"] = json.dumps({**self.manifest, "files": hashes})
        return verify(zipped(files, self.path), *options)

    def finds(self, *phrases):
        passed, said = self.verify()
        assert not passed
        assert [phrase for phrase in phrases if phrase not in said] == [], said
        return said

    def is_caught(self, *phrases, results=True):
        """After every hash, signature and file was made to fit."""
        self.rewrite(signatures=True, results=results)
        said = self.finds(*phrases)
        assert not any(words in said for words in ("was altered", "sealed records give")), said
