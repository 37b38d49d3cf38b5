"""Patient → Smear → Original → Image → Cell, and what is said about them."""

from wbcportal.smears.models.cells import Cell, Edit, Embedding, Prediction, Sheet
from wbcportal.smears.models.images import Image, Original, Outcome, Receipt, Upload
from wbcportal.smears.models.orders import LAYOUTS, OPEN, Patient, Priority, Run, Sex, Smear, Status
from wbcportal.smears.models.results import Decision, Flag, Ground, Report, Verdict

__all__ = [
    "LAYOUTS",
    "OPEN",
    "Cell",
    "Decision",
    "Edit",
    "Embedding",
    "Flag",
    "Ground",
    "Image",
    "Original",
    "Outcome",
    "Patient",
    "Prediction",
    "Priority",
    "Receipt",
    "Report",
    "Run",
    "Sex",
    "Sheet",
    "Smear",
    "Status",
    "Upload",
    "Verdict",
]
