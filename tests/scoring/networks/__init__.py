from scoring.networks.scorer import missing_extra
from tests.conftest import missing

if missing_extra():
    missing("The ai extra")
