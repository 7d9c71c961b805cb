"""What `verify` checks of the scorers."""

from readerstudy.audit.verify import check
from scoring.pretrained import weights as pretrained

check(pretrained.published_weights_match_their_hashes)
