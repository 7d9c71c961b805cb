from datetime import datetime
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis.archive.odm import ODM, odm_file
from analysis.archive.odm.markup import element, leaf
from analysis.snapshot import Snapshot
from studies.models import Revision, Signature
from tests.analysis import eventful
from tests.analysis.eventful import eventful_study
from tests.analysis.odm_reader import dangling, parse, replay
from tests.analysis.studies import exported

MARK = ("image", "x", "y", "width", "height", "finding", "suspicion")


@pytest.fixture
def busy(collection, cora, rita, ravi):
    return eventful_study(collection, cora, rita, ravi)


def read_back(study):
    root = parse(b"".join(odm_file(Snapshot(study))))
    assert dangling(root) == []
    return root, replay(root)


def named(group):
    return {oid.split(".")[2]: value for (oid, _), value in group.items()}


def answers(form):
    """As the database has them."""
    found = named(form["IG.READ", None])
    extras, marks = named(form.get(("IG.EXTRA", None), {})), []
    for (oid, key), group in form.items():
        if oid == "IG.BREAST":
            for name, value in named(group).items():
                extras.setdefault(name, {})[key] = value
        elif oid == "IG.MARK":
            marks.append(tuple(map(named(group).get, MARK)))
    values = map(found.get, ("revision", "screening", "forced", "suspicion", "seconds"))
    return *values, extras, sorted(marks)


def stored(one):
    values = one.number, one.screening, one.forced, one.suspicion, one.seconds, one.extras
    return *values, sorted(one.marks.values_list(*MARK))


def path_of(revision):
    one = revision.read.assignment
    return (one.case.code, None), (f"SE.{one.arm.code}", one.enrolment.code), ("F.READ", None)


def who_where_when(root, record):
    user = root.find(f".//User[@OID='{record.find('UserRef').get('UserOID')}']")
    place = root.find(f".//Location[@OID='{record.find('LocationRef').get('LocationOID')}']")
    time = datetime.fromisoformat(record.findtext("DateTimeStamp"))
    return user.findtext("LoginName"), place.get("Name"), time


def carried(text):
    return text.replace("\x0b", "[U+000B]").replace("\x1b", "[U+001B]")


@pytest.mark.parametrize(
    ("design", "blocks"), [("standalone", 1), ("crossover", 1), ("sequential", 1), ("crossover", 2)]
)
def test_the_transactions_replay_to_every_revision_and_signature_in_the_database(
    collection, cora, rita, ravi, design, blocks
):
    study = eventful_study(collection, cora, rita, ravi, design, blocks)
    root, result = read_back(study)

    # The last change at each time: answers to dropped questions go in a transaction of their own.
    changes = {
        (path, *who_where_when(root, audit)): (audit.findtext("ReasonForChange", ""), answers(form))
        for path, audit, form in result.changes
        if path[-1][0] == "F.READ"
    }
    sites = {"rita": "Kraków", "ravi": study.sites.earliest("pk").name}
    revisions = Revision.objects.order_by("pk")
    assert changes == {
        (path_of(one), user, sites[user], one.submitted_at): (carried(one.reason), stored(one))
        for one in revisions
        for user in [one.sitting.enrolment.reader.username]
    }
    for (case, visit, form), last in {path_of(one): one for one in revisions}.items():
        assert answers(result.data[case][visit][form]) == stored(last)

    meanings = {one.get("OID"): one.findtext("Meaning") for one in root.iter("SignatureDef")}
    signed = {
        (path, *who_where_when(root, one)): (meanings[one[2].get("SignatureOID")], answers(form))
        for path, one, form in result.signatures
        if path[-1][0] == "F.READ"
    }
    assert signed == {
        (path_of(one), "rita", "Kraków", signature.signed_at): (signature.meaning, stored(one))
        for signature in Signature.objects.filter(kind="reads")
        for one in revisions
        if one.key in signature.covers
    }
    assert {path[1][0] for path, *_ in signed} == {f"SE.{arm.code}" for arm in study.arms.all()}
    stamps = [node.text for node in root.iter("DateTimeStamp")]
    assert max(stamps) <= root.get("CreationDateTime")


def test_a_mark_keeps_its_key_while_unchanged_and_is_removed_when_it_goes(busy):
    _, result = read_back(busy)
    amended = path_of(Revision.objects.get(number=3))
    marks = [
        {key: named(group)["x"] for (oid, key), group in form.items() if oid == "IG.MARK"}
        for path, _, form in result.changes
        if path == amended
    ]
    assert marks[:2] == [{"1": 10, "2": 20, "3": 20}, {"2": 20, "4": 30}]
    assert marks[-1] == {}


def test_each_protocol_version_has_its_own_questions_code_lists_and_ranges(busy):
    root, _ = read_back(busy)
    first, second = root.iter("MetaDataVersion")
    assert second.get("Description") == "Size took too long"
    assert first.findtext("Protocol/Description/TranslatedText") == carried(eventful.AWKWARD)
    size = "ItemDef[@OID='I.BREAST.size']"
    assert [one.findtext("CheckValue") for one in first.findall(f"{size}/RangeCheck")] == [
        "0",
        "99.5",
    ]
    assert second.find(size) is None
    assert first.find(".//ItemRef[@ItemOID='I.BREAST.size']").get("Mandatory") == "No"
    assert first.find(".//ItemRef[@ItemOID='I.EXTRA.density']").get("Mandatory") == "Yes"
    codes = second.findall("CodeList[@OID='CL.READ.screening']/CodeListItem")
    decoded = {one.get("CodedValue"): one.findtext("Decode/TranslatedText") for one in codes}
    assert decoded == {"0": "Recall", "1": "Negative", "2": "Benign"}
    assert root.findtext(".//User[@OID='U.rita']/FullName") == eventful.NAME


def test_cases_readers_flags_queries_and_locks_end_as_they_are_in_the_database(busy):
    root, result = read_back(busy)
    forms = {(path[0][0], path[-1][0]): form for path, _, form in result.changes}
    for case in busy.cases.all():
        found = named(forms[case.code, "F.CASE"]["IG.CASE", None])
        truth = case.corrections.last() or getattr(case, "truth", None) or case.lesson
        assert (found["outcome"], found["kind"]) == (truth.outcome, case.kind)
        exclusion = getattr(case, "exclusion", None)
        assert found["excluded"] == bool(exclusion)
        assert found.get("replacement") == (exclusion and exclusion.replacement.code)
    [flag], [query] = ([v for k, v in forms.items() if k[1] == f] for f in ("F.FLAG", "F.QUERY"))
    assert named(flag["IG.FLAG", None]) == {"problem": "Black image", "returned": True}
    assert [tuple(named(step).values()) for step in query.values()] == [
        ("raised", "Why two marks?"),
        ("answered", "There are two lesions."),
        ("closed", "Thank you."),
    ]
    readers = {key: named(one) for (oid, key), one in result.data.items() if oid == "IG.READER"}
    assert [name for name, one in readers.items() if one["withdrawn"]] == ["ravi"]
    assert (readers["rita"]["site"], readers["rita"]["years"]) == ("Kraków", 12)
    reasons = {node.text for node in root.iter("ReasonForChange")}
    assert {"Moved away", "An implant", "Late biopsy", "Made again", "One more check"} <= reasons

    signed = [path[0] for path, _, _ in result.signatures if len(path) == 1]
    assert signed.count(("IG.READER", "rita")) == 2
    assert all(signed.count((case.code, None)) == 2 for case in busy.cases.all())
    for one in busy.signatures.all():
        facts = named(result.data["IG.SIGNATURE", str(one.pk)])
        assert (facts["kind"], facts["printed_name"]) == (one.kind, one.printed_name)
        assert one.key in busy.scope.events.get(hash=facts["receipt"]).records


def test_a_study_with_no_reads_has_its_cases_and_is_called_interim(study):
    root, result = read_back(study)
    assert "Interim" in root.get("Description")
    assert len(root.findall(".//SubjectData")) == 6
    assert {path[-1][0] for path, *_ in result.changes} == {"F.CASE", "IG.READER", "IG.SIGNATURE"}


def test_the_check_of_references_finds_an_item_of_another_version(busy):
    root, _ = read_back(busy)
    root.find("ClinicalData").set("MetaDataVersionOID", "MDV.2")
    assert ("ItemOID", "I.BREAST.size") in dangling(root)


def test_the_archive_has_the_file(locked):
    data = exported(locked)[ODM]
    reads = [path for path, *_ in replay(parse(data)).changes if path[-1][0] == "F.READ"]
    assert len(reads) == 13


@settings(derandomize=True, deadline=None)
@given(st.text(st.characters(exclude_categories=())))
def test_any_text_comes_back_as_it_was_or_by_code_point(text):
    def allowed(char):
        return (
            char in "\t\n\r"
            or " " <= char < "\ud800"
            or "\ue000" <= char < "\ufffe"
            or char > "\uffff"
        )

    expected = "".join(char if allowed(char) else f"[U+{ord(char):04X}]" for char in text)
    node = ElementTree.fromstring(element("a", leaf("b", text), c=text).encode())
    assert node.get("c") == node.findtext("b") == expected


def test_a_file_that_waits_in_packed_pieces_has_the_same_bytes(busy, monkeypatch):
    whole = list(odm_file(Snapshot(busy)))
    monkeypatch.setattr("analysis.archive.odm.transactions.PACKED_AT_ONCE", 2)
    pieces = list(odm_file(Snapshot(busy)))
    assert len(pieces) > 2 * len(whole)
    assert b"".join(pieces) == b"".join(whole)
