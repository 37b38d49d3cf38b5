"""Second opinions. One is only ever shown: it changes no count, flag or revision, so it cannot hold up signing."""

from collections.abc import Collection
from typing import Any

from django.db.models import QuerySet

from analysis.flags import Summary, summarise
from analysis.labels import BLASTS, LEUKOCYTES, LYMPHOCYTES, NEUTROPHILS, Label
from analysis.methods import METHODS
from analysis.results import Reading
from wbcportal.jobs import queue
from wbcportal.jobs.models import Job, State
from wbcportal.lab.models import Site
from wbcportal.smears.models import Image, Kind, Prediction, Smear
from wbcportal.smears.readings import selected_images

OPINION_JOB = "second opinion"


def other_method(smear: Smear) -> str:
    return next(name for name in METHODS if name != smear.method)


def usable_images(smear: Smear) -> QuerySet[Image]:
    return smear.images.filter(exclusion="", analysed=True, failed=False, problem="").exclude(kind=Kind.SLIDE)


def enqueue(smear: Smear) -> None:
    queue.enqueue(OPINION_JOB, smear.pk, priority=-1)  # after every primary analysis


def consulted_images(smear: Smear) -> QuerySet[Image]:
    return usable_images(smear).filter(second_run__method=other_method(smear))


def _job(smear: Smear) -> Job | None:
    return Job.objects.filter(kind=OPINION_JOB, subject=smear.pk).first()


def job_state(smear: Smear) -> str:
    """Changes whenever the job gets further; empty if no opinion was asked for."""
    job = _job(smear)
    return f"{job.state} {job.due_at.timestamp()}" if job else ""


def summary(smear: Smear) -> Summary:
    """The smear as the other method alone reads it."""
    images = consulted_images(smear)
    cells = smear.cells.filter(image__in=images, repeats=None).exclude(opinion=None).select_related("opinion")
    readings = [(cell.image_id, cell.opinion.reading) for cell in cells.defer("rings") if cell.opinion]
    selected = selected_images(smear)
    left = usable_images(smear).count() - images.count()
    return summarise(
        [reading.uncounted() if image in selected else reading for image, reading in readings],
        Site.current().rules,
        unfinished=f"it has not seen {left} of the images" if left else None,
        child=smear.child,
    )


def describe(smear: Smear) -> dict[str, Any] | None:
    if not (job := _job(smear)):
        return None
    run = smear.runs.filter(primary=False, method=other_method(smear)).order_by("pk").last()
    seen, total = consulted_images(smear).count(), usable_images(smear).count()
    status = {State.DONE: "done" if seen == total else "outdated", State.FAILED: "failed"}.get(
        State(job.state), "running"
    )
    described = {"status": status, "method": other_method(smear), "images": total, "seen": seen}
    if not run or not seen:
        return described
    result = summary(smear)
    return described | {
        "model": run.model,
        "scope": run.scope,
        "flags": {name: getattr(result.flags, name) for name in ("aml", "message", "apl")},
        "leukocytes": result.differential.leukocytes,
        "blasts": result.differential.count(BLASTS),
    }


def disagree(first: Prediction | None, second: Prediction | None, shared: Collection[Label]) -> bool:
    """Whether two methods contradict each other on a cell. None is a method that did not find it.

    Declining to name a cell contradicts nothing. Nor does a class that only one of them knows (it is outside the
    `shared` families), unless the other sees a blast there.
    """
    if not first or not second:
        return any(_matters(found.reading, shared) for found in (first, second) if found)
    names = {_family(prediction.reading) for prediction in (first, second)}
    return len(names) == 2 and Label.UNCLASSIFIED not in names and (Label.BLAST in names or names <= set(shared))


def shared_families(*vocabularies: Collection[str]) -> set[Label]:
    return set.intersection(*({_family(Reading(label=Label(name))) for name in labels} for labels in vocabularies))


def _matters(reading: Reading, shared: Collection[Label]) -> bool:
    """Whether a cell matters enough that the other method should have found it."""
    family = _family(reading)
    named = family in shared and family in LEUKOCYTES - {Label.UNCLASSIFIED}
    return family is Label.BLAST or (reading.counted and named)


def _family(reading: Reading) -> Label:
    if reading.possible_blast or reading.label in BLASTS:
        return Label.BLAST
    if reading.label in NEUTROPHILS:
        return Label.NEUTROPHIL
    return Label.LYMPHOCYTE if reading.label in LYMPHOCYTES else reading.label
