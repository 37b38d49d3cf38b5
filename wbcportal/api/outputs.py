"""What the API gives."""

from functools import cached_property
from typing import Any

from drf_spectacular.utils import extend_schema_serializer
from rest_framework import serializers as s

from analysis.imaging.quality import caveat
from analysis.imaging.slides.search import Search
from wbcportal.audit.models import Event
from wbcportal.inspection.wording import details
from wbcportal.lab.models import Microscope, Site
from wbcportal.smears.models import DETAILS, Image, Observation, Patient, Receipt, Smear, Upload


@extend_schema_serializer(component_name="Patient")
class PatientOut(s.ModelSerializer):
    class Meta:
        model = Patient
        fields = ["id", "mrn", "family_name", "given_name", "birth_date", "birth_estimated", "sex", "merged_into"]


@extend_schema_serializer(component_name="Likeness")
class LikenessOut(s.Serializer):
    patient = PatientOut()
    why = s.CharField()


@extend_schema_serializer(component_name="Smear")
class SmearOut(s.ModelSerializer):
    wbc = s.SerializerMethodField(help_text="In the site's unit.")
    refiled_as = s.SerializerMethodField(help_text="The smear that took over from this retracted one.")

    class Meta:
        model = Smear
        fields = [
            *("id", "patient", "accession", "collected_at", "age", "priority", "wbc", "wbc_corrected", *DETAILS),
            *(
                "layout",
                "method",
                "microscope",
                "scope",
                "synthetic",
                "quality_control",
                "status",
                "revision",
                "referred",
            ),
            *("unfinished", "void_reason", "differential", "flags"),
            *("preliminary", "refiled_from", "refiled_as"),
        ]

    @cached_property
    def site(self) -> Site:
        return Site.current()

    def get_refiled_as(self, smear: Smear) -> int | None:
        return smear.refiled_as.pk if smear.retracted_at and hasattr(smear, "refiled_as") else None

    def get_wbc(self, smear: Smear) -> float | None:
        return None if smear.wbc is None else round(smear.wbc * self.site.wbc_factor, 6)


@extend_schema_serializer(component_name="Microscope")
class MicroscopeOut(s.ModelSerializer):
    class Meta:
        model = Microscope
        fields = ["id", "name", "microns_per_pixel", "retired"]


@extend_schema_serializer(component_name="Upload")
class UploadOut(s.ModelSerializer):
    class Meta:
        model = Upload
        fields = ["id", "expected", "arrived", "refused", "settled"]


@extend_schema_serializer(component_name="Receipt")
class ReceiptOut(s.ModelSerializer):
    class Meta:
        model = Receipt
        fields = ["id", "name", "outcome", "message", "filed_under"]


@extend_schema_serializer(component_name="Image")
class ImageOut(s.ModelSerializer):
    name = s.CharField(source="original.name")
    sha256 = s.CharField(source="original.sha256")
    status = s.ChoiceField(["waiting", "ok", "unusable", "failed", "excluded"])
    has_more = s.SerializerMethodField(help_text="Whether more of a slide's monolayer can be read.")
    surveyed = s.SerializerMethodField()
    message = s.SerializerMethodField()

    class Meta:
        model = Image
        fields = [
            "id",
            "name",
            "sha256",
            "kind",
            "page",
            "place",
            "target",
            "has_more",
            "width",
            "height",
            "status",
            "selected",
            "surveyed",
            "message",
            "calibration",
            "screen",
        ]

    def get_has_more(self, image: Image) -> bool:
        return bool(image.search) and not Search(**image.search or {}).exhausted

    def get_surveyed(self, image: Image) -> bool:
        return bool(image.engine)

    def get_message(self, image: Image) -> str | None:
        calibration, softer_blur = image.calibrated, (image.survey or {}).get("softer_blur", 0)
        note = caveat(calibration, softer_blur) if calibration else None
        return image.exclusion or image.problem or image.outcome or note


@extend_schema_serializer(component_name="Observation")
class ObservationOut(s.ModelSerializer):
    class Meta:
        model = Observation
        fields = ["name", "value", "version", "by"]


@extend_schema_serializer(component_name="Event")
class EventOut(s.ModelSerializer):
    details = s.SerializerMethodField(help_text="What it changed, as sentences.")
    changes = s.ListField(child=s.DictField(), help_text="The same as `name`, `before` and `after`, in codes.")

    class Meta:
        model = Event
        fields = ["id", "at", "actor", "action", "smear", "summary", "details", "changes", "reason"]

    def get_details(self, event: Event) -> list[str]:
        return details(event)


def images_of(smear: Smear) -> Any:
    return ImageOut(smear.images.select_related("original").order_by("pk"), many=True).data
