"""Whether an image's cells stand. Those of a poor image do not, but a blast among them is not passed over."""

import math
from dataclasses import replace

import cv2

from analysis.imaging import quality
from analysis.imaging.decoding import Picture
from analysis.imaging.scale import NO_SCALE
from analysis.imaging.slides.regions import RegionPicture
from analysis.labels import BLASTS
from analysis.methods import Method
from analysis.results import Calibration, Findings, Layout, Survey

_CROWDED = 0.15  # white cells that cover this much of a field are why it shows so little glass
_SPANS = (70, 180)  # µm, of a camera's field and an eyepiece's with the 100× objective


def examine(method: Method, picture: Picture, survey: Survey, calibration: Calibration | None) -> Findings:
    """The cells of one image, or why it can give none. The same arguments always give the same result."""
    packed = survey.glass < quality.LEAST_GLASS and not survey.problem
    problem = survey.problem or (quality.problem_at_scale(survey, calibration) if calibration else NO_SCALE)
    if packed and problem and problem != quality.WRONG_PROFILE:  # heaped cells give a false scale, so a false reason
        problem = quality.TOO_THICK
    if problem not in (None, *quality.POOR):
        return Findings([], problem)
    picture = replace(picture, plain=survey.plain)
    searchable = calibration and calibration.microns_per_pixel <= quality.COARSEST
    findings = method.analyse(picture, calibration) if calibration and searchable else Findings([])
    if packed and calibration and not problem and (calibration.layout == Layout.FIELDS or findings.problem):
        covered = sum(cv2.contourArea(cell.outline) for cell in findings.cells) / math.prod(survey.shown)
        problem = quality.TOO_THICK if covered < _CROWDED else None
    if not problem:
        return picture.own(findings) if isinstance(picture, RegionPicture) else findings
    suspect = any(cell.label in BLASTS or cell.possible_blast for cell in findings.cells)
    if suspect or (packed and not findings.cells and _is_sheet_of_blasts(method, picture, survey)):
        problem += f" {quality.MAY_SHOW_BLAST}"
    return Findings([], problem)


def _is_sheet_of_blasts(method: Method, picture: Picture, survey: Survey) -> bool:
    """Such a sheet has no red cell to give it a scale, so the usual ones are tried."""
    guesses = (Calibration(span / max(survey.shown), Layout.FIELDS, "a guess") for span in _SPANS)
    return any(sum(cell.label in BLASTS for cell in method.analyse(picture, guess).cells) >= 3 for guess in guesses)
