"""When a result has to be phoned. Call these with the smear locked."""

from collections.abc import Iterable, Mapping
from datetime import timedelta
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from analysis.differential import rounded
from analysis.flags import Aml
from wbcportal.audit import trail
from wbcportal.lab.models import Site
from wbcportal.smears import earlier
from wbcportal.smears.models import Call, Closure, Smear, Status, Topic, Verdict
from wbcportal.smears.referral import BLAST_GROUNDS

CRITICAL = {"WBC under": Topic.LOW_WBC, "WBC over": Topic.HIGH_WBC, "ANC under": Topic.LOW_ANC}
UNCOVERED = "The earlier call no longer stands in for it."
FROM_THE_ANALYSER = (Topic.LOW_WBC, Topic.HIGH_WBC)


def findings(flags: Mapping[str, Any], differential: Mapping[str, Any]) -> dict[str, str]:
    """What in a result is worth a call, by topic, in the words to phone. Blasts count here even if they are known."""
    found: dict[str, str] = {}
    if flags["apl"]:
        found[Topic.APL] = "Exclude APL now"
    if flags["aml"] in BLAST_GROUNDS:
        found[Topic.BLASTS] = "New blasts" + (" in the acute leukaemia range" if flags["aml"] == Aml.SUSPECTED else "")
    for text in flags["critical"]:
        topic = CRITICAL[" ".join(text.split()[:2])]
        value = differential["anc"] if topic is Topic.LOW_ANC else differential["corrected_wbc"] or differential["wbc"]
        found[topic] = f"Critical {text[:3]}: {rounded(value, 2)} ×10⁹/L"
    return found


def open_due(smear: Smear, *, by: object, counted: bool = True, decided: Mapping[str, Any] | None = None) -> None:
    """Open a call for each finding that has none. Until the cells are `counted`, only the WBC can be one.

    A flag that the signed report overruled opens none in an amendment, until that has `decided` its flags anew.
    """
    flags, overruled = decided or smear.flags, () if decided else _overruled(smear)
    for topic, about in _news(smear, flags).items():
        if (counted or topic in FROM_THE_ANALYSER) and topic not in overruled:
            _open_once(smear, topic, about, _is_grave(topic, flags), by)


def open_uncovered(smear: Smear) -> None:
    """For a signed smear: what went unphoned on the strength of another result, which no longer stands."""
    for call in of_patient(smear).filter(closure=Closure.PHONED_BEFORE):
        if _read_back(call).exists():  # or else it is the site's period that has changed
            _open_once(smear, call.topic, call.about, call.grave, trail.ANALYSIS)
    if (
        smear.flags.get("new_blasts") is False
        and earlier.changes(smear, earlier.last_before(smear), Site.current().rules)["new_blasts"]
    ):
        about = findings(smear.flags, smear.differential)[Topic.BLASTS]
        _open_once(smear, Topic.BLASTS, about, _is_grave(Topic.BLASTS, smear.flags), trail.ANALYSIS)


def open_again(smear: Smear, void: Iterable[Call], *, by: object) -> None:
    """Calls whose closure rested on the patient's being someone else. Each is made anew, unless it is covered."""
    for call in void:
        if call.topic != Topic.CORRECTION and smear.status not in (Status.VOID, Status.RETRACTED):
            _open_once(smear, call.topic, call.about, call.grave, by)


def if_confirmed(smear: Smear, flags: Mapping[str, Any]) -> dict[str, str]:
    """What an amendment with these flags would have to phone, of those that the signed report overruled."""
    return {topic: about for topic, about in _news(smear, flags).items() if topic in _overruled(smear)}


def open_correction(smear: Smear, about: str, *, by: object) -> None:
    _record(smear.calls.create(patient=smear.patient, topic=Topic.CORRECTION, about=about), by)


def of_patient(smear: Smear) -> QuerySet[Call]:
    """Leaves out those for a patient whom the smear was moved away from."""
    return smear.calls.filter(patient=smear.patient_id).order_by("pk")


def untried(smear: Smear) -> QuerySet[Call]:
    """The calls that hold up a signature."""
    return of_patient(smear).filter(closed_at=None, attempts=None).exclude(topic=Topic.CORRECTION)


def close(calls: Iterable[Call], closure: Closure, note: str, *, by: object) -> None:
    for call in calls:
        call.closed_at, call.closure, call.note = timezone.now(), closure, note
        call.save()
        summary = f"Closed the call “{call.about}”: {closure.label.lower()}"
        trail.record(by, "call.closed", summary, smear=call.smear_id, after={"call": closure}, reason=note)


def take_back(calls: QuerySet[Call], why: str, *, by: object) -> list[str]:
    """Withdraw calls whose findings do not hold. Gives those that somebody was told, and has to be told again."""
    calls = calls.exclude(topic=Topic.CORRECTION).exclude(closure=Closure.WITHDRAWN).order_by("pk")
    told = list(calls.filter(attempts__reached=True).distinct())
    close(list(calls), Closure.WITHDRAWN, why, by=by)
    return [call.about for call in told]


def correct(smear: Smear, calls: QuerySet[Call], why: str, *, by: object) -> None:
    """Withdraw calls, and open another if anyone has heard of them."""
    if told := take_back(calls, why, by=by):
        open_correction(smear, f"What was phoned does not hold ({'; '.join(told)}). {why}", by=by)


def _open_once(smear: Smear, topic: str, about: str, grave: bool, by: object) -> None:
    own = of_patient(smear).filter(topic=topic).exclude(closure=Closure.WITHDRAWN)
    covered = own.filter(closure=Closure.PHONED_BEFORE)
    close([call for call in covered if not _lately_phoned(call)], Closure.WITHDRAWN, UNCOVERED, by=by)
    if (standing := own.filter(grave__gte=grave).last()) and (standing.closed_at or standing.about == about):
        return
    if standing:
        own.filter(pk=standing.pk).update(about=about, grave=grave)
    else:
        close(own.filter(closed_at=None), Closure.WITHDRAWN, "A graver finding takes its place.", by=by)
        call = smear.calls.create(patient=smear.patient, topic=topic, about=about, grave=grave)
        _record(call, by)
        if phoned := _lately_phoned(call):
            note = f"It was phoned for smear {phoned.smear.accession}."
            close([call], Closure.PHONED_BEFORE, note, by=by)


def _news(smear: Smear, flags: Mapping[str, Any]) -> dict[str, str]:
    """The findings, less blasts that are known and, in an amendment, all that the signed report says already."""
    found = findings(flags, smear.differential)
    if not flags.get("new_blasts", True):
        found.pop(Topic.BLASTS, None)
    if smear.status != Status.AMENDING:
        return found
    signed = smear.reports.latest("version").content
    reported = findings(signed["flags"], signed["differential"])
    return {
        topic: about
        for topic, about in found.items()
        if topic not in reported or _is_grave(topic, flags) > _is_grave(topic, signed["flags"])
    }


def _overruled(smear: Smear) -> list[Topic]:
    signed = smear.reports.latest("version").content["flags"] if smear.status == Status.AMENDING else {}
    verdicts = {Topic.BLASTS: signed.get("verdict"), Topic.APL: signed.get("apl_verdict")}
    return [topic for topic, verdict in verdicts.items() if verdict == Verdict.OVERRULE]


def _is_grave(topic: str, flags: Mapping[str, Any]) -> bool:
    return topic == Topic.BLASTS and flags["aml"] == Aml.SUSPECTED


def _read_back(call: Call) -> QuerySet[Call]:
    """The calls about the same finding within the site's period, whether or not they still hold."""
    since = call.opened_at - timedelta(hours=Site.current().call_hours)
    same = Call.objects.filter(patient=call.patient_id, topic=call.topic, grave__gte=call.grave)
    return same.filter(attempts__read_back=True, attempts__at__gt=since)


def _lately_phoned(call: Call) -> Call | None:
    phoned = _read_back(call).filter(closure=Closure.READ_BACK)
    return phoned.exclude(smear__status__in=[Status.VOID, Status.RETRACTED]).order_by("pk").last()


def _record(call: Call, by: object) -> None:
    trail.record(by, "call.opened", f"Opened a call: {call.about}", smear=call.smear_id, after={"call": "open"})
