"""The ImageNet weights that training starts from.

They are pinned by hash, so a model card can say that its backbone had seen no mammogram.
"""

import hashlib
from pathlib import Path
from typing import NamedTuple

FILE = "model.safetensors"


class Weights(NamedTuple):
    repository: str
    revision: str
    sha256: str

    def download(self) -> Path:
        """From the hub, or from its client's cache if it was fetched before."""
        from huggingface_hub import hf_hub_download

        return Path(hf_hub_download(self.repository, FILE, revision=self.revision))

    def is_in(self, path: Path) -> bool:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() == self.sha256


# By timm's name.
BACKBONES = {
    "resnet18": Weights(
        "timm/resnet18.a1_in1k",
        "491b427b45c94c7fb0e78b5474cc919aff584bbf",
        "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
    ),
    "resnet50": Weights(
        "timm/resnet50.a1_in1k",
        "767268603ca0cb0bfe326fa87277f19c419566ef",
        "773525d5821de224f8f30c33377b7a795d7863e08522698200d3217d3f2a41bb",
    ),
    "convnext_tiny": Weights(
        "timm/convnext_tiny.fb_in22k_ft_in1k",
        "bc48a87f119bae1b06418f5340bfa97ef75d4609",
        "77b619e187de71bce58721689da0c009e84cc20677293d7d43105307e34d868a",
    ),
}
