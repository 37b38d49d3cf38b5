"""The forms that register, correct and merge patients."""

from typing import Any

from django import forms

from wbcportal.pages.fields import DayField, ReasonForm
from wbcportal.smears.models import Patient
from wbcportal.smears.search import patient_numbered


class PatientForm(forms.ModelForm):
    birth_date = DayField(label="Date of birth", required=False)

    class Meta:
        model = Patient
        fields = ["mrn", "family_name", "given_name", "birth_date", "birth_estimated", "sex"]
        labels = {"birth_estimated": "That date is an estimate"}


class MergeForm(ReasonForm):
    checked = forms.BooleanField(label="I have checked that these are one person")


class CorrectionForm(PatientForm):
    reason = ReasonForm.base_fields["reason"]

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        for name in PatientForm.base_fields:
            self.fields[name].show_hidden_initial = True

    @property
    def changes(self) -> dict[str, Any]:
        """Only what was changed here, so that a colleague's correction of the rest is kept."""
        return {name: self.cleaned_data[name] for name in self.changed_data if name != "reason"}


class OtherRecordForm(forms.Form):
    other = forms.CharField(label="The other record's number", max_length=64)

    def __init__(self, *args: Any, patient: Patient) -> None:
        super().__init__(*args)
        self.patient = patient

    def clean_other(self) -> Patient:
        if not (other := patient_numbered(self.cleaned_data["other"])) or other == self.patient:
            raise forms.ValidationError("That is this patient's own." if other else "Nobody has this record number.")
        return other
