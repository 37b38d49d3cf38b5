"""What the OpenAPI schema says of every call, so that no view has to."""

from typing import Any

from drf_spectacular.openapi import AutoSchema

from wbcportal.api import retries
from wbcportal.api.paging import Listing, Paging

ERROR = {
    "type": "object",
    "properties": {"detail": {"type": "string"}},
    "required": ["detail"],
    "additionalProperties": True,
}
ERRORS = {
    "400": "Bad input, listed by field.",
    "401": "No valid token.",
    "403": "The wrong role.",
    "404": "No such record or page.",
}
ERRORS_OF_CHANGES = {
    "409": f"The record has changed, is not ready or is closed; or the {retries.HEADER} is taken.",
    "413": "The body is too large.",
    "415": "The body is of another media type.",
    "429": "Locked out after wrong passwords.",
    "507": "The disk is full, and the change was not saved.",
}
RETRY = {
    "in": "header",
    "name": retries.HEADER,
    "schema": {"type": "string", "pattern": retries.PATTERN},
    "description": "Any text of yours, such as a UUID. The same call with the same key changes nothing again.",
}


class Schema(AutoSchema):
    def map_parsers(self) -> list[Any]:
        """Forms are read too, but cannot spell null, a number or a nested value as the schema has them."""
        accepted = super().map_parsers()
        return ["application/json"] if "application/json" in accepted else accepted

    def get_override_parameters(self) -> list[Any]:
        return [self.view.filters, Paging] if self.method == "GET" and isinstance(self.view, Listing) else []


def complete(result: dict[str, Any], **context: Any) -> dict[str, Any]:
    """A postprocessing hook of drf-spectacular."""
    result["components"]["schemas"]["Error"] = ERROR
    content = {"application/json": {"schema": {"$ref": "#/components/schemas/Error"}}}
    for operations in result["paths"].values():
        for method, operation in operations.items():
            for status, text in (ERRORS if method == "get" else ERRORS | ERRORS_OF_CHANGES).items():
                operation["responses"].setdefault(status, {"description": text, "content": content})
            for parameter in operation.get("parameters", []):
                if parameter["in"] == "query" and not parameter.get("required"):
                    parameter["allowEmptyValue"] = True  # as a form sends it; it counts as left out
            if method.upper() in retries.METHODS:
                operation.setdefault("parameters", []).append(RETRY)
    return result
