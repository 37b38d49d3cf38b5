"""The pages' forms. They check types; the actions hold the rules."""

from collections.abc import Callable
from typing import Any

from django import forms

from wbcportal.lab.models import Microscope, Site, method_choices
from wbcportal.lab.spelling import read_number
from wbcportal.smears.models import DETAILS, Patient, Smear
from wbcportal.smears.search import patient_numbered

DATE = forms.DateInput({"type": "date", "max": "9999-12-31"}, "%Y-%m-%d")
NO_PROFILE = "Any: measure the red cells"
METHOD_HINT = "Neural is the more accurate. Classical knows only the five mature classes and blasts."


class DayField(forms.DateField):
    """ISO dates only, as a date input sends them. Django would read 01/02/2020 the American way."""

    widget = DATE
    input_formats = ["%Y-%m-%d"]


class MinuteField(forms.DateTimeField):
    widget = forms.DateTimeInput({"type": "datetime-local", "max": "9999-12-31T23:59"}, "%Y-%m-%dT%H:%M")
    input_formats = ["%Y-%m-%dT%H:%M"]


class Spelt(forms.Field):
    """`read` takes a number from what was typed, and `write` gives it back. A number input would read 1,2 as 12."""

    def __init__(self, read: Callable[[str], float], write: Callable[[Any], str], **options: Any) -> None:
        super().__init__(widget=forms.TextInput({"aria-label": options["label"], "autocomplete": "off"}), **options)
        self.read, self.write = read, write

    def prepare_value(self, value: Any) -> Any:
        return value if value is None or isinstance(value, str) else self.write(value)

    def to_python(self, value: Any) -> float | None:
        return self.read(value[:40]) if value and value.strip() else None


def number(label: str, **options: Any) -> Spelt:
    return Spelt(read_number, "{:.10g}".format, label=label, **options)


class PatientForm(forms.ModelForm):
    birth_date = DayField(label="Date of birth", required=False)

    class Meta:
        model = Patient
        fields = ["mrn", "family_name", "given_name", "birth_date", "birth_estimated", "sex"]
        labels = {"birth_estimated": "That date is an estimate"}


class ReasonForm(forms.Form):
    reason = forms.CharField(max_length=4000, widget=forms.Textarea({"rows": 2}))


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


class SmearForm(forms.ModelForm):
    collected_at = MinuteField(label="Collected")
    received_at = MinuteField(label="Received", required=False)
    method = forms.ChoiceField(choices=method_choices, help_text=METHOD_HINT)
    microscope = forms.ModelChoiceField(Microscope.in_use(), empty_label=NO_PROFILE, required=False)
    wbc = number("WBC", required=False, help_text="From the analyser. Without it there are no absolute counts.")
    haemoglobin = number("Haemoglobin (g/L)", required=False)
    platelets = number("Platelets (×10⁹/L)", required=False)
    wbc_confirmed = forms.BooleanField(label="I have checked this WBC", required=False)
    field_order = ["accession", "collected_at", "priority", "wbc", "wbc_confirmed", "wbc_corrected"]

    class Meta:
        model = Smear
        fields = [
            "accession",
            "collected_at",
            "priority",
            *DETAILS,
            "wbc",
            "wbc_corrected",
            "layout",
            "microscope",
            "method",
            "quality_control",
        ]
        labels = {"layout": "Images are"}
        widgets = {"accession": forms.TextInput({"autofocus": True})}

    def __init__(self, *args: Any, site: Site, **options: Any) -> None:
        super().__init__(*args, **options)
        self.fields["wbc"].label = self.fields["wbc"].widget.attrs["aria-label"] = (
            f"WBC ({site.get_wbc_unit_display()})"
        )
        self.initial.update(wbc_corrected=site.wbc_corrected, method=site.method)
        if not Microscope.in_use().exists():
            del self.fields["microscope"]
