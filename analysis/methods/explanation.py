"""How a method measures the cell in a box: its own stages, and lengths and areas that either method gives alike."""

import math

from analysis.features.geometry import area, offset, perimeter
from analysis.imaging.arrays import Point
from analysis.methods.observer import Observer, Sighting
from analysis.methods.window import MICRONS_PER_PIXEL
from analysis.results import Box, Layout
from analysis.trace import Trace


def explanation(observer: Observer, layout: Layout, box: Box) -> Trace:
    scene, place = observer.scene, ((box[0] + box[2]) / 2, (box[1] + box[3]) / 2)
    # An export's cell was found from the middle, so starting there repeats the analysis exactly.
    exported = layout == Layout.SINGLE_CELLS and _holds(box, scene.middle)
    sighting = observer.central() if exported else observer.settle_on(place)
    if not _holds(box, sighting.centre):  # it wandered to a neighbour
        sighting = observer.look(place)
    trace = Trace()
    observer.show(sighting, trace)
    if sighting.area and observer.is_something(sighting):
        trace.measurements += _measurements(sighting)
    trace.measurements.append(("One pixel of the image", f"{scene.microns_per_pixel:.3f} µm"))
    return trace


def _holds(box: Box, point: Point) -> bool:
    return box[0] <= point[0] <= box[2] and box[1] <= point[1] <= box[3]


def _measurements(sighting: Sighting) -> list[tuple[str, str]]:
    body, nucleus, pixel = sighting.body, sighting.chromatin, MICRONS_PER_PIXEL
    return [
        ("Cell diameter", f"{2 * math.sqrt(sighting.area / math.pi):.1f} µm"),
        ("Cell area", f"{sighting.area:.0f} µm²"),
        ("Cell perimeter", f"{perimeter(body, pixel):.1f} µm"),
        ("Nucleus area", f"{sighting.nucleus_area:.0f} µm²"),
        ("Nucleus perimeter", f"{perimeter(nucleus, pixel):.1f} µm"),
        ("Nucleus off centre by", f"{offset(nucleus, body, pixel):.1f} µm"),
        ("Cytoplasm area", f"{area(body & ~nucleus, pixel):.0f} µm²"),
    ]
