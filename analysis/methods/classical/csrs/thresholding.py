"""The two wavelet-threshold algorithms of CSRS (Ashour 2021, section II.B), and its comparison by clustering."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import pywt
from scipy import ndimage
from skimage import filters, segmentation

from analysis.imaging.arrays import Mask, Plane, Rgb
from analysis.imaging.shapes import closed
from analysis.methods.classical.clustering import cluster, ranked
from analysis.methods.classical.csrs.planes import colour_plane

WAVELET = "bior1.3"
_FIELD = 360 * 288  # pixels of the paper's images, to which the next two belong
_SMALLEST = 500
_CLOSING = 2
_EIGHT_WAYS = np.ones((3, 3), bool)


@dataclass(frozen=True, eq=False)
class Thresholded:
    bands: list[Plane]  # cA, cH, cV and cD, each on levels 1 to 255
    mask: Mask  # before any clean-up


def final_threshold(thresholds: Sequence[float], divisor: float) -> float:
    """T_f = (T_A + T_H + T_V + T_D) / D_v."""
    return sum(thresholds) / divisor


def threshold_basophil(pixels: Rgb, divisor: float) -> Thresholded:
    """Algorithm 1: the complemented L plane, rebuilt from its bands.

    One plane has one principal component, itself, so the paper's scaled PCA score is the plane scaled from 0 to 1.
    """
    darkness = 255 - colour_plane(pixels, "L").astype(np.float32)
    scores = (darkness - darkness.min()) / max(float(np.ptp(darkness)), 1)
    coefficients = pywt.dwt2(scores, WAVELET, mode="periodization")
    rebuilt = pywt.idwt2(coefficients, WAVELET, mode="periodization")[: len(scores), : scores.shape[1]]
    return _thresholded(_coded(rebuilt), coefficients, divisor)


def threshold_eosinophil(pixels: Rgb, divisor: float) -> Thresholded:
    """Algorithm 2: the approximation band of the Cr plane."""
    coefficients = pywt.dwt2(colour_plane(pixels, "Cr").astype(np.float32), WAVELET, mode="periodization")
    approximation = cv2.resize(_coded(coefficients[0]), pixels.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    return _thresholded(np.asarray(approximation, np.float32), coefficients, divisor)


def darkest_cluster(pixels: Rgb, count: int, *, fuzzy: bool) -> Mask:
    """The comparison of the paper's Fig. 12."""
    return ranked(cluster(pixels.astype(np.float32), count, fuzzy=fuzzy), pixels[..., 1].astype(np.float32)) == 0


def cleaned(mask: Mask, *, close: bool, keep_border: bool) -> Mask:
    """Without what touches the border or is too small to be a cell; Algorithm 1 also closes gaps and fills holes."""
    share = mask.size / _FIELD
    regions = ndimage.label(mask, _EIGHT_WAYS)[0]
    regions = regions if keep_border else segmentation.clear_border(regions)
    mask = (regions > 0) & (np.bincount(regions.ravel()) >= _SMALLEST * share)[regions]
    return ndimage.binary_fill_holes(closed(mask, _CLOSING * share**0.5)) if close else mask


def count(mask: Mask) -> int:
    """The paper's count of white cells: the connected regions."""
    return ndimage.label(mask, _EIGHT_WAYS)[1]


def similarity(found: Mask, truth: Mask) -> float:
    """The overlap as a share of the larger region (eq. 19)."""
    return int((found & truth).sum()) / max(int(found.sum()), int(truth.sum()), 1)


def _thresholded(plane: Plane, coefficients: tuple[Plane, tuple[Plane, ...]], divisor: float) -> Thresholded:
    bands = [_coded(band) for band in (coefficients[0], *coefficients[1])]
    return Thresholded(bands, plane > final_threshold([filters.threshold_otsu(band) for band in bands], divisor))


def _coded(band: Plane) -> Plane:
    """Magnitudes on levels 1 to 255, the scale on which the paper's Table 4 gives its thresholds."""
    size = np.abs(band)
    return 1 + 254 * (size - size.min()) / max(float(np.ptp(size)), 1e-3)
