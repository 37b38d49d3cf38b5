"""HOBD, the histogram-based object to background disparity by which CSRS chooses its colour plane (Ashour 2021)."""

import numpy as np
from numpy.typing import NDArray
from scipy.signal import find_peaks

from analysis.features.histogram import smoothed


def contrast(plane: NDArray[np.uint8]) -> float:
    """The root mean square deviation from the brightness (eq. 4 and 5), in levels."""
    return float(plane.std())


def hobd(plane: NDArray[np.uint8]) -> float:
    """P_D · A_R · contrast² (eq. 9), with peak heights as shares of the pixels; 0 if there are not two peaks."""
    histogram = smoothed(plane)
    places, peaks = find_peaks(histogram, width=0)  # widths at half the prominence
    if len(places) < 2:
        return 0.0
    first = places < 128
    if first.all() or not first.any():  # λ = 0: all peaks lie in one half, so they are halved by number instead
        first = np.arange(len(places)) < len(places) // 2
    heights = histogram[places]
    highest = [places[half][heights[half].argmax()] for half in (first, ~first)]  # eq. 2 and 3
    area = min((heights * peaks["widths"])[half].max() for half in (first, ~first))  # eq. 6 to 8
    return float(abs(highest[0] - highest[1]) * area * contrast(plane) ** 2)  # eq. 1 and 9
