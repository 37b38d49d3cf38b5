"""The colour planes among which HOBD chooses (Ashour 2021, Table 1). Hue is left out, as it is there."""

import cv2
import numpy as np
from numpy.typing import NDArray

from analysis.imaging.arrays import Rgb

_SPACES = {
    cv2.COLOR_RGB2BGR: ("B", "G", "R"),
    cv2.COLOR_RGB2HSV: ("", "S", "V"),
    cv2.COLOR_RGB2LAB: ("L", "a*", "b*"),
    cv2.COLOR_RGB2YCrCb: ("Y", "Cr", "Cb"),
}
PLANES = {name: (space, channel) for space, names in _SPACES.items() for channel, name in enumerate(names) if name}


def colour_plane(pixels: Rgb, name: str) -> NDArray[np.uint8]:
    space, channel = PLANES[name]
    return np.asarray(cv2.cvtColor(pixels, space)[..., channel], np.uint8)
