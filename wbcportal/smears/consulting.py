"""The second-opinion job: the other method, over the images as the primary analysis calibrated them."""

from wbcportal.audit import trail
from wbcportal.jobs import queue
from wbcportal.jobs.models import Job
from wbcportal.lab.site_models import method_for
from wbcportal.smears import opinions
from wbcportal.smears.examining import examine, first_slice
from wbcportal.smears.findings import save_findings
from wbcportal.smears.models import Image, Smear


class Incomplete(Exception):
    """The method broke on some images."""


def run(job: Job) -> float | None:
    smear = Smear.objects.get(pk=job.subject)
    waiting = list(opinions.usable_images(smear).filter(second_run=None).select_related("original").order_by("pk"))
    if not smear.takes_images or not waiting:
        return None
    batch = first_slice(waiting)
    examined = examine(smear, method_for(opinions.other_method(smear)), {i: i.calibrated for i in batch})

    with queue.saving(job) as locked:
        if not locked.takes_images or locked.method != smear.method:
            return None
        # The primary analysis may have redone an image meanwhile.
        now = opinions.usable_images(locked).in_bulk([image.pk for image in examined.found])
        current = [i for i in examined.found if i.pk in now and now[i.pk].calibration == i.calibration]
        second_run = examined.save_run(primary=False)
        save_findings(second_run, {image: examined.found[image] for image in current})
        for image in current:
            screen = examined.findings[image].screen
            image.second_run, image.screen = second_run, image.screen if screen is None else screen
        Image.objects.bulk_update(current, ["second_run", "screen"])
        if len(current) == len(waiting):
            _record(locked)
    if len(examined.found) < len(batch):
        raise Incomplete
    return 0 if len(current) < len(waiting) else None


def _record(smear: Smear) -> None:
    summary = opinions.summary(smear)
    after = {"method": opinions.other_method(smear), "flag": summary.flags.aml, "apl": summary.flags.apl}
    trail.record(trail.ANALYSIS, "opinion.finished", "Gave a second opinion", smear=smear.pk, after=after)
