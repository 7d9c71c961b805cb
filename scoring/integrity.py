"""What `verify` checks of the scorers."""

from readerstudy.audit.verify import check
from scoring.pretrained import weights as pretrained
from scoring.training import keeping as trained

check(pretrained.published_weights_match_their_hashes)
check(trained.trained_weights_match_their_hashes)
