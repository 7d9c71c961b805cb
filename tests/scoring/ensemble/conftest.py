import pytest

from scoring.networks.ensemble.imagenet import BACKBONES
from scoring.networks.scorer import missing_extra
from tests.conftest import missing


@pytest.fixture(scope="session")
def imagenet():
    if missing_extra():
        missing("The ai extra")
    try:
        return BACKBONES["resnet18"].download()
    except OSError:
        missing("The hub's timm/resnet18.a1_in1k")


@pytest.fixture(autouse=True)
def _one_thread(monkeypatch):
    """Children inherit it. With other tests running beside them, more threads only spin."""
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
