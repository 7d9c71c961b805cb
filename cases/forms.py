"""The forms of the library, which the pages and the API share."""

from django import forms

from cases.context import MAX_CONTEXT
from cases.imaging.facts import Box
from cases.imaging.views import VIEWS
from readerstudy.pages import ReasonForm


class CollectionForm(forms.Form):
    name = forms.CharField(max_length=100, help_text="Such as the site and the years it covers.")
    synthetic = forms.BooleanField(
        label="Its cases are simulated",
        required=False,
        help_text="Its studies, reports and archives are then labelled Synthetic, for good.",
    )


class FolderForm(forms.Form):
    folder = forms.CharField(label="Or a folder or zip on the server", max_length=1000)


class TextForm(forms.Form):
    text = forms.CharField(
        required=False, max_length=MAX_CONTEXT, widget=forms.Textarea({"rows": 6})
    )


class SearchForm(forms.Form):
    text = forms.CharField(max_length=500)
    within = forms.BooleanField(required=False)


class CorrectionForm(ReasonForm):
    side = forms.ChoiceField(choices=[("R", "Right"), ("L", "Left")])
    view = forms.ChoiceField(choices=[(view, view) for view in VIEWS])
    transpose = forms.BooleanField(required=False, widget=forms.HiddenInput)
    flip_x = forms.BooleanField(required=False, widget=forms.HiddenInput)
    flip_y = forms.BooleanField(required=False, widget=forms.HiddenInput)
    excluded = forms.BooleanField(required=False, label="Exclude: no reader or scorer sees it")
    # A list of [x, y, width, height] in stored pixels.
    regions = forms.JSONField(required=False, widget=forms.HiddenInput)
    state = forms.CharField(widget=forms.HiddenInput)

    def clean_regions(self) -> list[Box]:
        sent = self.cleaned_data["regions"] or []
        if isinstance(sent, list) and all(
            isinstance(box, list) and [type(number) for number in box] == [int] * 4 for box in sent
        ):
            return [Box(*box) for box in sent]
        raise forms.ValidationError("A region is four whole numbers.")
