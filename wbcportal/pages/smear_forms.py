"""The form that registers a smear."""

from typing import Any

from django import forms

from wbcportal.lab.models import Microscope, Site, method_choices
from wbcportal.pages.fields import METHOD_HINT, MinuteField, arrange, number
from wbcportal.smears.models import Smear

NO_PROFILE = "Any: measure the red cells"
GROUPS = {
    "Specimen": ["accession", "collected_at", "priority"],
    "From the analyser": ["wbc", "haemoglobin", "platelets", "wbc_confirmed", "wbc_corrected"],
    "Request": ["requester", "ward", "telephone", "received_at", "clinical_details"],
    "Analysis": ["layout", "method", "microscope", "quality_control"],
}


class SmearForm(forms.ModelForm):
    collected_at = MinuteField(label="Collected")
    received_at = MinuteField(label="Received", required=False)
    method = forms.ChoiceField(choices=method_choices, help_text=METHOD_HINT)
    microscope = forms.ModelChoiceField(Microscope.in_use(), empty_label=NO_PROFILE, required=False)
    wbc = number("WBC", required=False, help_text="Needed for absolute counts.")
    haemoglobin = number("Haemoglobin (g/L)", required=False)
    platelets = number("Platelets (×10⁹/L)", required=False)
    wbc_confirmed = forms.BooleanField(label="I have checked this WBC", required=False)

    class Meta:
        model = Smear
        fields = [name for names in GROUPS.values() for name in names if name != "wbc_confirmed"]
        labels = {"layout": "Images are"}
        widgets = {"accession": forms.TextInput({"autofocus": True})}

    def __init__(self, *args: Any, site: Site, **options: Any) -> None:
        super().__init__(*args, **options)
        self.fields["wbc"].label = self.fields["wbc"].widget.attrs["aria-label"] = (
            f"WBC ({site.get_wbc_unit_display()})"
        )
        self.initial.update(wbc_corrected=site.wbc_corrected, method=site.method)
        arrange(self, GROUPS)
        if not Microscope.in_use().exists():
            del self.fields["microscope"]
