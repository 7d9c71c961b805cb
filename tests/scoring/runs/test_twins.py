"""A woman who was imported into two collections, under other identifiers."""

import pytest
from pydicom import uid

from cases.actions import create_collection
from cases.imaging.fingerprint import fingerprint
from cases.models import Image
from cases.twins import with_twins
from readerstudy.errors import RefusedError
from scoring.actions import score_collection
from scoring.points.guards import LeakError, require_unlearned
from studies.actions.ai import score_study
from studies.actions.design import create_study
from studies.sampling import separation
from tests import cast, dicoms
from tests.cases.importing import imported, no_processes  # noqa: F401 (a fixture)
from tests.scoring.runs.test_studies import point_of


@pytest.fixture
def women(collection, cora, tmp_path, no_processes):  # noqa: F811
    """Two women here and two elsewhere, the first of each with the same pixels."""
    other, found = create_collection(name="Other", by=cora), []
    for home, seeds, syntax in (
        (collection, (1, 2), uid.ExplicitVRLittleEndian),
        (other, (1, 3), uid.HTJ2KLossless),
    ):
        folder, names = tmp_path / home.scope.slug, [f"{home.pk}-{seed}" for seed in seeds]
        for name, seed in zip(names, seeds, strict=True):
            dicoms.write_dicom(folder / f"{name}.dcm", seed=seed, syntax=syntax, PatientID=name)
        rows = "".join(f"{name}.dcm,{name},normal\n" for name in names)
        imported(home, folder, f"file,patient,outcome\n{rows}")
        found += [home.patients.get(exams__images__links__patient=name) for name in names]
    return found


def test_only_the_same_pixels_make_a_twin_and_no_image_that_is_set_aside(women):
    ours, single, theirs, _ = (woman.pk for woman in women)
    assert with_twins([ours, single]) == {ours: {ours, theirs}, single: {single}}
    Image.objects.filter(exam__patient=ours).update(use="aside")
    assert with_twins([ours]) == {ours: {ours}}


def test_a_large_images_fingerprint_tells_two_exposures_of_one_shape_apart():
    one, other = (dicoms.breast(shape=(1100, 800), seed=seed) for seed in (1, 2))
    assert fingerprint(one) == fingerprint(one.astype(">u2", order="F")) != fingerprint(other)


def test_a_study_refuses_a_model_or_a_point_that_met_her_in_another_collection(
    collection, cora, rita, offer, women
):
    *_, theirs, stranger = women
    study = cast.opened_study(collection, cora, [rita])
    offer(learned_from=lambda: {theirs.pk, stranger.pk})
    with pytest.raises(RefusedError, match="learned from 1 of the women"):
        score_study(study=study, scorer="Model", by=cora)
    scorer = offer(learned_from=lambda: {stranger.pk})
    point = point_of(scorer, theirs.collection, [theirs.code, stranger.code])
    with pytest.raises(LeakError, match="1 woman among these"):
        score_study(study=study, scorer="Model", point=point, by=cora)
    point = point_of(scorer, theirs.collection, [stranger.code])
    score_study(study=study, scorer="Model", point=point, by=cora)


def test_she_neither_judges_the_model_nor_tunes_it_unless_she_only_stopped_its_training(
    collection, cora, offer, women
):
    here, theirs = {woman.pk for woman in women[:2]}, {women[2].pk}
    offer(learned_from=lambda: theirs)
    run = score_collection(collection=collection, scorer="Model", by=cora)
    with pytest.raises(LeakError, match="was trained on 1 woman"):
        require_unlearned(run, here, tuning=True)
    offer(validated_on=lambda: theirs)
    assert require_unlearned(run, here, tuning=True) == 1
    with pytest.raises(LeakError, match="learned from 1 woman"):
        require_unlearned(run, here)


def test_she_teaches_nobody_here_while_she_is_a_test_case_elsewhere(collection, cora, rita, women):
    ours, _, theirs, _ = women
    cast.opened_study(theirs.collection, cora, [rita], "Elsewhere")
    draft = create_study(name="Here", collection=collection, by=cora)
    assert set().union(*separation.barred_from_training(draft).values()) == {ours.code}
    assert set().union(*separation.barred_from_sample(draft).values()) == set()


def test_a_reader_cannot_meet_her_with_ai_in_one_collection_and_without_in_another(
    collection, cora, rita, ravi, women
):
    cast.opened_study(women[2].collection, cora, [rita], "Elsewhere")
    with pytest.raises(RefusedError, match="reads some of these women in Elsewhere"):
        cast.opened_study(collection, cora, [rita], "Aided", design="sequential")
    cast.opened_study(collection, cora, [ravi], "With another", design="sequential")
