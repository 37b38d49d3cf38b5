"""Where white cells may be, from a coarse level of the pyramid. Most squares of a normal film hold none."""

from dataclasses import dataclass

import cv2
import numpy as np

from analysis.imaging.arrays import Mask, Plane, Rgb
from analysis.imaging.colour import density
from analysis.imaging.decoding import Refused
from analysis.imaging.light import whiten
from analysis.imaging.shapes import grown
from analysis.imaging.slides.regions import Grid, Region
from analysis.imaging.slides.scan import Scan

_MICRONS = (0.7, 1.4)  # a pixel
_SMOOTHING = 2.5  # µm, which is enough to fade a platelet
_PURPLE = (0.15, 0.35)  # green density less blue; the palest `train` blast has 0.5
_PLAIN = 0.6  # on a stain whose usual nucleus is this purple, the palest passes that line too
_REACH = 2.0  # µm: a square this near to a purple place is read too


@dataclass(frozen=True)
class Scouted:
    regions: list[Region]  # those that show something purple
    nuclei: int  # roughly how many they hold
    plain: int  # how many of those are purple by a wide margin
    pixels: int  # that were decoded to tell


def scout(scan: Scan, grid: Grid, glass: Plane, numbers: list[int]) -> Scouted:
    """Look over some squares that lie close together."""
    regions = [grid.region(number) for number in numbers]
    squares = np.array([region.square for region in regions])
    corner, end = squares[:, :2].min(axis=0), squares[:, 2:].max(axis=0)
    level = scan.downsample(_MICRONS[1] / grid.microns_per_pixel)
    downsample = max(level, _MICRONS[0] / grid.microns_per_pixel)
    # A little beyond the squares, so that a nucleus which only reaches into one is seen whole.
    beyond = round(8 / grid.microns_per_pixel)
    corner, end = (corner - beyond).clip(0), np.minimum(end + beyond, (scan.width, scan.height))
    decoded = int(np.prod((end - corner) / level))
    try:
        pixels = scan.read((*corner.tolist(), *end.tolist()), downsample)
    except Refused:  # this level is damaged here, which is no reason to think the squares empty
        return Scouted(regions, len(regions), 0, decoded)
    microns = downsample * grid.microns_per_pixel
    tint = _tint(whiten(pixels, glass), microns)
    # The line is drawn well above the red cells, but never so high that a sheet of blasts could pass for them.
    mask = tint > np.clip(0.1 + 2 * np.quantile(tint[::2, ::2], 0.9), *_PURPLE)
    near = grown(mask, _REACH / microns)
    places = np.round((squares - np.tile(corner, 2)) / downsample).astype(int).tolist()

    def spots(where: Mask) -> int:
        middles = cv2.connectedComponentsWithStats(where.view(np.uint8))[3][1:] * downsample + corner
        return sum(grid.number_at(x, y) in numbers for x, y in middles)

    purple = [region for region, (x0, y0, x1, y1) in zip(regions, places, strict=True) if near[y0:y1, x0:x1].any()]
    return Scouted(purple, spots(mask), spots(tint > _PLAIN), decoded)


def _tint(balanced: Rgb, microns_per_pixel: float) -> Plane:
    """Haemoglobin absorbs green and blue nearly alike, while chromatin lets blue through."""
    densities = density(balanced)
    tint = cv2.GaussianBlur(densities[..., 1] - densities[..., 2], (0, 0), _SMOOTHING / microns_per_pixel)
    return np.asarray(tint, np.float32)
