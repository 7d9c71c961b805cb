"""ODM's ReferenceData and ClinicalData: one transaction for each change, in the trail's order.

A case is a subject, and each reader's reading of it in an arm is a study event.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from typing import Any

from isal import isal_zlib

from analysis import roster
from analysis.archive.odm import items
from analysis.archive.odm.administration import Directory, version_oid
from analysis.archive.odm.markup import element, escaped, spelled, start
from analysis.schedule import marked_image, marks_of
from analysis.sealed import SealedStudy, Values, reader_role

# A form's values: by group and repeat key, then by item.
Content = dict[tuple[str, object], dict[str, Any]]

_BOX = ("image", "x", "y", "width", "height", "finding", "suspicion")
PACKED_AT_ONCE = 500


class Section:
    """Transactions in order. Each run under one protocol version gets an element of its own."""

    def __init__(self, tag: str, study_oid: str) -> None:
        self._tag, self._study_oid, self._version = tag, study_oid, 0
        # Packed, since the markup of a read is larger than all of its records.
        self._packed: list[bytes] = []
        self._latest: list[str] = []

    def add(self, version: int, markup: str) -> None:
        if version != self._version:
            oid = version_oid(version)
            opening = start(self._tag, StudyOID=self._study_oid, MetaDataVersionOID=oid)
            markup, self._version = self._closing() + opening + markup, version
        self._latest.append(markup)
        if len(self._latest) == PACKED_AT_ONCE:
            self._packed.append(isal_zlib.compress("".join(self._latest).encode()))
            self._latest.clear()

    def pieces(self) -> Iterator[bytes]:
        yield from map(isal_zlib.decompress, self._packed)
        yield "".join([*self._latest, self._closing()]).encode()

    def _closing(self) -> str:
        return f"</{self._tag}>\n" if self._version else ""


class Transactions:
    def __init__(self, study: SealedStudy, directory: Directory) -> None:
        self.reference = Section("ReferenceData", directory.study_oid)
        self.clinical = Section("ClinicalData", directory.study_oid)
        self.longest: dict[str, int] = {}
        self._study, self._directory = study, directory
        kinds = "studycase enrolment arm round assignment read revision flag query site protocol"
        self._records = {kind: study.all(f"studies.{kind}") for kind in kinds.split()}
        self._groups_of = {
            one["version"]: items.groups(one["content"])
            for one in self._records["protocol"].values()
        }
        self._truths, self._marks = roster.first_truths(study), marks_of(study)
        self._revisions = Counter(one["read_id"] for one in self._records["revision"].values())

        # What the transactions so far have made. What precedes the opening is under version 1.
        self._version = 1
        self._cases: dict[int, dict[str, Any]] = {}
        self._readers: dict[str, dict[str, Any]] = {}
        self._begun: set[int] = set()
        self._steps: Counter[int] = Counter()
        # Of each read that is yet to be amended: its version, its content and its last mark's key.
        self._amendable: dict[int, tuple[int, Content, int]] = {}
        self._replay()

    def _replay(self) -> None:
        handlers: dict[str, Callable[[int, Values, Values], None]] = {
            "protocol": self._protocol,
            "studycase": self._case,
            "correction": self._correction,
            "caseexclusion": self._exclusion,
            "enrolment": self._enrolment,
            "profile": self._profile,
            "revision": self._revision,
            "flag": self._flag,
            "flagdecision": self._decision,
            "query": self._query,
            "reply": self._reply,
            "signature": self._signature,
        }
        made = defaultdict(list)
        for kind, handle in handlers.items():
            for pk, record in self._study.all(f"studies.{kind}").items():
                made[self._study.event_of[record["record"]]["number"]].append((handle, pk, record))
        for event in self._study.events:
            if (reading := reader_role(event)) is not None and event["subject"] in self._readers:
                self._change_reader(event["subject"], event, {"withdrawn": not reading})
            for handle, pk, record in made.pop(event["number"], ()):
                handle(pk, record, event)

    def _protocol(self, pk: int, protocol: Values, event: Values) -> None:
        self._version = protocol["version"]

    def _case(self, pk: int, case: Values, event: Values) -> None:
        known = {**case, **self._truths[pk], "excluded": False}
        names = self._groups_of[1]["CASE"].items
        self._change_case(pk, event, {n: known[n] for n in names if known.get(n) is not None})

    def _correction(self, pk: int, correction: Values, event: Values) -> None:
        self._change_case(correction["case_id"], event, {"outcome": correction["outcome"]})

    def _exclusion(self, pk: int, exclusion: Values, event: Values) -> None:
        other = self._records["studycase"].get(exclusion["replacement_id"])
        replaced = {"replacement": other["code"]} if other else {}
        self._change_case(exclusion["case_id"], event, {"excluded": True, **replaced})

    def _change_case(self, pk: int, event: Values, values: dict[str, Any]) -> None:
        old = self._cases.get(pk, {})
        self._cases[pk] = new = old | values
        kind = "Update" if old else "Insert"
        group = self._group("CASE", None, old, new)
        form = element("FormData", group, FormOID="F.CASE", TransactionType=kind)
        visit = element("StudyEventData", form, StudyEventOID="SE.CASE", TransactionType=kind)
        self._subject(self._version, pk, kind, self._directory.audit_record(event) + visit)

    def _enrolment(self, pk: int, enrolment: Values, event: Values) -> None:
        values = {"code": enrolment["code"], "withdrawn": False}
        self._change_reader(self._study.username(enrolment), event, values)

    def _profile(self, pk: int, profile: Values, event: Values) -> None:
        site = self._records["site"][profile["site_id"]]["name"]
        values = {"site": site} | {name: profile[name] for name in roster.QUALIFICATIONS}
        self._change_reader(event["subject"], event, values)

    def _change_reader(self, username: str, event: Values, values: dict[str, Any]) -> None:
        old = self._readers.get(username, {})
        self._readers[username] = new = old | values
        audit = self._directory.audit_record(event)
        self.reference.add(self._version, self._group("READER", username, old, new, audit))

    def _revision(self, pk: int, revision: Values, event: Values) -> None:
        read = revision["read_id"]
        assignment = self._records["read"][read]["assignment_id"]
        version = self._records["protocol"][revision["protocol_id"]]["version"]
        audit = self._directory.audit_record(event, revision["submitted_at"])
        before, old, last_key = self._amendable.pop(read, (version, {}, 0))
        if before != version and (kept := self._still_asked(old, version)) != old:
            # Only the version that asked a question defines it, so it is removed under that one.
            self._form(before, assignment, "READ", None, "Update", audit, self._changes(old, kept))
            old = kept
        new = self._answers(revision, self._records["assignment"][assignment])
        unmatched = {place: values for place, values in old.items() if place[0] == "MARK"}
        for mark in self._boxes(revision, assignment):
            place = next((place for place, values in unmatched.items() if values == mark), None)
            if place is None:
                last_key += 1
                place = "MARK", last_key
            unmatched.pop(place, None)
            new[place] = mark
        kind = "Update" if old else "Insert"
        self._form(version, assignment, "READ", None, kind, audit, self._changes(old, new))
        if revision["number"] < self._revisions[read]:
            self._amendable[read] = version, new, last_key

    def _answers(self, revision: Values, assignment: Values) -> Content:
        content: Content = defaultdict(dict)
        content["READ", None] = {
            **{name: revision[name] for name in ("screening", "forced", "suspicion")},
            "revision": revision["number"],
            "round": self._records["round"][assignment["round_id"]]["number"],
            "position": assignment["position"],
            "seconds": revision["seconds"],
        }
        for name, value in revision["extras"].items():
            if isinstance(value, dict):
                for side, one in value.items():
                    content["BREAST", side][name] = one
            else:
                content["EXTRA", None][name] = value
        return dict(content)

    def _boxes(self, revision: Values, assignment: int) -> Iterator[dict[str, Any]]:
        for mark in self._marks.get(revision["record"], ()):
            case = self._records["studycase"][self._records["assignment"][assignment]["case_id"]]
            image = marked_image(mark, case)
            yield {"side": image["side"], "view": image["view"]} | {n: mark[n] for n in _BOX}

    def _still_asked(self, content: Content, version: int) -> Content:
        groups = self._groups_of[version]
        kept = {
            (group, key): {name: v for name, v in values.items() if name in groups[group].items}
            for (group, key), values in content.items()
            if group in groups
        }
        return {place: values for place, values in kept.items() if values}

    def _flag(self, pk: int, flag: Values, event: Values) -> None:
        # The event's reason is the problem itself, and no reason for a change.
        audit = self._directory.audit_record({**event, "reason": ""}, flag["raised_at"])
        group = self._group("FLAG", None, {}, {"problem": flag["reason"]})
        self._form(self._version, flag["assignment_id"], "FLAG", pk, "Insert", audit, group)

    def _decision(self, pk: int, decision: Values, event: Values) -> None:
        key = decision["flag_id"]
        flag = self._records["flag"][key]
        old = {"problem": flag["reason"]}
        group = self._group("FLAG", None, old, old | {"returned": decision["returned"]})
        audit = self._directory.audit_record(event, decision["decided_at"])
        self._form(self._version, flag["assignment_id"], "FLAG", key, "Update", audit, group)

    def _query(self, pk: int, query: Values, event: Values) -> None:
        self._step(pk, "raised", query["text"], event)

    def _reply(self, pk: int, reply: Values, event: Values) -> None:
        step = "closed" if reply["closes"] else "answered"
        self._step(reply["query_id"], step, reply["text"], event)

    def _step(self, query: int, step: str, text: str, event: Values) -> None:
        read = self._records["read"][self._records["query"][query]["read_id"]]
        self._steps[query] += 1
        group = self._group("QUERY", self._steps[query], {}, {"step": step, "text": text})
        kind = "Insert" if step == "raised" else "Update"
        audit = self._directory.audit_record(event)
        self._form(self._version, read["assignment_id"], "QUERY", query, kind, audit, group)

    def _signature(self, pk: int, signature: Values, event: Values) -> None:
        """In ODM a signature applies to what its element holds at the time of signing."""
        signed, kind = self._directory.signature(signature), signature["kind"]
        head = self._directory.audit_record(event, signature["signed_at"]) + signed
        facts = {"kind": kind, "printed_name": signature["printed_name"], "receipt": event["hash"]}
        self.reference.add(self._version, self._group("SIGNATURE", pk, {}, facts, head))
        if kind == "agreement":
            version = self._records["protocol"][signature["protocol_id"]]["version"]
            reader = {"ItemGroupOID": "IG.READER", "ItemGroupRepeatKey": event["actor"]}
            group = element("ItemGroupData", signed, **reader, TransactionType="Context")
            self.reference.add(version, group)
        elif kind == "lock":
            for case in self._cases:
                self._subject(self._version, case, "Context", signed)
        elif kind == "reads":
            keys = (key.partition(":") for key in signature["covers"])
            covered = sorted(int(pk) for kind, _, pk in keys if kind == "studies.revision")
            latest = {
                one["read_id"]: one for one in map(self._records["revision"].get, covered) if one
            }
            for read, revision in latest.items():
                assignment = self._records["read"][read]["assignment_id"]
                version = self._records["protocol"][revision["protocol_id"]]["version"]
                self._form(version, assignment, "READ", None, "Context", "", signed)

    def _form(
        self, version: int, pk: int, form: str, key: int | None, kind: str, audit: str, content: str
    ) -> None:
        """One transaction on a form of the assignment `pk`.

        The audit record is on the outermost element that changes, and holds for all within it.
        """
        assignment, first = self._records["assignment"][pk], pk not in self._begun
        self._begun.add(pk)
        outer, inner = (audit, "") if first else ("", audit)
        arm = escaped(self._records["arm"][assignment["arm_id"]]["code"])
        reader = escaped(self._records["enrolment"][assignment["enrolment_id"]]["code"])
        visit = (
            f'<StudyEventData StudyEventOID="SE.{arm}" StudyEventRepeatKey="{reader}" '
            f'TransactionType="{"Insert" if first else "Context"}">\n{outer}'
            f'<FormData FormOID="F.{form}"{_key("Form", key)} TransactionType="{kind}">\n'
            f"{inner}{content}</FormData>\n</StudyEventData>\n"
        )
        self._subject(version, assignment["case_id"], "Context", visit)

    def _subject(self, version: int, case: int, kind: str, content: str) -> None:
        code = escaped(self._records["studycase"][case]["code"])
        opening = f'<SubjectData SubjectKey="{code}" TransactionType="{kind}">\n'
        self.clinical.add(version, f"{opening}{content}</SubjectData>\n")

    def _changes(self, old: Content, new: Content) -> str:
        pairs = ((place, old.get(place, {}), new.get(place, {})) for place in old | new)
        return "".join([self._group(*place, was, now) for place, was, now in pairs if was != now])

    def _group(self, group: str, key: object, old: Values, new: Values, head: str = "") -> str:
        kind = "Insert" if not old else "Update" if new else "Remove"
        lines = [
            f'<ItemGroupData ItemGroupOID="IG.{group}"{_key("ItemGroup", key)} '
            f'TransactionType="{kind}">\n{head}'
        ]
        for name, value in new.items():
            oid = f"I.{group}.{name}"
            if isinstance(value, str) and (length := len(spelled(value))) > self.longest.get(
                oid, 0
            ):
                self.longest[oid] = length
            if name not in old or old[name] != value:
                # The items of a new group inherit its transaction type.
                own = f' TransactionType="{"Update" if name in old else "Insert"}"' if old else ""
                lines.append(f'<ItemData ItemOID="{oid}"{own} Value="{escaped(value)}"/>\n')
        lines += [
            f'<ItemData ItemOID="I.{group}.{name}" TransactionType="Remove"/>\n'
            for name in old
            if new and name not in new
        ]
        return "".join(lines) + "</ItemGroupData>\n"


def _key(kind: str, key: object) -> str:
    return "" if key is None else f' {kind}RepeatKey="{escaped(key)}"'
