import pytest

from tests import cast
from tests.analysis.gallery.scene import scene
from tests.analysis.studies import analysed


@pytest.fixture
def unlocked(collection, cora, rita, ravi, sam):
    return scene(collection, cora, [rita, ravi, sam])


@pytest.fixture
def shown(unlocked, cora):
    cast.lock(unlocked, cora)
    analysed(unlocked)
    return unlocked
