"""Reading a smear's cells, and what a reviewer does to the smear besides editing them."""

from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers as s
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.labels import Label
from wbcportal.api import inputs
from wbcportal.api.access import Endpoint
from wbcportal.api.outputs import SmearOut
from wbcportal.api.paging import Part, part
from wbcportal.api.review.cells import cells_of, repeats_of
from wbcportal.review import actions
from wbcportal.review.explaining import explain
from wbcportal.review.likeness import ALIKE, likeness
from wbcportal.smears import opinions
from wbcportal.smears.arrivals import MAX_IMAGES


class CellFilter(Part):
    label = s.ChoiceField([str(label) for label in Label], required=False)  # type: ignore[assignment]
    image = inputs.number(required=False)
    possible_blast = s.BooleanField(required=False)


class Cells(Endpoint):
    @extend_schema(parameters=[CellFilter], responses={200: {"type": "array", "items": {"type": "object"}}})
    def get(self, request: Request, smear_id: int) -> Response:
        """Every cell, with its outlines, its label and the machine's."""
        return Response(part(cells_of(self.viewed_smear()), **self.asked(CellFilter)))


class Repeats(Endpoint):
    @extend_schema(parameters=[Part], responses={200: {"type": "array", "items": {"type": "object"}}})
    def get(self, request: Request, smear_id: int) -> Response:
        """Views of cells that another image shows too. Each is left out for the cell that it `repeats`."""
        return Response(part(repeats_of(self.viewed_smear()), **self.asked(Part)))


class Parting(Endpoint):
    @extend_schema(request=None, responses=SmearOut)
    def post(self, request: Request, smear_id: int, cell_id: int) -> Response:
        """Count a repeat after all, as a cell of its own."""
        cell = get_object_or_404(self.smear().cells, pk=cell_id)
        return Response(SmearOut(actions.count_apart(cell, by=self.user)).data)


class Explanation(Endpoint):
    @extend_schema(parameters=[inputs.MethodChoice], responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, smear_id: int, cell_id: int) -> Response:
        """How a method measures a cell: each stage as a picture, and the measurements in µm."""
        smear = self.smear()
        method = self.parsed(inputs.MethodChoice, request.query_params).get("method", smear.method)
        return Response(explain(get_object_or_404(smear.cells, pk=cell_id), method))


class Alike(Endpoint):
    @extend_schema(responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, smear_id: int, cell_id: int) -> Response:
        """The smear's other `cells` as [id, likeness], the most alike first. They are alike from `threshold` up."""
        cell = get_object_or_404(self.smear().cells, pk=cell_id)
        return Response({"threshold": ALIKE, "cells": likeness(cell)})


class SecondOpinion(Endpoint):
    @extend_schema(responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, smear_id: int) -> Response:
        """The other method's opinion. Its label for each cell is that cell's `opinion`."""
        return Response(opinions.describe(self.smear()) or {"status": "not_asked"})

    @extend_schema(request=None, responses={202: OpenApiTypes.OBJECT})
    def post(self, request: Request, smear_id: int) -> Response:
        """Run the other method. It changes no count, flag or revision."""
        smear = self.smear()
        actions.ask_second_opinion(smear, by=self.user)
        return Response(opinions.describe(smear), status=202)


class Exclusion(Endpoint):
    @extend_schema(request=inputs.Reason, responses=SmearOut)
    def post(self, request: Request, smear_id: int, image_id: int) -> Response:
        """Take an image and its cells out of the result."""
        image = get_object_or_404(self.smear().images, pk=image_id)
        return Response(SmearOut(actions.exclude(image, **self.parsed(inputs.Reason), by=self.user)).data)


class SelectedImages(inputs.Strict):
    images = s.ListField(child=inputs.number(), min_length=1, max_length=MAX_IMAGES)
    selected = s.BooleanField()


class Selecting(Endpoint):
    @extend_schema(request=SelectedImages, responses=SmearOut)
    def post(self, request: Request, smear_id: int) -> Response:
        """Say whether images show selected cells, which raise flags but give no percentages."""
        return Response(SmearOut(actions.mark_selected(self.smear(), **self.parsed(SelectedImages), by=self.user)).data)


class Referral(Endpoint):
    @extend_schema(request=inputs.Referral, responses=SmearOut)
    def post(self, request: Request, smear_id: int) -> Response:
        """Refer the smear to a pathologist."""
        values = self.parsed(inputs.Referral)
        return Response(SmearOut(actions.refer(self.smear(), values["reason"], apl=values["apl"], by=self.user)).data)


class Retry(Endpoint):
    @extend_schema(request=None, responses=SmearOut)
    def post(self, request: Request, smear_id: int) -> Response:
        """Try a failed analysis again."""
        return Response(SmearOut(actions.retry(self.smear(), by=self.user)).data)


class Reanalysis(Endpoint):
    @extend_schema(request=None, responses=SmearOut)
    def post(self, request: Request, smear_id: int) -> Response:
        """Analyse the images again with the installed model. People's labels, marks and added cells are kept."""
        return Response(SmearOut(actions.reanalyse(self.smear(), by=self.user)).data)


class Voiding(Endpoint):
    @extend_schema(request=inputs.Reason, responses=SmearOut)
    def post(self, request: Request, smear_id: int) -> Response:
        """Withdraw an unsigned smear."""
        return Response(SmearOut(actions.void(self.smear(), **self.parsed(inputs.Reason), by=self.user)).data)
