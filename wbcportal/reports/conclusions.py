"""What a report concludes, from the flags and the pathologist's verdicts on them."""

from typing import Any

from analysis.flags import Aml
from wbcportal.smears.earlier import NEW_BLASTS
from wbcportal.smears.models import Smear, Verdict
from wbcportal.smears.referral import BLAST_GROUNDS

OVERRULED = "overruled"  # the flag was overruled, yet the cells as labelled still raise it
UNCONFIRMED = "Not yet confirmed by a pathologist"
NAMES = {str(aml): aml.text for aml in Aml} | {OVERRULED: "Flag overruled"}


def conclude(smear: Smear, verdict: str | None) -> tuple[str, str]:
    """The conclusion's code and its sentence. `verdict` is on the blast flag, if one was raised."""
    flags, cells = smear.flags, smear.flags["cells"]
    if verdict == Verdict.OVERRULE and cells["aml"] == flags["aml"]:
        return OVERRULED, f"The pathologist overruled the flag “{_name(flags)}”: see the comment"
    if verdict == Verdict.OVERRULE:
        return cells["aml"], f"{_finding(cells)}. The pathologist overruled the flag “{_name(flags)}”"
    return flags["aml"], _finding(flags) + (". Confirmed by the pathologist" if verdict else "")


def signed_flags(smear: Smear, verdict: str | None, apl_verdict: str | None) -> dict[str, Any]:
    """The smear's flags once the verdicts are given."""
    code, sentence = conclude(smear, verdict)
    flags = smear.flags | {"aml": smear.flags["aml"] if code == OVERRULED else code}
    if flags["aml"] not in BLAST_GROUNDS:
        flags |= {"new_blasts": False, "changes": [text for text in flags.get("changes", []) if text != NEW_BLASTS]}
    return flags | {
        "message": sentence,
        "apl": smear.apl and apl_verdict != Verdict.OVERRULE,
        "conclusion": code,
        "verdict": verdict,
        "apl_verdict": apl_verdict,
    }


def unconfirmed_flags(smear: Smear) -> dict[str, Any]:
    """The smear's flags in a preliminary report, which decides none of them."""
    flags = smear.flags
    sentence = f"{_name(flags)}: not yet decided" if flags["undecided"] and smear.aml == Aml.POSSIBLE_BLASTS else ""
    if smear.aml in BLAST_GROUNDS:
        sentence = f"{_finding(flags)}. {UNCONFIRMED}"
    elif smear.referred:
        sentence = f"{sentence or flags['message']}. {UNCONFIRMED}"
    return flags | {
        "message": sentence or flags["message"],
        "conclusion": smear.aml,
        "verdict": None,
        "apl_verdict": None,
    }


def _name(flags: dict[str, Any]) -> str:
    return flags["message"].partition(":")[0]


def _finding(flags: dict[str, Any]) -> str:
    """The flag's sentence, less a call for the review that has just taken place."""
    return _name(flags) if flags["aml"] == Aml.BLASTS_SEEN else flags["message"]
