"""What a backup holds of the scorers, beyond their tables."""

from readerstudy.backup.contents import stored_files
from scoring.pretrained import weights as pretrained

stored_files(pretrained.files)
