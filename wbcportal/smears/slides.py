"""A slide's part in the analysis job, and what a person can ask of it.

The slide is an Image, whose picture is its overview. The search adds regions as Images of the same Original, and
from there on they are analysed, shown and exported as fields are.
"""

import logging
from collections.abc import Collection
from dataclasses import asdict

from django.core.exceptions import ValidationError
from django.db.models import QuerySet

from analysis.imaging.decoding import Refused
from analysis.imaging.slides.monolayer import Unusable
from analysis.imaging.slides.regions import Region
from analysis.imaging.slides.scan import opened
from analysis.imaging.slides.search import Search
from analysis.labels import LEUKOCYTES
from wbcportal.accounts.models import User
from wbcportal.audit import trail
from wbcportal.jobs import queue
from wbcportal.jobs.models import Job
from wbcportal.lab.models import Site
from wbcportal.smears.changes import Conflict, request_analysis, reviewing
from wbcportal.smears.models import Image, Kind, Smear
from wbcportal.smears.slide_files import NotYet, local_path

FETCHING = 1.0  # seconds between looks at a slide that is on its way from the store

log = logging.getLogger(__name__)


def regions_of(slide: Image) -> QuerySet[Image]:
    return Image.objects.filter(smear=slide.smear_id, original=slide.original_id, kind=Kind.REGION)


def with_regions(smear: Smear, images: Collection[int]) -> list[int]:
    """The ids of some images, and of the regions that any slide among them has in the smear."""
    originals = smear.images.filter(pk__in=images, kind=Kind.SLIDE, exclusion="").values("original")
    regions = smear.images.filter(kind=Kind.REGION, original__in=originals, exclusion="")
    return sorted({*images, *regions.values_list("pk", flat=True)})


def advance(job: Job, smear: Smear, engine: str) -> float | None:
    """Take a step on a slide that is not done, once its regions so far are analysed. Gives the pause before more."""
    slides = smear.images.filter(kind=Kind.SLIDE, exclusion="", failed=False).exclude(analysed=True, engine=engine)
    if not (slide := slides.select_related("original").order_by("pk").first()):
        return None
    regions: list[Region] = []
    slide.engine, slide.analysed, slide.outcome, slide.problem = engine, False, "", ""
    try:
        regions = _step(slide)
    except NotYet:
        return FETCHING
    except Unusable as reason:
        slide.analysed, slide.problem = True, str(reason)
    except Exception as error:
        log.exception("The search of %s failed.", slide)
        slide.failed, slide.outcome = True, str(error) if isinstance(error, Refused) else ""
    with queue.saving(job) as smear:
        # A person may have changed it meanwhile.
        unchanged = smear.images.filter(pk=slide.pk, exclusion="", target=slide.target, selected=slide.selected)
        own = ("engine", "search", "calibration", "outcome", "analysed", "problem", "failed")
        if smear.takes_images and unchanged.update(**{name: getattr(slide, name) for name in own}):
            _add(slide, regions, selected=slide.selected)
    return 0


def _step(slide: Image) -> list[Region]:
    assert slide.target
    search, counted = Search(**slide.search) if slide.search else None, _counted(slide)
    if search and search.is_over(counted, slide.target):
        slide.analysed, slide.outcome = True, search.outcome(counted, slide.target)
        return []
    with opened(local_path(slide.original, FETCHING / 4)) as scan:
        search, regions = search.next_round(scan, counted, slide.target) if search else (Search.begin(scan), [])
    slide.search, slide.calibration = asdict(search), asdict(search.calibration)
    return regions


def _counted(slide: Image) -> int:
    """By the machine's labels, so that the regions do not depend on how fast a person works."""
    regions = regions_of(slide).filter(exclusion="", selected=slide.selected)
    cells = slide.smear.cells.filter(image__in=regions, superseded=False)
    return cells.filter(prediction__counted=True, prediction__label__in=LEUKOCYTES).count()


def _add(slide: Image, regions: list[Region], *, selected: bool) -> None:
    """A square that a person picked joins the count when the search comes to it, or the count would lack its like."""
    earlier = regions_of(slide).filter(page__in=[region.number for region in regions])
    earlier.update(selected=selected)
    known = set(earlier.values_list("page", flat=True))
    Image.objects.bulk_create(
        Image(
            smear_id=slide.smear_id,
            original_id=slide.original_id,
            kind=Kind.REGION,
            page=region.number,
            place={"square": region.square, "box": region.box},
            width=region.box[2] - region.box[0],
            height=region.box[3] - region.box[1],
            calibration=slide.calibration,
            selected=selected,
        )
        for region in regions
        if region.number not in known
    )


def count_more(slide: Image, *, by: User) -> Smear:
    """Go on until the slide has given the site's target once more."""
    with reviewing(slide.smear, by=by) as smear:
        slide, search = _searched(slide)
        if not slide.analysed:
            raise Conflict("The slide is still being counted.")
        if search.exhausted:
            raise Conflict("No more of this slide's monolayer can be read.")
        target = max(slide.target or 0, _counted(slide)) + Site.current().slide_target
        smear.images.filter(pk=slide.pk).update(target=target, analysed=False, outcome="")
        request_analysis(smear)
        summary = f"Asked for more cells from {slide.original.name}"
        trail.record(
            by, "slide.extended", summary, smear=smear.pk, before={"target": slide.target}, after={"target": target}
        )
    return smear


def read_at(slide: Image, x: float, y: float, *, by: User) -> Smear:
    """Add the region at a pixel that a person chose, in the monolayer or not. Its cells are no fair sample."""
    if not (0 <= x <= slide.width and 0 <= y <= slide.height):
        raise ValidationError({"x": f"That place is outside the slide, which is {slide.width} by {slide.height}."})
    with reviewing(slide.smear, by=by) as smear:
        slide, search = _searched(slide)
        region = search.grid.region(search.grid.number_at(x, y))
        if not regions_of(slide).filter(page=region.number).exists():
            _add(slide, [region], selected=True)
            request_analysis(smear)
            summary = f"Had another region of {slide.original.name} read"
            trail.record(by, "slide.region_read", summary, smear=smear.pk, after={"region": region.number})
    return smear


def _searched(slide: Image) -> tuple[Image, Search]:
    slide.refresh_from_db()
    if slide.exclusion or slide.failed or not slide.search:
        raise Conflict("Only a slide whose monolayer has been found can be read further.")
    return slide, Search(**slide.search)


def owner(image: Image, place: tuple[int, int]) -> Image:
    """The region of the same slide that counts a cell with its anchor at a pixel of that slide."""
    for region in regions_of(image).filter(exclusion="").select_related("smear", "original"):
        if region.region.holds(*place):
            return region
    raise Conflict("That cell belongs to the next square of the slide. Have that one read first.")
