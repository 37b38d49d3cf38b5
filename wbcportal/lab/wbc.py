"""Reading the analyser's white count, where a wrong unit is a thousandfold error."""

from django.core.exceptions import ValidationError

from wbcportal.lab.models import Site

POSSIBLE = (0.01, 1500)  # ×10⁹/L
USUAL = (0.1, 100)


def read_wbc(entered: float, site: Site, *, confirmed: bool) -> float:
    """A count in the site's entry unit, as ×10⁹/L."""
    count, typed = entered / site.wbc_factor, f"{entered:g} {site.get_wbc_unit_display()}"
    if not POSSIBLE[0] <= count <= POSSIBLE[1]:
        example = f"{7.5 * site.wbc_factor:g}"
        advice = f"Enter it in {site.get_wbc_unit_display()} (a normal count is about {example}), or leave it out."
        raise ValidationError({"wbc": f"A WBC of {typed} is not possible. {advice}"})
    if not confirmed and not USUAL[0] <= count <= USUAL[1]:
        raise ValidationError({"wbc_confirmed": f"A WBC of {typed} is extreme. Check the value and confirm it."})
    return count
