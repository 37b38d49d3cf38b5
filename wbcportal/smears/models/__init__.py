"""Patient → Smear → Original → Image → Cell, and what is said about them."""

from wbcportal.smears.models.cells import Cell, Embedding, Mark, Prediction, Sheet
from wbcportal.smears.models.images import Image, Original, Outcome, Receipt, Upload
from wbcportal.smears.models.orders import DETAILS, LAYOUTS, OPEN, Patient, Priority, Run, Sex, Smear, Status
from wbcportal.smears.models.results import Decision, Flag, Ground, Report, Verdict
from wbcportal.smears.models.review import Edit, Observation, Reference, Visit

__all__ = [
    "DETAILS",
    "LAYOUTS",
    "OPEN",
    "Cell",
    "Decision",
    "Edit",
    "Embedding",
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
    "Status",
    "Upload",
    "Verdict",
    "Visit",
]
