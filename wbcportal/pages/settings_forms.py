"""The forms of the site's settings."""

from typing import Any

from django import forms

from wbcportal.lab.intervals import RESULTS
from wbcportal.lab.models import Microscope, Site
from wbcportal.lab.spelling import age_text, read_age
from wbcportal.lab.thresholds import THRESHOLDS
from wbcportal.pages.fields import METHOD_HINT, Spelt, arrange, number

GROUPS = {
    "On each report": ["name", "address", "time_zone"],
    "Counting": ["wbc_unit", "method", "slide_target", "wbc_corrected", "bands_apart"],
    "Signing and phoning": ["call_hours", "second_signer"],
    "Imported lists": ["date_order", "list_encoding"],
    "Signing in": ["idle_minutes", "two_step_required"],
}


class SiteForm(forms.ModelForm):
    class Meta:
        model = Site
        fields = [name for name in Site.settable() if name not in ("intervals", "phrases")]
        labels = {
            "call_hours": "Hours before a result is phoned again",
            "date_order": "Order of dates",
            "list_encoding": "Alphabet, where a list is not Unicode",
        }
        help_texts = {"method": METHOD_HINT}

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        arrange(self, GROUPS)


class PhrasesForm(forms.Form):
    phrases = forms.CharField(label="One a line", required=False, widget=forms.Textarea({"rows": 16}))

    def clean_phrases(self) -> list[str]:
        return list(dict.fromkeys(filter(None, map(str.strip, self.cleaned_data["phrases"].splitlines()))))


class ThresholdsForm(forms.Form):
    reason = forms.CharField(label="Reason for the change", max_length=1000)

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.fields.update({name: number(threshold.title) for name, threshold in THRESHOLDS.items()})


class IntervalForm(forms.Form):
    result = forms.ChoiceField(choices={"": "", **RESULTS}, widget=forms.Select({"aria-label": "Result"}))
    from_months = Spelt(read_age, age_text, label="From the age of")
    until_months = Spelt(read_age, age_text, label="To under", required=False)
    sex = forms.ChoiceField(
        choices={"": "Either", "F": "Female", "M": "Male"}, required=False, widget=forms.Select({"aria-label": "Sex"})
    )
    low = number("Lower limit")
    high = number("Upper limit")


class Intervals(forms.BaseFormSet):
    @classmethod
    def get_deletion_widget(cls) -> Any:
        return forms.CheckboxInput({"aria-label": "Remove"})

    def rows(self) -> list[dict[str, Any]]:
        kept = [form.cleaned_data for form in self if form.cleaned_data and form not in self.deleted_forms]
        return [{name: row[name] for name in IntervalForm.base_fields} for row in kept]


IntervalsForm = forms.formset_factory(IntervalForm, Intervals, extra=3, can_delete=True, can_delete_extra=False)


class MicroscopeForm(forms.ModelForm):
    prefix = "microscope"
    microns_per_pixel = number(
        "Scale, in µm a pixel", help_text=Microscope._meta.get_field("microns_per_pixel").help_text
    )

    class Meta:
        model = Microscope
        fields = ["name", "microns_per_pixel"]
