from typing import Any

from rest_framework.permissions import BasePermission

from wbcportal.accounts.permissions import require


class MayAct(BasePermission):
    """The default for every view. One that names no `act` lets nobody in."""

    def has_permission(self, request: Any, view: Any) -> bool:
        if not request.user.is_authenticated or not hasattr(view, "act"):
            return False
        require(request.user, view.act)
        return True
