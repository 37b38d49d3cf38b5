"""How a method measures one cell. It is worked out afresh from the original, and nothing is stored."""

from base64 import b64encode
from typing import Any

from analysis.imaging.rendering import to_jpeg
from wbcportal.lab.site_models import method_for
from wbcportal.smears.changes import Conflict
from wbcportal.smears.models import Cell
from wbcportal.smears.pictures import picture_of


def explain(cell: Cell, method_name: str) -> dict[str, Any]:
    from analysis import pipeline  # the web server loads the engine only if someone asks

    image = cell.image
    if image.problem or not (calibration := image.calibrated):
        raise Conflict("This cell's image is unusable, so it cannot be measured.")
    method = method_for(method_name)
    picture = picture_of(image, pipeline.side_needed(image.width, image.height, calibration))
    trace = pipeline.explain(method, picture, calibration, tuple(cell.box))
    return {
        "method": method.name,
        "model": method.model,
        "scope": method.scope,
        "measurements": trace.measurements,
        "stages": [
            {
                "group": stage.group,
                "title": stage.title,
                "note": stage.note,
                "picture": f"data:image/jpeg;base64,{b64encode(to_jpeg(stage.pixels)).decode()}",
            }
            for stage in trace.stages
        ],
    }
