import zipfile

import pytest

from analysis.archive import reading
from readerstudy.audit import chain, trail
from studies.actions.signing import receipt
from studies.models import Revision
from tests.analysis.forging import Forger, verify
from tests.analysis.studies import exported, zipped
from tests.tampering import unprotected


@pytest.fixture
def forger(locked, tmp_path):
    return Forger(exported(locked), tmp_path / "archive.zip")


def test_an_untouched_archive_passes_with_no_database(locked, forger, site):
    head = receipt(locked.signatures.latest("pk"))
    assert forger.verify("--head", head.upper(), "--head", forger.manifest["head"])[0]
    site.env["DATABASE_URL"] = ""
    run = site.run("verify", forger.path, "--head", head)
    assert (run.returncode, run.stderr) == (0, "")
    assert f"study Pilot: {len(forger.events)} events, head {forger.manifest['head']}" in run.stdout
    assert not site.home.exists()


def test_a_file_that_is_altered_removed_or_added_is_named(forger):
    for name in ("reads.csv", "trail.jsonl", "records.jsonl", "study.xlsx", "roc.png"):
        altered = forger.files | {name: forger.files[name] + b"{"}
        passed, said = verify(zipped(altered, forger.path))
        assert not passed
        assert f"{name} was altered" in said
        del altered[name]
        assert f"{name} was removed" in verify(zipped(altered, forger.path))[1]
    added = forger.files | {"notes\x1b.txt": b""}
    assert "notes .txt was added" in verify(zipped(added, forger.path))[1]


def test_an_edited_value_is_found_with_its_place_though_the_manifest_fits(forger):
    lines = forger.files["reads.csv"].splitlines(keepends=True)
    (row,) = [number for number, line in enumerate(lines, 1) if b",99," in line]
    forger.files["reads.csv"] = b"".join(lines).replace(b",99,", b",9,")
    forger.files["results.json"] = forger.files["results.json"].replace(
        b'"reads": 12', b'"reads": 1'
    )
    forger.files["signatures.csv"] = forger.files["signatures.csv"].replace(b"Ravi T", b"Sam T")
    forger.manifest["interim"] = True
    forger.finds(
        f"reads.csv, row {row}, column score: it has '9', but the sealed records give '99'",
        "results.json, line",
        "signatures.csv, row 3, column printed_name",
        "manifest.json gives interim as True",
    )
    forger.files["reads.csv"] = b"".join(lines[:-1])
    del forger.files["marks.csv"]
    forger.finds("reads.csv, row 19: it has nothing", "marks.csv is missing")


def test_an_altered_removed_or_inserted_event_is_found(forger):
    events = forger.events
    forger.events = [*events[:9], events[9] | {"actor": "sam"}, *events[10:]]
    action = events[9]["action"]
    forger.finds(f"event 10 ({action}) was altered")
    forger.events = events[:9] + events[10:]
    forger.finds("1 event(s) before event 11", "is in no event")
    extra = events[9] | {"subject": "R9", "records": "{}", "previous": events[9]["hash"]}
    forger.events = [*events[:10], extra | {"hash": chain.event_hash(extra)}, *events[10:]]
    forger.finds(f"event 10 ({action}) was inserted")
    forger.events = [*events, [1], {"format": 1}]
    forger.finds(f"trail.jsonl, line {len(events) + 2} was altered or inserted")


@pytest.mark.parametrize(
    ("kind", "change"),
    [("studies.revision", {"suspicion": 1}), ("studies.signature", {"printed_name": "Sam"})],
)
def test_an_altered_removed_or_inserted_record_is_found(forger, kind, change):
    record = forger.last(kind)
    key, others = record["record"], [one for one in forger.records if one is not record]
    forger.records = [*others, record | change]
    forger.finds(f"line {len(forger.records)}: the record {key} of event", "was altered")
    forger.records = others
    forger.finds(f"In records.jsonl, the record {key} of event", "was removed")
    forger.records = [*others, record, record | {"record": f"{kind}:99999"}]
    forger.finds(f"the record {kind}:99999 is in no event")
    forger.records = [*others, record | change, record]
    forger.finds(f"{key} was inserted a second time")


def test_signatures_expose_a_trail_that_was_rewritten_around_a_revision(forger):
    revision = forger.last("studies.revision")
    revision["suspicion"] = 1
    forger.rewrite()
    forger.finds(
        f"by Rita Tester covers {revision['record']}, which was altered after signing",
        "by Cora Tester was given over another trail",
    )
    del forger.last("studies.signature", kind="reads")["covers"][revision["record"]]
    forger.rewrite(signatures=True)
    forger.finds(f"should cover {revision['record']} and does not")


def test_a_complete_rewrite_is_found_by_a_head_that_was_kept(locked, forger):
    revision = forger.last("studies.revision")
    revision["suspicion"] = 1
    forger.rewrite(signatures=True)
    forger.finds(f"{revision['record']} (R1 unaided C", "suspicion: it has 1, but event")
    forger.retell(revision, suspicion=1)
    forger.rewrite(signatures=True)
    assert forger.verify()[0]
    passed, said = forger.verify("--head", receipt(locked.signatures.latest("pk")))
    assert not passed
    assert "truncated or rewritten" in said


def test_a_truncation_is_found_by_a_head_that_was_kept(locked, tmp_path):
    exported(locked)
    forger = Forger(exported(locked), tmp_path / "archive.zip")
    head = forger.events.pop()["hash"]
    forger.finds("manifest.json gives head as")
    forger.derive()
    assert forger.verify()[0]
    assert "truncated or rewritten" in forger.verify("--head", head)[1]


def test_a_file_that_is_no_archive_gets_one_clear_line(tmp_path, monkeypatch):
    def refusal(path):
        passed, said = verify(path)
        assert not passed
        assert "\n" not in said
        return said

    path = tmp_path / "file.zip"
    assert "cannot be opened" in refusal(path)
    assert "cannot be opened" in refusal(tmp_path)
    assert "no manifest.json" in refusal(zipped({"reads.csv": "a"}, path))
    assert "not a study archive" in refusal(zipped({"manifest.json": "[]"}, path))
    assert "Upgrade" in refusal(zipped({"manifest.json": '{"format": 2, "files": {}}'}, path))
    with zipfile.ZipFile(path, "a") as archive, pytest.warns(UserWarning, match="Duplicate"):
        archive.writestr("manifest.json", "{}")
    assert "manifest.json twice" in refusal(path)
    path.write_bytes(path.read_bytes()[:40])
    assert "is damaged" in refusal(path)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("manifest.json", " " * 2000)
    monkeypatch.setattr(reading, "MAX_BYTES", 1000)
    assert "past the limit" in refusal(path)


@pytest.mark.parametrize("head", ["abc123", "g" * 64, "0" * 65, ""])
def test_a_malformed_head_is_an_error_of_its_own(head):
    passed, said = verify("--head", head)
    assert not passed
    assert "is not an event's hash" in said


def test_the_site_prints_each_chain_or_what_is_wrong(locked):
    length, head = trail.head(locked.scope)
    passed, said = verify("--head", head)
    assert passed
    assert f"study Pilot: {length} events, head {head}" in said
    assert not verify("--head", "0" * 64)[0]
    with unprotected():
        Revision.objects.filter(suspicion=99).update(suspicion=1)
    passed, said = verify()
    assert not passed
    assert "the record studies.revision" in said


def test_where_there_is_no_site_verify_fails_and_makes_none(site):
    for _ in range(2):
        run = site.run("verify")
        assert run.returncode == 1
        assert "There is no site" in run.stderr
