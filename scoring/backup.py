"""What a backup holds of the scorers, beyond their tables."""

from readerstudy.backup.contents import stored_files
from scoring.pretrained import weights as pretrained
from scoring.training import keeping as trained

stored_files(pretrained.files)
stored_files(trained.weights_and_checkpoints)
