"""What a person chooses about a training."""

from dataclasses import dataclass
from typing import Literal

from scoring.networks.ensemble.imagenet import BACKBONES

# Raised by any change that would make stored weights score differently.
DESIGN = 1
ROWS = (256, 384, 512, 768, 1024, 1536, 2048)
MODES = ("frozen", "full")
MEMBERS = ("lesion", "breast", "case")
MAX_EPOCHS = 500
MAX_SEED = 2**31 - 1


@dataclass(frozen=True)
class Settings:
    mode: Literal["frozen", "full"] = "frozen"
    backbone: str = "resnet18"
    # The height to which each breast is scaled.
    rows: int = 768
    # At most. It stops once `patience` epochs in a row have not bettered the validation AUC.
    epochs: int = 40
    patience: int = 5
    seed: int = 0

    def __post_init__(self) -> None:
        for name, choices in (("mode", MODES), ("backbone", BACKBONES), ("rows", ROWS)):
            if getattr(self, name) not in choices:
                raise ValueError(f"Choose {name} from {', '.join(map(str, choices))}.")
        limits = ("epochs", 1, MAX_EPOCHS), ("patience", 1, MAX_EPOCHS), ("seed", 0, MAX_SEED)
        for name, least, most in limits:
            if not least <= getattr(self, name) <= most:
                raise ValueError(f"Choose {name} from {least} to {most}.")

    @property
    def shape(self) -> tuple[int, int]:
        """Rows and columns of the network's input. A breast is about 5 wide for 8 high."""
        return self.rows, -(-self.rows * 5 // 256) * 32
