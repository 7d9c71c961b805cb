from django import forms

from readerstudy.accounts.forms import SignatureForm

MAX_REPLY = 2000


class SignReadsForm(SignatureForm):
    # How many revisions the page listed: nobody signs what they have not seen.
    count = forms.IntegerField(min_value=0, widget=forms.HiddenInput)


class AgreementForm(SignatureForm):
    # Of the protocol that the page showed.
    version = forms.IntegerField(min_value=1, widget=forms.HiddenInput)


class LessonForm(forms.Form):
    lesson = forms.IntegerField(min_value=1)


class FindCaseForm(forms.Form):
    case = forms.IntegerField(label="Find case", min_value=1, required=False)


class ReplyForm(forms.Form):
    # Its number among the reader's own.
    query = forms.IntegerField(min_value=1)
    text = forms.CharField(max_length=MAX_REPLY, error_messages={"required": "Write an answer."})
