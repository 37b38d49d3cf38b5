"""Adding a cell that the analysis missed."""

from uuid import UUID

from django.core.exceptions import ValidationError

from analysis.imaging.slides.regions import RegionPicture
from analysis.labels import UNREPORTED
from wbcportal.accounts.models import User
from wbcportal.accounts.permissions import Act, require
from wbcportal.audit import trail
from wbcportal.lab.site_models import method_for
from wbcportal.review.edits import once
from wbcportal.smears.changes import Conflict
from wbcportal.smears.findings import double_of, save_addition
from wbcportal.smears.models import Cell, Image, Kind, Smear
from wbcportal.smears.pictures import picture_of
from wbcportal.smears.readings import standing
from wbcportal.smears.sheets import cut_tile, store
from wbcportal.smears.slides import owner


def add_cell(image: Image, x: float, y: float, *, edit: UUID, by: User, moved: bool = False) -> tuple[Smear, int]:
    """Have the engine outline and name what lies at a pixel, and count it. Gives the smear and the cell's id.

    A cell that is known there but not counted, such as one cut by the edge or called an artefact, is counted
    instead of a new one. One in the margin of a slide's region is `moved` to the region that counts it.
    """
    from analysis import pipeline  # the web server loads the engine only if someone asks
    from wbcportal.smears.repeats import counted_elsewhere

    require(by, Act.REVIEW)
    if not (0 <= x <= image.width and 0 <= y <= image.height):
        raise ValidationError({"x": f"That place is outside the image, which is {image.width} by {image.height}."})
    if image.kind == Kind.SLIDE:
        raise Conflict("Cells are added to a slide's regions. Have the region at that place read first.")
    if image.problem or not (calibration := image.calibrated):
        raise Conflict("Cells can be added only to a usable image that has been analysed.")
    # The engine is slow, so it works before the smear is locked.
    method = method_for(image.smear.method)
    picture = picture_of(image, pipeline.side_needed(image.width, image.height, calibration))
    seen = pipeline.cell_at(method, picture, calibration, x, y)
    if isinstance(picture, RegionPicture) and not picture.region.holds(*(anchor := picture.anchor(seen))):
        if moved:
            raise Conflict("That cell lies on the line between two regions. Point at the middle of its nucleus.")
        image = owner(image, anchor)
        x, y = (at + picture.region.box[axis] - image.region.box[axis] for axis, at in enumerate((x, y)))
        return add_cell(image, x, y, edit=edit, by=by, moved=True)
    twin = counted_elsewhere(seen.fingerprint, image)

    def apply(smear: Smear) -> list[int]:
        if not smear.images.filter(pk=image.pk, exclusion="").exists():
            raise Conflict("This image has been excluded.")
        cell = double_of(seen.box, image)
        if other := (cell and cell.repeats) or (twin if not (cell and cell.distinct) else None):
            raise Conflict(f"That cell is already in the gallery, from {other.image.original.name}.")
        if not cell:
            [found] = store(smear, [cut_tile(picture, seen, calibration)])
            found.sheet.save()
            run = smear.runs.create(method=method.name, model=method.model, labels=method.labels, scope=method.scope)
            cell = save_addition(run, image, found)
        elif cell.in_result and standing(cell).counted and standing(cell).label not in UNREPORTED:
            raise Conflict(f"That cell is already in the gallery, under “{standing(cell).label.text}”.")
        _count(cell, by)
        after = {f"cell {cell.pk}": standing(cell).label}
        trail.record(by, "cell.added", f"Added a cell to {image.original.name}", smear=smear.pk, after=after)
        return [cell.pk]

    smear = once(image.smear, edit, [image.pk, x, y], apply, by=by)
    return smear, smear.edits.get(pk=edit).cells[0]


def _count(cell: Cell, by: User) -> None:
    if cell.label in UNREPORTED:
        cell.label = ""
    cell.added, cell.changed_by, cell.version = True, by.username, cell.version + 1
    cell.save()
