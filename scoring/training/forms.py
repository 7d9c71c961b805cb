from dataclasses import asdict

from django import forms

from scoring.networks.ensemble.imagenet import BACKBONES
from scoring.networks.ensemble.settings import MAX_EPOCHS, MAX_SEED, ROWS, Settings
from scoring.training.actions import MAX_NAME

DEFAULTS = asdict(Settings())


class TrainingForm(forms.Form):
    name = forms.CharField(max_length=MAX_NAME, help_text="Studies will offer it by this name.")
    mode = forms.ChoiceField(
        label="What learns",
        choices=[
            ("frozen", "The three models, on a frozen backbone (practical on a CPU)"),
            ("full", "The backbone too (wants a GPU and many cancers)"),
        ],
    )
    backbone = forms.ChoiceField(choices=[(name, name) for name in BACKBONES])
    rows = forms.TypedChoiceField(
        label="Height in pixels", choices=[(rows, rows) for rows in ROWS], coerce=int
    )
    epochs = forms.IntegerField(label="Epochs at most", min_value=1, max_value=MAX_EPOCHS)
    patience = forms.IntegerField(min_value=1, max_value=MAX_EPOCHS)
    seed = forms.IntegerField(min_value=0, max_value=MAX_SEED)
    download = forms.BooleanField(
        required=False,
        label="Download the ImageNet weights if the server lacks them",
        help_text="From the Hugging Face hub. Nothing of the collection leaves the server.",
    )

    def settings(self) -> Settings:
        return Settings(**{name: self.cleaned_data[name] for name in DEFAULTS})
