"""The kinds of array that the imaging modules pass around."""

import numpy as np
from numpy.typing import NDArray

Rgb = NDArray[np.uint8]  # [height, width, 3]
Plane = NDArray[np.float32]  # [height, width], or [height, width, channels]
Mask = NDArray[np.bool_]  # [height, width]
Point = tuple[float, float]  # x, y; the top left pixel spans 0 to 1

GLASS = 245  # the level of bare glass in every channel, once the white is balanced
