"""`refresh`, the only writer of a smear's status, urgency, flags, counts and revision."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from typing import Any

from django.db.models import Count, Q
from django.utils import timezone

from analysis.differential import References
from analysis.flags import Aml, Rules, Summary, referral_message, summarise
from analysis.imaging.quality import BLAST_UNCOUNTED
from analysis.labels import BLASTS, Label
from analysis.results import Reading
from wbcportal.audit import trail
from wbcportal.jobs.models import Job, State
from wbcportal.lab import intervals
from wbcportal.lab.models import Site
from wbcportal.smears import calls, earlier, readings, referral
from wbcportal.smears.models import CONCLUSIVE, Flag, Ground, Mark, Priority, Smear, Stage, Status
from wbcportal.smears.observations import Observed

ANALYSIS_JOB = "analysis"
NO_IMAGES = "there are no images"


def refresh(smear: Smear, *, by: object | None = None) -> None:
    """Bring a locked smear up to date. `by` is the person who has just acted on its cells or findings, if any."""
    report = smear.reports.order_by("version").last()
    smear.preliminary = bool(report and report.status == Stage.PRELIMINARY)
    if smear.voided_at or smear.retracted_at:
        smear.status, smear.urgency = Status.VOID if smear.voided_at else Status.RETRACTED, 0
    elif not report or report.status not in CONCLUSIVE:
        _assess(smear, by)
        calls.open_due(smear, by=by or trail.ANALYSIS, counted=smear.status != Status.ANALYSING or bool(by))
    elif amendment := smear.amendments.under_way():
        _assess(smear, by or amendment.by)
        smear.status = Status.AMENDING
        calls.open_due(smear, by=by or amendment.by)
    else:
        _as_signed(smear, report.content)
    smear.aml, smear.apl = smear.flags["aml"], smear.flags["apl"]
    smear.revision += 1
    smear.save()


def begin(smears: Iterable[Smear], site: Site) -> None:
    """`refresh` for smears that are not yet stored, without its queries and its calls. Like orders share one result."""
    references, firsts = cache(partial(intervals.references, site.intervals)), dict[str, Smear]()
    for smear in smears:
        order = _order(smear, site, references)
        if (first := firsts.setdefault(repr([order, smear.priority]), smear)) is smear:
            _show(smear, summarise([], site.rules, unfinished=NO_IMAGES, **order), site.rules)
        smear.differential, smear.flags, smear.urgency = first.differential, first.flags, first.urgency
        smear.unfinished, smear.revision = NO_IMAGES, 1


def _as_signed(smear: Smear, content: dict[str, Any]) -> None:
    smear.status, smear.urgency, smear.scope = Status.SIGNED, 0, content["method"]["scope"]
    smear.differential, smear.flags = content["differential"], content["flags"]
    smear.leukocytes, smear.referred = smear.differential["leukocytes"], bool(smear.flags["raised"])
    smear.blasts = sum(smear.differential["counts"].get(label, 0) for label in BLASTS)


def _assess(smear: Smear, by: object | None) -> None:
    was, site, observed = smear.status, Site.current(), Observed.of(smear)
    progress, unfinished, unseen = _progress(smear)
    rules, cells, tally = site.rules, readings.read(smear), observed.tally
    run = smear.runs.filter(primary=True).order_by("pk").last()
    order = _order(smear, site, partial(intervals.references, site.intervals))
    said: dict[str, Any] = {"doubtful": cells.doubtful, "auer_rods": cells.marks[Mark.AUER_RODS] > 0}
    said["smudges_counted"] = observed.smudges_counted
    doubt, known = unfinished or unseen, run.labels if run else Label
    basics = {name: order[name] for name in ("wbc", "wbc_corrected", "child")}
    machine = summarise(cells.machine, rules, unfinished=doubt, known=known, **basics)
    if tally:  # it stands in for images that failed or never came, but the cells that were found still raise flags
        counted = [Reading(label=label) for label, count in tally.items() for _ in range(count)]
        smear.status, smear.unfinished = (progress, unfinished) if progress == Status.ANALYSING else (Status.READY, "")
        summary = summarise(counted + [cell.uncounted() for cell in cells.reviewed], rules, **order, **said)
    else:
        smear.status, smear.unfinished = progress, unfinished
        summary = summarise(cells.reviewed, rules, unfinished=doubt, known=known, **order, **said)
    smear.scope = run.scope if run and not tally else ""
    outgrown = referral.is_outgrown(smear, summary, machine)

    # Half an upload can mislead, so its flags show but are not yet recorded. Once a person acts on it they are,
    # or that person could relabel or remove the evidence first.
    if smear.status != Status.ANALYSING or by:
        if outgrown:
            referral.step_down(smear)
        for ground in referral.flagged(machine):
            referral.raise_flag(smear, ground, by=trail.ANALYSIS)
        for ground in referral.flagged(summary) + referral.other_grounds(smear, cells, summary, rules):
            referral.raise_flag(smear, ground, by=by or trail.ANALYSIS)

    raised, last = list(smear.raised.order_by("pk")), earlier.last_before(smear)
    _show(smear, summary, rules, manual=bool(tally), raised=raised, outgrown=outgrown, last=last)
    if was == Status.ANALYSING and progress in (Status.READY, Status.FAILED):
        _record_outcome(smear, failure=unfinished if progress == Status.FAILED else "")


def _order(smear: Smear, site: Site, references: Callable[[int, str], References]) -> dict[str, Any]:
    """What `summarise` needs to know besides the cells."""
    order = {"wbc": smear.wbc, "wbc_corrected": smear.wbc_corrected, "child": smear.child}
    order["bands_apart"] = site.bands_apart
    patient, day = smear.patient, timezone.localdate(smear.collected_at, site.zone)
    if not (born := patient.birth_date):
        return order
    months = intervals.months_between(born, day)
    return {**order, "newborn": (day - born).days < 7, "references": references(months, patient.sex)}


def _show(
    smear: Smear,
    summary: Summary,
    rules: Rules,
    *,
    manual: bool = False,
    raised: Sequence[Flag] = (),
    outgrown: bool = False,
    last: Smear | None = None,
) -> None:
    """Put a result in the smear's columns."""
    result = summary.as_json()
    smear.differential = result["differential"] | {"manual": manual}
    smear.flags = _standing(smear, result["flags"], raised, outgrown)
    smear.flags |= earlier.changes(smear, last, rules)
    smear.leukocytes, smear.blasts = summary.differential.leukocytes, summary.differential.count(BLASTS)
    smear.urgency = _urgency(smear, summary)


def _progress(smear: Smear) -> tuple[Status, str, str | None]:
    """The status, why the analysis is incomplete, and why even a complete one cannot rule out blasts."""
    job = Job.objects.filter(kind=ANALYSIS_JOB, subject=smear.pk, lane=0).first()
    uploads = list(smear.uploads.filter(settled=False))
    missing, refused = sum(upload.missing for upload in uploads), sum(upload.refused for upload in uploads)
    images = smear.images.filter(exclusion="").aggregate(
        failures=Count("pk", filter=Q(failed=True)),
        usable=Count("pk", filter=Q(problem="")),
        suspect=Count("pk", filter=Q(may_show_blast=True)),
    )
    waiting = f"the upload is unfinished ({_some(missing, 'file')} still to come)" if missing else ""
    if not job:
        status, why = Status.EMPTY, waiting or NO_IMAGES
    elif job.state == State.FAILED:
        status, why = Status.FAILED, f"the analysis failed: {job.error}"
    elif job.state != State.DONE or missing:
        status, why = Status.ANALYSING, waiting or "the analysis is unfinished"
    elif images["failures"]:
        status, why = Status.FAILED, f"the analysis failed on {_some(images['failures'], 'image')}"
    else:
        status, why = Status.READY, f"{_some(refused, 'file')} could not be stored" if refused else ""
    return status, why, BLAST_UNCOUNTED if images["suspect"] else None if images["usable"] else "no image is usable"


def _standing(smear: Smear, flags: dict[str, Any], raised: Sequence[Flag], outgrown: bool) -> dict[str, Any]:
    """The cells' flags, under any graver one that was raised: only a pathologist's signature lowers that."""
    blast_flags = [Aml(flag.ground) for flag in raised if flag.ground in referral.BLAST_GROUNDS]
    aml = min([Aml(flags["aml"]), *([Aml.BLASTS_SEEN] if outgrown else blast_flags)], key=list(Aml).index)
    return flags | {
        "aml": aml,
        "message": flags["message"] if aml == flags["aml"] else referral_message(aml, child=smear.child),
        "apl": flags["apl"] or any(flag.ground == Ground.APL for flag in raised),
        "cells": {name: flags[name] for name in ("aml", "message", "apl")},
        "raised": [
            {"ground": f.ground, "text": f.get_ground_display(), "by": f.by, "note": f.note, "at": f.at.isoformat()}
            for f in raised
        ],
    }


def _urgency(smear: Smear, summary: Summary) -> int:
    """Higher comes first. Within a tier: STAT, then the share of blasts, in fifths."""
    flags, stat = summary.flags, smear.priority == Priority.STAT
    tiers = [
        smear.flags["apl"],
        smear.flags["aml"] == Aml.SUSPECTED,
        stat or flags.urgent or bool(flags.critical),
        smear.referred or flags.aml is Aml.BLASTS_SEEN,
        smear.status == Status.FAILED or flags.aml is Aml.POSSIBLE_BLASTS,
        True,
    ]
    tier = len(tiers) - 1 - tiers.index(True)
    return 100 * tier + 10 * stat + int(summary.differential.percent(BLASTS) // 20)


def _record_outcome(smear: Smear, failure: str) -> None:
    found = {"leukocytes": smear.leukocytes, "blasts": smear.blasts, "flag": smear.flags["aml"]}
    trail.record(
        trail.ANALYSIS,
        "analysis.failed" if failure else "analysis.finished",
        failure[0].upper() + failure[1:] if failure else "Finished the analysis",
        smear=smear.pk,
        before={"status": Status.ANALYSING},
        after={"status": smear.status} | found,
    )


def _some(number: int, thing: str) -> str:
    return f"{number} {thing}{'' if number == 1 else 's'}"
