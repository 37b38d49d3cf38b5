"""The site's reference cells."""

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers as s
from rest_framework.request import Request
from rest_framework.response import Response

from wbcportal.accounts.permissions import Act
from wbcportal.api.access import Endpoint
from wbcportal.api.review.cells import tile_of
from wbcportal.review import references
from wbcportal.smears.models import Cell, Reference


class ReferenceOut(s.ModelSerializer):
    id = s.IntegerField(source="pk", help_text="The cell's.")
    tile = s.SerializerMethodField()

    class Meta:
        model = Reference
        fields = ["id", "label", "by", "tile"]

    def get_tile(self, reference: Reference) -> dict:
        return tile_of(reference.cell, reference.cell.sheet)


class References(Endpoint):
    @extend_schema(responses=ReferenceOut(many=True))
    def get(self, request: Request) -> Response:
        """The cells that pathologists have pinned as examples of their classes."""
        pinned = references.pinned().select_related("cell__sheet").order_by("pk")
        return Response(ReferenceOut(pinned, many=True).data)


class OneReference(Endpoint):
    act = Act.PIN

    @extend_schema(request=None, responses={204: None})
    def put(self, request: Request, cell_id: int) -> Response:
        """Pin a cell of a signed smear."""
        references.pin(get_object_or_404(Cell, pk=cell_id), by=self.user)
        return Response(status=204)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, cell_id: int) -> Response:
        """Unpin it."""
        references.unpin(get_object_or_404(Cell, pk=cell_id), by=self.user)
        return Response(status=204)
