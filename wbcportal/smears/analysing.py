"""The analysis job: survey new images, calibrate the whole smear, examine what that outdates, and drop repeats."""

from dataclasses import asdict

from django.utils import timezone

from analysis import methods, pipeline
from analysis.differential import interval
from analysis.results import Calibration, Layout, Survey
from wbcportal import __version__
from wbcportal.jobs import queue
from wbcportal.jobs.models import Job
from wbcportal.jobs.worker import give_way
from wbcportal.lab.models import Site
from wbcportal.lab.site_models import method_for
from wbcportal.smears import opinions, repeats, sharing, slides
from wbcportal.smears.examining import each, examine
from wbcportal.smears.findings import save_findings
from wbcportal.smears.models import Image, Kind, Smear
from wbcportal.smears.readings import hold_suspects

# Each new file can change the scale, so cells are found once files have stopped coming for this many seconds.
PAUSE_UNDECLARED = 0.7
PAUSE_DECLARED = 3.0
PATIENCE = 0.25  # seconds between the leading lane's looks at the others


def prepare() -> None:
    """Load now what the first smear would otherwise wait for."""
    methods.load(Site.current().method)
    interval(1, 2)


def run(job: Job) -> float | None:
    smear = Smear.objects.get(pk=job.subject)
    if not smear.takes_images:
        return None
    method = method_for(smear.method)
    engine = f"{__version__} {method.name} {method.model}"
    others, rest = sharing.at_work(job), None if job.lane else PATIENCE
    wanted = smear.images.filter(exclusion="", failed=False).exclude(kind=Kind.SLIDE)
    wanted = wanted.select_related("original").order_by("pk")

    if fresh := list(wanted.exclude(engine=engine)):
        if batch := sharing.take(job, fresh, others):
            _survey(job, batch, engine)
        if len(batch) < len(fresh):
            return 0 if batch else rest
        return min(max(_pause(smear), 0), PAUSE_UNDECLARED)  # more files collect, since each slice has its cost
    if (pause := _pause(smear)) > 0:
        return None if job.lane else min(pause, PAUSE_UNDECLARED)

    images = list(wanted.filter(engine=engine))  # one that has come just now runs the job again
    pages = [image for image in images if image.kind == Kind.PAGE]
    surveys = [Survey(**image.survey or {}) for image in pages]
    profile = smear.microscope.microns_per_pixel if smear.microscope else None
    calibrations = dict(zip(pages, pipeline.calibrate(surveys, Layout(smear.layout), profile), strict=True))
    calibrations |= {image: image.calibrated for image in images if image.kind == Kind.REGION}  # its slide's
    outdated = [image for image, now in calibrations.items() if not image.analysed or image.calibrated != now]
    if batch := outdated and sharing.take(job, outdated, others):
        _examine(job, smear, method, {image: calibrations[image] for image in batch})
    if len(batch) < len(outdated) or others or job.lane:
        return 0 if batch else rest
    if (more_in := slides.advance(job, smear, engine)) is not None:
        return more_in
    _conclude(job, smear)
    return None


def _pause(smear: Smear) -> float:
    """How much longer to wait for more files."""
    last = smear.receipts.order_by("pk").select_related("upload").last()
    if not last or (last.upload and (last.upload.settled or not last.upload.missing)):
        return 0
    return (PAUSE_DECLARED if last.upload else PAUSE_UNDECLARED) - (timezone.now() - last.at).total_seconds()


def _survey(job: Job, images: list[Image], engine: str) -> None:
    surveys = dict(each(images, lambda image, picture: pipeline.survey(picture)))
    remodelled = any(image.engine and image.analysed for image in images)
    for image in images:
        image.analysed, image.failed = False, image not in surveys
        if survey := surveys.get(image):
            image.engine, image.survey, image.problem = engine, asdict(survey), survey.problem or ""
            image.may_show_blast = False
    with queue.saving(job) as smear:
        if remodelled and smear.takes_images:
            hold_suspects(smear)
        _save(images, "engine", "survey")


def _examine(job: Job, smear: Smear, method: methods.Method, calibrations: dict[Image, Calibration | None]) -> None:
    examined = examine(smear, method, calibrations, {image for image in calibrations if image.held})
    consulted = any(image.second_run_id for image in calibrations)
    for image, calibration in calibrations.items():
        image.failed, image.second_run = image not in examined.findings, None
        if findings := examined.findings.get(image):
            image.analysed, image.problem, image.screen = True, findings.problem or "", findings.screen
            image.may_show_blast = findings.may_show_blast
            image.calibration = calibration and asdict(calibration)
    with queue.saving(job) as smear:
        if smear.takes_images:
            save_findings(examined.save_run(primary=True), examined.found)
            _save(list(calibrations), "calibration", "screen", "second_run")
            if consulted:  # or analysing again would be a way to make an alarming opinion go away
                opinions.enqueue(smear)


def _conclude(job: Job, smear: Smear) -> None:
    seen_again = repeats.find(smear, lambda: give_way(job))
    with queue.saving(job) as smear:
        sharing.dismiss(job)
        if smear.takes_images:
            repeats.settle(smear, seen_again)


def _save(images: list[Image], *fields: str) -> None:
    """Only the analysis's own columns: a person may have excluded an image meanwhile."""
    own = ["analysed", "problem", "may_show_blast", "failed", "strikes", *fields]
    for image in images:
        image.strikes = 0
    Image.objects.bulk_create(images, update_conflicts=True, unique_fields=["id"], update_fields=own)
