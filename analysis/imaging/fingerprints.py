"""Knowing a cell again in another image, by its own pattern and that of the red cells around it.

A fingerprint is a byte for the cell's diameter, then the green channel of 30 µm around it as 48 × 48 bytes, which
are 0 beyond the image's edge. Two are of one cell if a turn and a small shift and zoom lay one on the other.
"""

from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from analysis.imaging.arrays import Mask, Plane, Rgb

Green = NDArray[np.uint8]

_SIDE, _PER_MICRON = 48, 1.6
_MIDDLE = np.full(2, (_SIDE - 1) / 2, np.float32)
_FROM_MIDDLE = np.hypot(*(np.indices((_SIDE, _SIDE)) - _MIDDLE[0]))
_CORE = _FROM_MIDDLE < 5.5 * _PER_MICRON

_RADII = np.linspace(2.5, 14, 9, dtype=np.float32) * _PER_MICRON
_ANGLES = np.arange(48, dtype=np.float32) * np.float32(np.pi / 24)
_ZOOMS = np.array([1, 1.15, 1.32], np.float32)  # images up to 1.4 times apart share one scale, as after a pinch
_RINGS = np.outer(_ZOOMS, _RADII).reshape(-1, 1, 1) * np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], axis=-1)
_WAVES = np.exp(1j * np.arange(1, 13)[:, None] * _ANGLES).astype(np.complex64)  # [harmonic, angle]

_PROMISING = 0.5  # the rough likeness from which a pair is laid one on the other
_CHANCE = 0.42  # a cut cell needs less, but never less than this, or a sliver would look like every cell
_TRIES = (3, 1, 1)  # such pairs a cell, at each zoom
_NEAREST_IN_SIZE = 5000  # a cell is compared with no more than these, so that time grows only linearly
_SAME = 0.88  # in `train`, two cells reach 0.7, and two views of one have 0.9 or more
_SAME_ALONE = 0.95  # with no red cell near, two round cells reach 0.9
_LEAST_SHARED = 0.15  # of a fingerprint


class Pair(NamedTuple):
    """Two fingerprints by their places in a list, and the [2, 3] map that lays the one roughly on the other."""

    one: int
    other: int
    warp: Plane


def fingerprint(pixels: Rgb, lit: Mask, body: Mask) -> bytes:
    """From a white-balanced window of 30 µm, the part of it that is within the image, and the cell in it."""
    both = cv2.resize(cv2.merge([pixels[..., 1], lit * np.uint8(255), body * np.uint8(255)]), (2 * _SIDE, 2 * _SIDE))
    both = cv2.resize(both, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    cell = np.argwhere(both[..., 2] > 127)[:, ::-1]
    shift, diameter = (_MIDDLE - cell.mean(axis=0), np.ptp(cell, axis=0).max()) if len(cell) else (np.zeros(2), 0)
    both = cv2.warpAffine(both, np.column_stack([np.eye(2), shift]), (_SIDE, _SIDE))
    return bytes([diameter]) + np.where(both[..., 1] == 255, both[..., 0].clip(1), 0).astype(np.uint8).tobytes()


def is_cut(fingerprint: bytes) -> bool:
    return not _green(fingerprint)[_CORE].all()


def promising_pairs(fingerprints: Sequence[bytes], images: Sequence[Hashable]) -> Iterator[Pair]:
    """Those from different `images` that look alike at some turn. The order of the lists does not matter."""
    if len(set(images)) < 2:
        return
    order = sorted(range(len(fingerprints)), key=fingerprints.__getitem__)
    rows = [(index, *trial) for index in order for trial in _spectra(_green(fingerprints[index]))]
    owners, centres, spectra, shares = zip(*rows, strict=True)
    numbers = {image: number for number, image in enumerate(set(images))}
    places = np.array([numbers[images[owner]] for owner in owners])
    needed = (_PROMISING * np.sqrt(shares)).clip(_CHANCE)
    # Complex products as real ones, [harmonic, row, ring], since BLAS does those several times as fast.
    plain = np.stack([spectrum[0] for spectrum in spectra], axis=1).view(np.float32)
    waves = np.ascontiguousarray(_WAVES.T).view(np.float32)
    for row in range(1, len(rows)):  # with those that are smaller, so only this one can have been zoomed in on
        near = slice(max(row - _NEAREST_IN_SIZE, 0), row)
        own = np.concatenate([spectra[row], spectra[row] * 1j]).view(np.float32).swapaxes(0, 1)
        products = own @ plain[:, near].transpose(0, 2, 1)
        by_turn = (waves @ products.reshape(waves.shape[1], -1)).reshape(len(_ANGLES), len(_ZOOMS), -1)
        likeness = by_turn.max(axis=0) * (places[near] != places[row])
        likeness *= likeness > np.minimum(needed[near, 0], needed[row, :, None])
        likeness[1:] *= likeness[1:] == likeness.max(axis=0)
        for zoom, (rough, tries) in enumerate(zip(likeness, _TRIES, strict=True)):
            promising = np.flatnonzero(rough)
            for found in promising[np.argsort(-rough[promising], kind="stable")[:tries]]:
                angle, other = _ANGLES[by_turn[:, zoom, found].argmax()], near.start + found
                turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]) / _ZOOMS[zoom]
                yield Pair(owners[row], owners[other], np.column_stack([turn, centres[other] - turn @ centres[row]]))


def are_one_cell(one: bytes, other: bytes, warp: Plane) -> bool:
    """Lay two fingerprints exactly on each other, from a `Pair`'s rough map, and compare their fine detail."""
    a, b = _green(one), _green(other)
    lit_a, lit_b = (cv2.erode((green > 0) * np.uint8(255), np.ones((3, 3), np.uint8)) for green in (a, b))
    until = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 2e-3)
    try:
        fitted = cv2.findTransformECCWithMask(
            _detail(a, 0.8, 3), _detail(b, 0.8, 3), lit_a, lit_b, warp.astype(np.float32), cv2.MOTION_AFFINE, until, 1
        )[1]
    except cv2.error:  # how OpenCV says that they do not fit
        return False
    most, least = np.linalg.svd(fitted[:, :2], compute_uv=False)
    neighbours = np.hypot(*(fitted @ [*_MIDDLE, 1] - _MIDDLE)) > max(one[0], other[0]) / 2  # one place, but two cells
    if neighbours or not 0.7 < least <= most < min(1.4, 1.1 * least):
        return False
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    laid, lit = (cv2.warpAffine(plane, fitted, (_SIDE, _SIDE), flags=flags) for plane in (b, lit_b))
    shared = (lit == 255) & (lit_a == 255)
    if shared.mean() < _LEAST_SHARED:
        return False
    x, y = (_unround(_detail(green.clip(1) * shared, 0.6, 1.2), shared) for green in (a, laid))
    around = x[_FROM_MIDDLE[shared] > one[0] / 2 + 3]
    return bool(x @ y > (_SAME if around @ around > x @ x / 5 else _SAME_ALONE) * np.linalg.norm(x) * np.linalg.norm(y))


def _green(fingerprint: bytes) -> Green:
    return np.frombuffer(fingerprint, np.uint8, offset=1).reshape(_SIDE, _SIDE)


def _detail(green: Green, finest: float, coarsest: float) -> Plane:
    """What lies between two sizes, in pixels. Lamp, exposure and shading are all coarser."""
    both = np.dstack([green, green > 0]).astype(np.float32)
    fine, coarse = (cv2.GaussianBlur(both, (0, 0), size) for size in (finest, coarsest))
    return (fine[..., 0] / (fine[..., 1] + 1e-6) - coarse[..., 0] / (coarse[..., 1] + 1e-6)) * both[..., 1]


def _unround(detail: Plane, shared: Mask) -> Plane:
    """The shared pixels, less what is the same all round the middle: any two round cells have that in common."""
    ring, values = (2 * _FROM_MIDDLE[shared]).astype(int), detail[shared]
    return values - (np.bincount(ring, values) / np.bincount(ring).clip(1))[ring]


def _spectra(green: Green) -> Iterator[tuple[Plane, NDArray[np.complex64], Plane]]:
    """For each place where the cell's middle may be: that place, the rings around it, and their share in view.

    The rings are [zoom, harmonic, ring] and of unit length, so a turn of the picture changes only their phases.
    """
    detail = _detail(green, 0.8, 3.5)
    detail = np.tanh(detail / (np.abs(detail).mean() + 1e-3))  # or a dark nucleus would drown the red cells
    both, centres = np.dstack([detail, green > 0]), [_MIDDLE]
    if len(beyond := np.argwhere((green == 0) & _CORE)):  # a cut cell's middle is nearer the edge than it seems
        outward = (beyond.mean(axis=0)[::-1] - _MIDDLE).astype(np.float32)
        centres += [_MIDDLE + outward / (np.hypot(*outward) + 1e-6) * _PER_MICRON * step for step in (1.5, 3, 4.5)]
    for centre in centres:
        rings, lit = cv2.split(cv2.remap(both, _RINGS + centre, None, cv2.INTER_LINEAR))
        rings = rings - lit * (rings.sum(axis=1) / (lit.sum(axis=1) + 1e-6))[:, None]
        spectra = _WAVES.conj() @ rings.reshape(len(_ZOOMS), len(_RADII), -1).swapaxes(1, 2) * np.sqrt(_RADII)
        lengths = np.linalg.norm(spectra, axis=(1, 2), keepdims=True) + 1e-6
        yield centre, spectra / lengths, lit.reshape(len(_ZOOMS), -1).mean(axis=1)
