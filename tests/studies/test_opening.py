import re
from datetime import date

import pytest
from django.core.files.storage import default_storage
from django.db import connection
from django.db.models import F
from django.test.utils import CaptureQueriesContext

from analysis.snapshot import Snapshot
from cases import displays
from cases.actions import approve_contexts
from cases.models import Case, Image, Outcome
from cases.truth.eligibility import default_split, eligible_pool
from readerstudy import chance
from readerstudy.audit.verify import verify_site
from readerstudy.errors import RefusedError
from studies import sampling
from studies.actions.design import edit_draft
from studies.actions.drawing import draw_sample
from studies.actions.opening import open_study
from studies.actions.readers import add_reader, withdraw_reader
from studies.models import Truth
from studies.sampling import Design, Entry
from tests import cast


@pytest.fixture
def launch(draft, cora, rita):
    add_reader(study=draft, reader=rita, by=cora)

    def launch(design=None):
        draw_sample(study=draft, design=design or Design.everyone(), seed="7", by=cora)
        return open_study(study=draft, by=cora)

    return launch


def order_of(enrolment):
    return list(enrolment.assignments.order_by("position").values_list("case__code", flat=True))


def test_the_pool_is_the_test_split_or_without_splits_the_whole_collection(collection):
    cast.fill(collection, normal=2)
    assert len(eligible_pool(collection, default_split(collection))) == 2
    cast.fill(collection, split="train", normal=3)
    assert eligible_pool(collection, default_split(collection)) == []
    cast.fill(collection, split="test", cancer=1)
    assert [c.outcome for c in eligible_pool(collection, default_split(collection))] == ["cancer"]


def test_an_exam_needs_an_outcome_and_an_image_to_show(collection):
    cast.add_exam(cast.add_woman(collection))
    cast.add_exam(cast.add_woman(collection), "cancer").images.update(use="aside")
    assert eligible_pool(collection, "") == []


def test_a_stored_draw_replays_from_its_own_row(draft, launch):
    cast.fill(draft.collection, normal=9, benign=4, cancer=4)
    launch(Design(size=8))
    sample = draft.samples.get()
    pool = [Entry(*row) for row in sample.pool]
    assert sampling.draw(pool, Design.from_json(sample.design), sample.seed) == sample.drawn
    weights = set(Truth.objects.values_list("stratum", "weight"))
    assert weights == {("normal", 9 / 4), ("benign_biopsy", 2), ("cancer", 2)}


def test_each_reader_has_an_own_order_that_replays_from_its_seed(collection, cora):
    cast.fill(collection, normal=2, cancer=1)
    study = cast.opened_study(collection, cora, [cast.person(f"r{n}") for n in range(5)])
    add_reader(study=study, reader=cast.person("late"), by=cora)
    orders = {enrolment: order_of(enrolment) for enrolment in study.enrolments.all()}
    assert len(set(map(tuple, orders.values()))) == 6
    for enrolment, order in orders.items():
        assert chance.shuffled(enrolment.queues.get().seed, "queue", sorted(order)) == order


def test_a_long_queue_is_stored_in_two_statements_and_sealed_as_stored(collection, cora, rita):
    cast.fill(collection, normal=95, cancer=5)
    with CaptureQueriesContext(connection) as asked:
        study = cast.opened_study(collection, cora, [rita], design="crossover")
    inserts = [one for one in asked if re.search('INSERT INTO "?studies_assignment', one["sql"])]
    assert len(inserts) == 2
    seconds = study.enrolments.get().assignments.filter(round__number=2)
    assert seconds.filter(follows__case=F("case"), follows__round__number=1).count() == 100
    Snapshot(study)  # refuses a record that differs from its seal


def test_a_reader_who_returns_keeps_their_queue(study, rita, cora):
    before = order_of(study.enrolments.get(reader=rita))
    withdraw_reader(study=study, reader=rita, reason="By mistake", by=cora)
    add_reader(study=study, reader=rita, by=cora)
    assert order_of(study.enrolments.get(reader=rita)) == before


def test_case_codes_do_not_follow_the_strata(draft, launch):
    cast.fill(draft.collection, normal=40, cancer=40)
    launch()
    first_half = Truth.objects.order_by("case__code").values_list("outcome", flat=True)[:40]
    assert 5 < list(first_half).count("cancer") < 35


def test_opening_freezes_the_protocol_and_the_sample(study, cora):
    for change in (
        lambda: edit_draft(study=study, priors=0, by=cora),
        lambda: draw_sample(study=study, design=Design.everyone(), seed="2", by=cora),
        lambda: open_study(study=study, by=cora),
    ):
        with pytest.raises(RefusedError, match="frozen"):
            change()


def test_a_later_change_in_the_library_does_not_reach_the_study(study):
    Outcome.objects.update(value="negative")
    Image.objects.update(side="L")
    assert Truth.objects.filter(outcome="cancer").count() == 2
    assert [image["side"] for image in study.cases.first().exams[0]["images"]] == [*"LLRR"]
    assert list(verify_site()) == []


def test_a_change_between_draw_and_opening_calls_for_a_new_draw(draft, cora, launch):
    cast.fill(draft.collection, normal=2)
    draw_sample(study=draft, design=Design.everyone(), seed="1", by=cora)
    Outcome.objects.update(value="cancer")
    with pytest.raises(RefusedError, match=r"2 of the sample's cases changed"):
        open_study(study=draft, by=cora)
    assert not draft.protocols.exists()


def test_a_study_needs_a_sample_and_a_reader(draft, cora):
    with pytest.raises(RefusedError, match=r"Draw the sample\. Add a reader\."):
        open_study(study=draft, by=cora)


def test_priors_are_the_four_latest_earlier_screening_exams(draft, launch):
    woman = cast.add_woman(draft.collection)
    for year in (2010, 2012, 2013, 2014, 2015, 2019):
        cast.add_exam(woman, date=date(year, 1, 1))
    cast.add_exam(woman, date=date(2015, 6, 1)).images.update(use="aside")
    cast.add_exam(woman, date=date(2016, 1, 1))
    cast.add_exam(woman)
    cast.add_exam(woman, "cancer", date=date(2016, 1, 1))
    cast.add_exam(cast.add_woman(draft.collection), date=date(2015, 9, 1))
    launch()
    assert [exam["days_before"] for exam in draft.cases.get().exams] == [0, 365, 730, 1095, 1461]


def test_unapproved_context_blocks_opening_until_a_person_approves_it(draft, cora, launch):
    exam = cast.add_exam(cast.add_woman(draft.collection), "cancer", context="Age 60. Mass, left.")
    Case.objects.update(context_approved=False)
    with pytest.raises(RefusedError, match="Approve the clinical context"):
        launch()
    approve_contexts(collection=draft.collection, texts={exam.case.pk: "Age 60."}, by=cora)
    launch()
    assert draft.cases.get().context == "Age 60."


def test_context_that_is_switched_off_is_not_even_copied(draft, cora, launch):
    cast.add_exam(cast.add_woman(draft.collection), "cancer", context="Mass, left.")
    Case.objects.update(context_approved=False)
    edit_draft(study=draft, show_context=False, by=cora)
    launch()
    assert draft.cases.get().context == ""


def test_opening_prepares_the_display_files(draft, launch):
    cast.fill(draft.collection, normal=1, files=True)
    job = cast.finish(launch())
    names = [displays.name_of(i.sha256, preview=p) for i in Image.objects.all() for p in (0, 1)]
    assert all(map(default_storage.exists, names))
    assert job.done == job.total > 0
