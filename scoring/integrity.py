"""What `verify` checks of the scorers."""

from readerstudy.audit.verify import check
from scoring import chunks
from scoring.pretrained import weights as pretrained
from scoring.training import keeping as trained

check(chunks.chunks_hold_what_was_sealed)
check(pretrained.published_weights_match_their_hashes)
check(trained.trained_weights_match_their_hashes)
