"""Pointing the network at a place in an image."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from analysis.imaging.arrays import GLASS, Mask, Plane, Point, Rgb
from analysis.imaging.decoding import Picture
from analysis.imaging.light import measure_light, whiten
from analysis.imaging.rendering import cut, reduced
from analysis.imaging.shapes import filled, parted, rings
from analysis.labels import Label
from analysis.methods.neural.network import Answer, Network

SEARCH_MICRONS = 0.45  # a pixel of the reduced copy on which nuclei are sought
_WIDE_FIELD = 80.0  # µm: from here on, every part of a field has glass by which to correct uneven light
_OFF_CENTRE = 1.5  # µm; the network was trained on cells up to 2 µm from the middle
_MOVES = 2
_SMALLEST_RADIUS = 3.0  # µm, of a white cell; where the network outlines two as one, they are parted at the waist


@dataclass(frozen=True, eq=False)
class Sighting:
    """One window and the cell in its middle. Outlines are float [n, 2] in full-image pixels."""

    window: Rgb
    answer: Answer
    label: Label  # the likeliest class, before any threshold
    centre: Point  # of the cell, or of the window if it has none
    outline: Plane  # empty if the network outlined nothing
    nucleus: list[Plane]
    area: float  # µm² in view
    nucleus_area: float
    cut: float  # the share of the outline that runs along the edge of the image or of the eyepiece


class Stage:
    """An image under the network, at a known scale."""

    def __init__(self, network: Network, picture: Picture, microns_per_pixel: float) -> None:
        self.network, self.picture, self.microns_per_pixel = network, picture, microns_per_pixel
        span = max(picture.width, picture.height) * microns_per_pixel
        small = reduced(picture.pixels, span / SEARCH_MICRONS)
        self._light = measure_light(small, uneven=span > _WIDE_FIELD)
        self.overview = self._light.balance(small)
        self._lit = self._light.lit_over(small).astype(np.uint8) * np.uint8(255)
        self._side = network.window_microns / microns_per_pixel

    def settle_on(self, place: Point) -> Sighting:
        """Look at a place, and follow the network's own outline until the cell is in the middle of the window."""
        sighting = self.look(place)
        for _ in range(_MOVES):
            if math.dist(sighting.centre, place) * self.microns_per_pixel < _OFF_CENTRE:
                break
            place = sighting.centre
            sighting = self.look(place)
        return sighting

    def look(self, place: Point) -> Sighting:
        """Ask the network about the window around a place."""
        lit = self._cut(self._lit, place, 0) > 127
        glass = self._light.glass_at(place[0] / self.picture.width, place[1] / self.picture.height)
        window = whiten(self._cut(self.picture.pixels, place, GLASS), glass)
        window[~lit] = GLASS
        answer = self.network.ask(window)
        background, cytoplasm, chromatin = (cv2.resize(plane, lit.shape) for plane in answer.outline)
        body = _central(lit & (np.maximum(cytoplasm, chromatin) > background))
        body = parted(body, _SMALLEST_RADIUS * len(lit) / self.network.window_microns)
        nucleus = body & (chromatin > cytoplasm)
        pixel_area = (self.network.window_microns / len(lit)) ** 2
        outline = next(iter(rings(body)), np.empty((0, 2), np.int32))
        moments = cv2.moments(body.view(np.uint8), True)
        centre = place
        if moments["m00"]:
            x, y = self._placed(np.array([moments["m10"], moments["m01"]]) / moments["m00"], place)
            centre = float(x), float(y)
        return Sighting(
            window=window,
            answer=answer,
            label=self._likeliest(answer),
            centre=centre,
            outline=self._placed(outline, place),
            nucleus=[self._placed(ring, place) for ring in rings(nucleus) if cv2.contourArea(ring) * pixel_area > 1],
            area=moments["m00"] * pixel_area,
            nucleus_area=np.count_nonzero(nucleus) * pixel_area,
            cut=_cut_share(body, lit),
        )

    def reconsidered(self, sighting: Sighting) -> Sighting:
        """The same cell, with the classes averaged over four turned and mirrored views. A cell has no right way up."""
        window = sighting.window
        others = (window[::-1, ::-1], window.transpose(1, 0, 2), window[::-1, ::-1].transpose(1, 0, 2))
        answers = [sighting.answer, *map(self.network.ask, others)]
        answer = replace(
            sighting.answer,
            probabilities=np.mean([answer.probabilities for answer in answers], axis=0),
            apl_score=float(np.mean([answer.apl_score for answer in answers])),
        )
        return replace(sighting, answer=answer, label=self._likeliest(answer))

    def _likeliest(self, answer: Answer) -> Label:
        return self.network.labels[int(answer.probabilities.argmax())]

    def _cut(self, pixels: np.ndarray, place: Point, fill: int) -> np.ndarray:
        across, down = pixels.shape[1] / self.picture.width, pixels.shape[0] / self.picture.height
        return cut(pixels, (place[0] * across, place[1] * down), self._side * across, self.network.window_pixels, fill)

    def _placed(self, points: np.ndarray, place: Point) -> Plane:
        """Pixels of the window around `place`, in full-image coordinates."""
        return (((points + 0.5) / self.network.window_pixels - 0.5) * self._side + place).astype(np.float32)


def _central(mask: Mask) -> Mask:
    """The region that best covers the middle, without holes."""
    middle = (len(mask) / 2,) * 2
    outlines = sorted(rings(mask), key=lambda ring: cv2.pointPolygonTest(ring, middle, True))
    return filled(outlines[-1:], mask.shape)


def _cut_share(body: Mask, lit: Mask) -> float:
    rim = body & (cv2.erode(body.view(np.uint8), np.ones((3, 3), np.uint8)) == 0)
    near_edge = cv2.erode(lit.view(np.uint8), np.ones((7, 7), np.uint8)) == 0
    return float(near_edge[rim].mean()) if rim.any() else 0.0
