"""Patient → Smear → Original → Image → Cell, and what is said about them."""

from wbcportal.smears.models.calls import Attempt, Call, Closure, Topic
from wbcportal.smears.models.cells import Cell, Embedding, Fingerprint, Mark, Prediction, Sheet
from wbcportal.smears.models.images import Image, Original, Outcome, Receipt, Upload
from wbcportal.smears.models.orders import DETAILS, LAYOUTS, OPEN, REPORTED, Patient, Priority, Run, Sex, Smear, Status
from wbcportal.smears.models.results import (
    CONCLUSIVE,
    Amendment,
    Decision,
    Ending,
    FirstSignature,
    Flag,
    Ground,
    Report,
    Stage,
    Verdict,
)
from wbcportal.smears.models.review import Edit, Observation, Reference, Visit

__all__ = [
    "CONCLUSIVE",
    "DETAILS",
    "LAYOUTS",
    "OPEN",
    "REPORTED",
    "Amendment",
    "Attempt",
    "Call",
    "Cell",
    "Closure",
    "Decision",
    "Edit",
    "Embedding",
    "Ending",
    "Fingerprint",
    "FirstSignature",
    "Flag",
    "Ground",
    "Image",
    "Mark",
    "Observation",
    "Original",
    "Outcome",
    "Patient",
    "Prediction",
    "Priority",
    "Receipt",
    "Reference",
    "Report",
    "Run",
    "Sex",
    "Sheet",
    "Smear",
    "Stage",
    "Status",
    "Topic",
    "Upload",
    "Verdict",
    "Visit",
]
