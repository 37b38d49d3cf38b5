"""What the pages' forms are made of. Forms check types; the actions hold the rules."""

from collections.abc import Callable
from typing import Any

from django import forms

from wbcportal.lab.spelling import read_number

DATE = forms.DateInput({"type": "date", "max": "9999-12-31"}, "%Y-%m-%d")
METHOD_HINT = "Classical is less accurate, and knows fewer classes."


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


def arrange(form: forms.BaseForm, groups: dict[str, list[str]]) -> None:
    """Puts a form's fields in this order, with a heading over each group."""
    form.order_fields([name for names in groups.values() for name in names])
    for heading, names in groups.items():
        form.fields[names[0]].heading = heading  # type: ignore[attr-defined]  # for parts/form.html


class ReasonForm(forms.Form):
    reason = forms.CharField(max_length=4000, widget=forms.Textarea({"rows": 2}))
