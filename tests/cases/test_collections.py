import pytest

from cases.models import Collection
from tests.cast import client_of


@pytest.mark.parametrize("ticked", [{}, {"synthetic": "on"}])
def test_a_collection_is_labelled_synthetic_only_if_its_maker_says_so(cora, ticked):
    page = client_of(cora).post("/collections/new/", {"name": "Practice", **ticked}, follow=True)
    assert Collection.objects.get().synthetic == ("Synthetic" in page.text) == bool(ticked)
