"""Whether an image's cells stand. Those of an unusable image do not, but a blast among them is not passed over."""

import math
from dataclasses import replace

import cv2

from analysis.imaging import quality
from analysis.imaging.decoding import Picture
from analysis.imaging.light import restained
from analysis.imaging.scale import NO_SCALE, calibrate
from analysis.imaging.slides.regions import RegionPicture
from analysis.imaging.survey import survey
from analysis.labels import BLASTS
from analysis.methods import Method
from analysis.results import Calibration, Findings, Layout, Survey

_CROWDED = 0.15  # white cells that cover this much of a field are why it shows so little glass
_LITTLE_GLASS = 0.25
_SPANS = (70, 180)  # µm, of a camera's field and an eyepiece's with the 100× objective


def examine(method: Method, picture: Picture, seen: Survey, calibration: Calibration | None) -> Findings:
    """The cells of one image, or why it can give none. The same arguments always give the same result."""
    packed = seen.glass < quality.LEAST_GLASS and not seen.problem
    problem = seen.problem or (quality.problem_at_scale(seen, calibration) if calibration else NO_SCALE)
    if packed and problem and problem != quality.WRONG_PROFILE:  # heaped cells give a false scale, so a false reason
        problem = quality.TOO_THICK
    picture = replace(picture, plain=seen.plain)
    if problem and problem not in quality.POOR:
        return _unusable(problem, _shows_blast_anyhow(method, picture, seen, problem))
    searchable = calibration and calibration.microns_per_pixel <= quality.COARSEST
    findings = method.analyse(picture, calibration) if calibration and searchable else Findings([])
    if packed and calibration and not problem and (calibration.layout == Layout.FIELDS or findings.problem):
        covered = sum(cv2.contourArea(cell.outline) for cell in findings.cells) / math.prod(seen.shown)
        problem = quality.TOO_THICK if covered < _CROWDED else None
    # A sheet's nuclei run together, and can pass for one cell, tightly cropped.
    merged = calibration and calibration.scale_from == "white cells" and seen.glass < _LITTLE_GLASS
    suspect = _shows_blast(findings)
    if not suspect and (merged or (packed and problem)) and _is_sheet_of_blasts(method, picture, seen):
        return _unusable(problem or quality.TOO_THICK, suspect=True)
    if problem:
        return _unusable(problem, suspect)
    return picture.own(findings) if isinstance(picture, RegionPicture) else findings


def still_suspect(findings: Findings) -> Findings:
    """For an unusable image that seemed to show a blast. Only finding that blast makes it usable."""
    if findings.may_show_blast or _shows_blast(findings):
        return findings
    return _unusable(findings.problem or quality.ONCE_UNUSABLE, suspect=True)


def _unusable(problem: str, suspect: bool) -> Findings:
    return Findings([], f"{problem} {quality.MAY_SHOW_BLAST}" if suspect else problem, may_show_blast=suspect)


def _shows_blast(findings: Findings) -> bool:
    return any(cell.label in BLASTS or cell.possible_blast for cell in findings.cells)


def _shows_blast_anyhow(method: Method, picture: Picture, seen: Survey, problem: str) -> bool:
    """For an image whose colours or scale are wrong: with a usual stain's colours, and at its own cells' scale."""
    if problem in (quality.NO_COLOUR, quality.NO_SMEAR):
        picture = replace(picture, pixels=restained(picture.pixels))
        seen = survey(picture)
    elif problem not in (quality.WRONG_PROFILE, NO_SCALE):  # it is blank, or too small or coarse to show one
        return False
    (own,) = calibrate([seen])
    if own is None or seen.glass < quality.LEAST_GLASS:
        return seen.problem in (None, *quality.POOR) and _is_sheet_of_blasts(method, picture, seen)
    return own.microns_per_pixel <= quality.COARSEST and _shows_blast(method.analyse(picture, own))


def _is_sheet_of_blasts(method: Method, picture: Picture, seen: Survey) -> bool:
    """Such a sheet has no red cell to give it a scale, so the usual ones are tried."""
    guesses = (Calibration(span / max(seen.shown), Layout.FIELDS, "a guess") for span in _SPANS)
    return any(sum(cell.label in BLASTS for cell in method.analyse(picture, guess).cells) >= 3 for guess in guesses)
