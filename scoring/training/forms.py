from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from django import forms

from scoring.networks.ensemble.imagenet import BACKBONES
from scoring.networks.ensemble.settings import MAX_EPOCHS, MAX_SEED, ROWS, Settings
from scoring.training.actions import MAX_NAME


class TrainingForm(forms.Form):
    name = forms.CharField(max_length=MAX_NAME, help_text="Studies will offer it by this name.")
    mode = forms.ChoiceField(
        label="What learns",
        initial=Settings.mode,
        choices=[
            ("frozen", "The three models, on a frozen backbone (practical on a CPU)"),
            ("full", "The backbone too (wants a GPU and many cancers)"),
        ],
    )
    backbone = forms.ChoiceField(
        choices=[(name, name) for name in BACKBONES], initial=Settings.backbone
    )
    rows = forms.TypedChoiceField(
        label="Height in pixels",
        choices=[(rows, rows) for rows in ROWS],
        coerce=int,
        initial=Settings.rows,
    )
    epochs = forms.IntegerField(
        label="Epochs at most", min_value=1, max_value=MAX_EPOCHS, initial=Settings.epochs
    )
    patience = forms.IntegerField(min_value=1, max_value=MAX_EPOCHS, initial=Settings.patience)
    seed = forms.IntegerField(min_value=0, max_value=MAX_SEED, initial=Settings.seed)
    download = forms.BooleanField(
        required=False,
        label="Download the ImageNet weights if the server lacks them",
        help_text="From the Hugging Face hub. Nothing of the collection leaves the server.",
    )


def arguments(sent: Mapping[str, Any]) -> dict[str, Any]:
    """Those of `start_training`, from what the form or the API was sent."""
    settings = Settings(**{one.name: sent[one.name] for one in fields(Settings)})
    return {"name": sent["name"], "settings": settings, "download": sent["download"]}
