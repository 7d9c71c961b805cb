"""Making readers' queues. The caller has checked its right, and holds the study."""

from collections.abc import Collection, Sequence
from operator import attrgetter

from django.db import connection
from django.db.models import Max

from readerstudy import chance
from readerstudy.accounts.actors import Actor
from readerstudy.accounts.models import User
from readerstudy.audit import trail
from studies import scheduling
from studies.models import Assignment, Enrolment, Queue, Study, StudyCase
from studies.progress import reader_grants
from studies.roster import cells_of
from studies.scheduling import TRAINING_ROUND, Cell, Slot

# Enough to find an unused order whenever a sample is so small that orders can coincide.
SEED_TRIES = 200


def enrol(
    study: Study, readers: list[User], by: Actor, *, replaces: Enrolment | None = None
) -> None:
    """Give each reader a place, and for each round an order that nobody else has."""
    writer, cells = _Writer(study), cells_of(study)
    lessons = study.cases.filter(kind=StudyCase.Kind.TRAINING, exclusion=None)
    training = list(lessons.values_list("code", flat=True))
    seats = _seats(study, readers)
    if replaces:
        seats = dict.fromkeys(readers, Cell(replaces.block, replaces.half))
    blocks = {
        block: [code for code, cell in cells.items() if cell.block == block]
        for block in {seat.block for seat in seats.values()}
    }
    earlier = Queue.objects.filter(enrolment__study=study, enrolment__block__in=blocks)
    used = {
        tuple(scheduling.order(seed, training if number == TRAINING_ROUND else blocks[block]))
        for seed, number, block in earlier.values_list("seed", "round__number", "enrolment__block")
    }
    for count, reader in enumerate(readers, study.enrolments.count() + 1):
        seat = seats[reader]
        enrolment = Enrolment.objects.create(
            study=study,
            reader=reader,
            code=f"R{count}",
            training=len(training),
            replaces=replaces,
            **seat._asdict(),
        )
        queues: list[Queue] = []
        slots: list[Slot] = []
        order: tuple[str, ...] = ()
        for number, round_id in writer.rounds.items():
            cases = training if number == TRAINING_ROUND else blocks[seat.block]
            seed, order = _new_order(cases, used, order)
            queue = Queue(
                enrolment=enrolment, round_id=round_id, seed=seed, algorithm=chance.ALGORITHM
            )
            queues.append(queue)
            slots += scheduling.slots(study.design, number, order, cells, seat)
        Queue.objects.bulk_create(queues)
        details = {"reads": len(slots), "seeds": [queue.seed for queue in queues], **seat._asdict()}
        trail.record(
            study.scope,
            "reader enrolled",
            by=by,
            subject=f"{enrolment.code} {reader.username}",
            new=details | ({"replaces": replaces.code} if replaces else {}),
            records=[enrolment, *queues, *writer.assign(enrolment, slots, 1)],
        )


def append_case(study: Study, code: str) -> list[Assignment]:
    """Put a replacement case at the end of each round, for every reader of its block."""
    writer, cells = _Writer(study), cells_of(study)
    made = []
    # Withdrawn readers too, since they may return.
    for enrolment in study.enrolments.filter(block=cells[code].block).order_by("pk"):
        counted = enrolment.assignments.filter(position__gt=enrolment.training)
        last = counted.aggregate(
            position=Max("position", default=enrolment.training), number=Max("number", default=0)
        )
        seat = Cell(enrolment.block, enrolment.half)
        slots = [
            slot
            for number in scheduling.rounds(study.design)
            for slot in scheduling.slots(
                study.design, number, [code], cells, seat, last["number"] + 1
            )
        ]
        made += writer.assign(enrolment, slots, last["position"] + 1, late=True)
    return made


def _seats(study: Study, readers: list[User]) -> dict[User, Cell]:
    """Chance, and not the order in which they were added, says who reads which block."""
    active = study.enrolments.filter(reader__in=reader_grants(study).values("user"))
    taken = [Cell(*place) for place in active.values_list("block", "half")]
    seed = study.protocol.content["sample"]["seed"]
    seats: dict[User, Cell] = {}
    for reader in sorted(readers, key=lambda user: chance.rank(seed, "reader", user.username)):
        seats[reader] = scheduling.seat([*taken, *seats.values()], study.blocks)
    return seats


def _new_order(
    cases: Sequence[str], used: set[tuple[str, ...]], own_last: tuple[str, ...]
) -> tuple[str, tuple[str, ...]]:
    """Where all orders are taken, one that at least differs from the reader's last round."""
    for attempt in range(2 * SEED_TRIES):
        seed = chance.new_seed()
        order = tuple(scheduling.order(seed, cases))
        if order not in used or (attempt >= SEED_TRIES and order != own_last):
            break
    used.add(order)
    return seed, order


class _Writer:
    def __init__(self, study: Study) -> None:
        self.design = study.design
        self.cases = dict(study.cases.values_list("code", "pk"))
        self.arms = dict(study.arms.values_list("code", "pk"))
        self.rounds = dict(study.rounds.order_by("number").values_list("number", "pk"))

    def assign(
        self, enrolment: Enrolment, slots: Sequence[Slot], start: int, *, late: bool = False
    ) -> list[Assignment]:
        firsts: dict[str, Assignment] = {}
        seconds: dict[str, Assignment] = {}
        for position, slot in enumerate(slots, start):
            (seconds if slot.case in firsts else firsts)[slot.case] = Assignment(
                enrolment_id=enrolment.pk,
                position=position,
                case_id=self.cases[slot.case],
                arm_id=self.arms[slot.arm],
                round_id=self.rounds[slot.round],
                number=slot.number,
                label=scheduling.label(self.design, slot),
                late=late,
            )
        _insert(enrolment, firsts.values(), start)
        for code, second in seconds.items():
            second.follows_id = firsts[code].pk
        _insert(enrolment, seconds.values(), start)
        return [*firsts.values(), *seconds.values()]


def _insert(enrolment: Enrolment, rows: Collection[Assignment], start: int) -> None:
    """Saves rows from the position `start` on.

    On SQLite all other writers wait meanwhile, and `bulk_create` takes several times as long.
    """
    if connection.vendor != "sqlite" or not rows:
        Assignment.objects.bulk_create(rows)
        return
    columns = [field.column for field in Assignment._meta.fields if not field.primary_key]
    into = f"{Assignment._meta.db_table} ({', '.join(columns)})"
    with connection.cursor() as cursor:
        values = list(map(attrgetter(*columns), rows))
        cursor.executemany(
            f"INSERT INTO {into} VALUES ({', '.join(['%s'] * len(columns))})", values
        )
    ids = dict(enrolment.assignments.filter(position__gte=start).values_list("position", "pk"))
    for row in rows:
        row.pk = ids[row.position]
