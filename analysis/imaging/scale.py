"""The scale and the layout of each image, pooled over the images that one camera took at one magnification."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from statistics import fmean, median

from analysis.imaging.quality import LEAST_GLASS, POOR
from analysis.results import Calibration, Layout, Survey

NO_SCALE = "The scale cannot be told without whole red or white cells; add a field from a thin part of the smear."

RED_CELL = 7.2  # µm
NUCLEUS = 9.0  # µm: between a lymphocyte's and a blast's, since a blast that is shown too small passes for a lymphocyte
SINGLE_CELL_SPAN = 42.0  # µm: the longer side of an analyser's export is under this

_STEP = 1.025  # scales are powers of this, so one more image seldom changes a smear's calibration
_SAME_SIZE = 1.06  # one analyser's exports differ by a few pixels
_OTHER_OBJECTIVE = 1.4  # neighbouring objectives differ by 1.5 times or more; one smear's red cells by far less
_DWARFING = 2.2  # no smear's nuclei are this many times as wide as its red cells
_ENOUGH = 16  # red cells, for a scale that needs no help from other images
_A_FIELD = 100  # red cells: more than any crop has specks
_MOST_WEIGHT = 8  # red cells; an image that takes dozens of specks for them must not outvote the others
_RANK = 0.4  # the quantile of the images that gives a red cell's size; overlaps only ever make one look larger


def calibrate(
    surveys: Sequence[Survey], layout: Layout = Layout.AUTO, profile: float | None = None
) -> list[Calibration | None]:
    """One calibration a survey, whatever their order; None for an image that has no scale or shows no smear.

    `profile` is a calibrated microscope's µm a pixel, which overrides what the cells say. The cells of a poor or packed
    image mislead, so it takes the scale of the same camera's other images, if there are any.
    """
    smears = [survey for survey in surveys if survey.problem in (None, *POOR)]
    found = _pooled(
        [survey for survey in smears if not survey.problem and survey.glass >= LEAST_GLASS], layout, profile
    )
    if rest := [survey for survey in smears if survey not in found]:
        votes = Counter((survey.shown, calibration) for survey, calibration in found.items() if calibration)
        lent = dict(sorted(votes, key=lambda vote: (votes[vote], vote[1].microns_per_pixel)))
        own = _pooled(smears, layout, profile)
        found |= {survey: lent.get(survey.shown, own[survey]) for survey in rest}
    return [found.get(survey) for survey in surveys]


def _pooled(surveys: list[Survey], layout: Layout, profile: float | None) -> dict[Survey, Calibration | None]:
    cameras = _cameras(surveys)
    specks = {survey: bare for camera in cameras for survey, bare in _without_specks(camera).items()}
    cameras = [[specks.get(survey, survey) for survey in camera] for camera in cameras]
    smear = [survey for camera in cameras for survey in camera]
    stray = sum(survey.red_cells for survey in smear) < max(8, len(smear) / 8)  # too few to speak for other images
    overall, nuclei = None if stray else _red_cell_diameter(smear), _nucleus_diameter(smear)
    found: dict[Survey, Calibration] = {}
    for camera in cameras:
        for group in _magnifications(camera):
            if calibration := _calibration(group, _scale(group, overall, nuclei), Layout(layout), profile):
                found |= dict.fromkeys(group, calibration)
    return {survey: found.get(specks.get(survey, survey)) for survey in surveys}


def _calibration(
    group: list[Survey], measured: tuple[float, str] | None, layout: Layout, profile: float | None
) -> Calibration | None:
    if profile:
        microns, source = profile, "the microscope's profile"
    elif measured:
        microns, source = round(_STEP ** round(math.log(measured[0], _STEP)), 5), measured[1]
    else:
        return None
    sure = measured if measured and measured[1] == "red cells" and sum(s.red_cells for s in group) >= _ENOUGH else None
    contradicted = sure is not None and _apart(sure[0], microns) > _OTHER_OBJECTIVE
    return Calibration(microns, _layout(group, microns) if layout == Layout.AUTO else layout, source, contradicted)


def _runs(surveys: Sequence[Survey], size: Callable[[Survey], float], gap: float) -> list[list[Survey]]:
    """Surveys in order of size, parted wherever one is over `gap` times the last."""
    runs: list[list[Survey]] = []
    for survey in sorted(surveys, key=size):
        if not runs or size(survey) > gap * size(runs[-1][-1]):
            runs.append([])
        runs[-1].append(survey)
    return runs


def _cameras(surveys: Sequence[Survey]) -> list[list[Survey]]:
    """Images of nearly one size, whichever way up."""
    by_longer = _runs(surveys, lambda survey: max(survey.shown), _SAME_SIZE)
    return [run for alike in by_longer for run in _runs(alike, lambda s: min(s.shown), _SAME_SIZE)]


def _without_specks(camera: list[Survey]) -> dict[Survey, Survey]:
    """Tight crops show hardly a red cell, and in those a disc that the white cells dwarf is a granule or a platelet."""
    nucleus = _nucleus_diameter(camera)
    if nucleus is None or fmean(survey.centred and survey.red_cells < 3 for survey in camera) < 0.5:
        return {}
    return {
        survey: replace(survey, red_cells=0, red_cell_diameter=None)
        for survey in camera
        if survey.red_cell_diameter and survey.red_cells < _A_FIELD and nucleus > _DWARFING * survey.red_cell_diameter
    }


def _magnifications(camera: list[Survey]) -> list[list[Survey]]:
    """Part a camera's images where the red cells show that the objective or the zoom was changed."""
    sizes: list[float] = []
    rest = camera
    while usual := _red_cell_diameter(rest):
        sizes.append(usual)
        rest = [s for s in rest if _is_sure(s) and _apart(s.red_cell_diameter or usual, usual) > _OTHER_OBJECTIVE]
    if len(sizes) < 2:
        return [camera]
    groups: dict[float, list[Survey]] = {}
    for survey in camera:
        own = _own_diameter(survey) or sizes[0]
        # An image leaves the commonest magnification only on good evidence.
        stays = _apart(own, sizes[0]) < (_OTHER_OBJECTIVE if _is_sure(survey) else 1.8)
        size = sizes[0] if stays else min((_apart(own, size), size) for size in sizes)[1]
        groups.setdefault(size, []).append(survey)
    return list(groups.values())


def _own_diameter(survey: Survey) -> float | None:
    """A red cell's diameter going by one image. If it has few red cells, its nuclei have an equal say."""
    by_nuclei = survey.nucleus_diameter and survey.nucleus_diameter * RED_CELL / NUCLEUS
    if survey.red_cell_diameter and by_nuclei and not _is_sure(survey):
        return math.sqrt(survey.red_cell_diameter * by_nuclei)
    return survey.red_cell_diameter or by_nuclei


def _is_sure(survey: Survey) -> bool:
    """Whether an image alone can show that it was taken at another magnification."""
    nucleus, red = survey.nucleus_diameter or 0, survey.red_cell_diameter or math.inf
    return survey.red_cells >= 12 or (survey.red_cells >= 4 and 0.9 < nucleus / red < 1.6)


def _apart(one: float, other: float) -> float:
    return max(one / other, other / one)


def _red_cell_diameter(surveys: Sequence[Survey]) -> float | None:
    """Over images, each weighted by its red cells."""
    sizes = sorted(
        survey.red_cell_diameter
        for survey in surveys
        if survey.red_cell_diameter
        for _ in range(min(survey.red_cells, _MOST_WEIGHT))
    )
    return sizes[int(_RANK * len(sizes))] if sizes else None


def _nucleus_diameter(surveys: Sequence[Survey]) -> float | None:
    return median([survey.nucleus_diameter for survey in surveys if survey.nucleus_diameter] or [0]) or None


def _scale(group: list[Survey], overall: float | None, nuclei: float | None) -> tuple[float, str] | None:
    """µm a pixel, and what it was measured on. `overall` and `nuclei` are the whole smear's red cell and nucleus."""
    red, count = _red_cell_diameter(group), sum(survey.red_cells for survey in group)
    nucleus = _nucleus_diameter(group)
    if red and overall and count < _ENOUGH and _apart(red, overall) < 1.25:
        red = overall  # crops of many sizes from one camera: each has too few red cells of its own
    # A stray disc or two may be platelets or debris, so they are believed only if they suit the white cells.
    plenty = count >= max(3, len(group) / 2)
    if red and (plenty or nucleus is None or (count >= len(group) / 2 and 0.8 < nucleus / red < _DWARFING)):
        return RED_CELL / red, "red cells"
    if overall and nucleus and 0.8 < nucleus / overall < 1.8:
        return RED_CELL / overall, "red cells"
    if nucleus and nuclei and len(group) < 5 and _apart(nucleus, nuclei) < _OTHER_OBJECTIVE:
        nucleus = nuclei  # or a lone crop's lymphocyte would be enlarged, and its blast reduced, to the same size
    return (NUCLEUS / nucleus, "white cells") if nucleus else None


def _layout(group: list[Survey], microns_per_pixel: float) -> Layout:
    """By the longer side in µm. Within the scale's own error of the line, exports are told by their centred cells."""
    span = median(max(survey.shown) for survey in group) * microns_per_pixel
    if _apart(span, SINGLE_CELL_SPAN) < 1.2:
        square = median(_apart(*survey.shown) for survey in group) < 1.15
        centred = fmean(survey.centred for survey in group) >= 0.6
        if square == centred:
            return Layout.SINGLE_CELLS if centred else Layout.FIELDS
    return Layout.SINGLE_CELLS if span < SINGLE_CELL_SPAN else Layout.FIELDS
