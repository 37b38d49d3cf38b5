"""What the API takes. Only types are checked here; the actions hold the rules."""

from typing import Any

from rest_framework import serializers as s

from analysis.labels import Label
from analysis.methods import METHODS
from analysis.results import Layout
from wbcportal.lab.models import Microscope
from wbcportal.smears.arrivals import MAX_IMAGES
from wbcportal.smears.models import DETAILS, Mark, Patient, Priority, Smear

LONGEST_TEXT = 4000


def number(min_value: int = 0, **options: Any) -> s.IntegerField:
    """A whole number that the database can hold, such as an id."""
    return s.IntegerField(min_value=min_value, max_value=2**63 - 1, **options)


def _expected(**options: Any) -> s.IntegerField:
    return s.IntegerField(min_value=1, max_value=MAX_IMAGES, **options)


class StandingId(s.IntegerField):
    """A patient's id. That of a merged record stands for the one that was kept."""

    def __init__(self, **options: Any) -> None:
        super().__init__(min_value=0, max_value=2**63 - 1, **options)

    def run_validation(self, data: Any = s.empty) -> int:
        pk = super().run_validation(data)
        return Patient.objects.filter(pk=pk).values_list("merged_into", flat=True).first() or pk


class Strict(s.Serializer):
    """Refuses a field that it does not know: a misspelt `priority` must not make a STAT smear routine."""

    def to_internal_value(self, data: Any) -> Any:
        for field in self.fields.values():
            if isinstance(field, s.BooleanField):
                field.default_empty_html = s.empty  # or one that a form leaves out would be read as false
        values = super().to_internal_value(data)
        if unknown := set(data) - set(self.fields):
            raise s.ValidationError({name: ["There is no such field."] for name in sorted(unknown)})
        return values


class NewPatient(Strict, s.ModelSerializer):
    class Meta:
        model = Patient
        fields = ["mrn", "family_name", "given_name", "birth_date", "birth_estimated", "sex"]


class RecordNumber(Strict):
    mrn = s.CharField(max_length=64)


class Order(Strict, s.ModelSerializer):
    wbc = s.FloatField(required=False, allow_null=True, help_text="In the site's unit, by default ×10⁹/L.")
    wbc_confirmed = s.BooleanField(required=False, help_text="Needed for a WBC over 100 or under 0.1 ×10⁹/L.")
    wbc_corrected = s.BooleanField(required=False, allow_null=True, help_text="Whether nRBC are already taken out.")
    priority = s.ChoiceField(Priority.choices, required=False)
    layout = s.ChoiceField([str(layout) for layout in Layout], required=False)
    method = s.ChoiceField(METHODS, required=False)
    microscope = s.PrimaryKeyRelatedField(
        queryset=Microscope.in_use(),
        pk_field=number(),
        required=False,
        allow_null=True,
        help_text="A calibrated profile. Without one, the scale is measured from the red cells.",
    )

    class Meta:
        model = Smear
        fields = [*DETAILS, "wbc", "wbc_confirmed", "wbc_corrected", "priority", "layout", "method", "microscope"]

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        """Null, or a box missing from a form, means "not said" and not "no"."""
        return {name: value for name, value in attrs.items() if value is not None or name != "wbc_corrected"}


class NewSmear(Order):
    patient = s.PrimaryKeyRelatedField(queryset=Patient.objects.all(), pk_field=number())
    accession = s.CharField(max_length=64)
    collected_at = s.DateTimeField(help_text="ISO 8601. Without an offset it is the laboratory's time.")
    expected_images = _expected(required=False, allow_null=True)

    class Meta(Order.Meta):
        fields = ["patient", "accession", "collected_at", "expected_images", "quality_control", *Order.Meta.fields]


class NewUpload(Strict):
    expected_images = _expected()
    names = s.ListField(
        child=s.CharField(trim_whitespace=False),
        max_length=MAX_IMAGES,
        default=list,
        help_text="The name of each, so that no other file can stand in for one that never comes.",
    )


class NewImage(Strict):
    file = s.FileField(allow_empty_file=True)
    upload = number(required=False, help_text="By default, the oldest upload that is short of files.")
    position = number(required=False, help_text="The file's place in its upload. Keep it the same in a retry.")
    selected = s.BooleanField(required=False, help_text="Someone picked these cells out, so they are no fair sample.")
    reason = s.CharField(
        required=False, max_length=LONGEST_TEXT, help_text="Why to add it even if it is filed under another patient."
    )


class CellSeen(Strict):
    id = number()
    version = number()


class Edit(Strict):
    edit = s.UUIDField(help_text="Chosen by the client. Sending the same edit again changes nothing.")


class CellEdit(Edit):
    cells = s.ListField(child=CellSeen(), allow_empty=False, max_length=20_000)

    def validate_cells(self, cells: list[dict[str, int]]) -> dict[int, int]:
        return {cell["id"]: cell["version"] for cell in cells}


class Relabelling(CellEdit):
    label = s.ChoiceField([str(label) for label in Label], allow_null=True)  # type: ignore[assignment]


class Marking(CellEdit):
    mark = s.ChoiceField(Mark.choices)
    on = s.BooleanField(default=True)


class Pointing(Edit):
    x = s.FloatField(min_value=0, help_text="In pixels of the upright image.")
    y = s.FloatField(min_value=0)


class Observing(Edit):
    name = s.RegexField(r"^[a-z_]+(\.[\w-]+)?$", max_length=64)
    value = s.JSONField(allow_null=True)
    version = number(default=0, help_text="As last seen; 0 for a name that was never set.")


class MethodChoice(Strict):
    method = s.ChoiceField(METHODS, required=False, help_text="By default, the smear's own.")


class Reason(Strict):
    reason = s.CharField(max_length=LONGEST_TEXT)


class Referral(Reason):
    apl = s.BooleanField(default=False)
