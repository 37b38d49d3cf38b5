"""The forms of the cohort and validation pages."""

from typing import Any

from django import forms

from wbcportal.accounts.models import Role, User
from wbcportal.cohorts.models import Cohort, Kind
from wbcportal.cohorts.selection import CHOICES
from wbcportal.lab.models import method_choices
from wbcportal.pages.fields import DayField
from wbcportal.quality.validation import REFERENCES

LARGEST_ID = 2**62


def _any_of(choices: dict[str, str], **options: Any) -> forms.ChoiceField:
    return forms.ChoiceField(choices={"": "Any"} | choices, required=False, **options)


def _saved(label: str, empty: str) -> forms.TypedChoiceField:
    def choices() -> list[tuple[Any, str]]:
        return [("", empty), *Cohort.objects.order_by("name").values_list("pk", "name")]

    gone = {"invalid_choice": "That cohort has been deleted."}
    return forms.TypedChoiceField(label=label, choices=choices, coerce=int, required=False, error_messages=gone)


def _signers() -> list[tuple[str, str]]:
    signers = [user for user in User.objects.order_by("username") if set(user.roles) != {Role.ADMIN}]
    return [("", "Any"), *((user.username, user.name) for user in signers)]


class Period(forms.Form):
    since = DayField(label="Collected from", required=False)
    until = DayField(label="To", required=False)

    def clean_until(self) -> Any:
        since, until = self.cleaned_data.get("since"), self.cleaned_data["until"]
        if since and until and until < since:
            raise forms.ValidationError("That is before the first day.")
        return until

    @property
    def chosen(self) -> dict[str, Any]:
        return {name: value for name, value in self.cleaned_data.items() if value}


class FilterForm(Period):
    cohort = _saved("Saved cohort", "All signed smears")
    age = _any_of(CHOICES["age"])
    sex = _any_of(CHOICES["sex"])
    flag = _any_of(CHOICES["flag"])
    conclusion = _any_of(CHOICES["conclusion"])
    method = _any_of(CHOICES["method"])
    reviewer = forms.ChoiceField(choices=_signers, required=False)
    list = forms.IntegerField(required=False, min_value=1, max_value=LARGEST_ID, widget=forms.HiddenInput)
    against = _saved("Compare with", "Nothing")
    field_order = ["cohort"]


class ListForm(forms.Form):
    record_numbers = forms.CharField(widget=forms.Textarea({"rows": 4}), help_text="One on each line, or with commas.")


class SaveForm(forms.Form):
    name = forms.CharField(max_length=100, help_text="Its exports then keep each patient's study id.")


class ExportForm(forms.Form):
    kind = forms.ChoiceField(label="File", choices=Kind.choices, initial=Kind.XLSX)
    identified = forms.BooleanField(label="Name the patients", required=False)
    reason = forms.CharField(
        required=False, max_length=4000, help_text="Needed to name them. It goes on the audit trail."
    )


class ValidationForm(Period):
    cohort = _saved("Smears", "All signed smears")
    method = forms.ChoiceField(choices=method_choices, required=False)
    reference = forms.ChoiceField(label="Against", choices=REFERENCES, required=False)
    field_order = ["cohort"]


class CountsForm(forms.Form):
    file = forms.FileField(
        label="List of manual counts",
        help_text="CSV with a column “Accession”, and one for each class, such as “Neutrophils”: cells or percentages.",
    )
