"""The one table of who may do what."""

from enum import StrEnum

from django.core.exceptions import PermissionDenied

from wbcportal.accounts.models import Role, User


class Act(StrEnum):
    VIEW = "see patients and smears"
    REGISTER = "register patients and smears"
    UPLOAD = "upload images"
    REVIEW = "review smears"
    SIGN = "sign smears"
    DECIDE = "sign, void or remove images from a referred smear"
    RELEASE = "release a preliminary report"
    RETRACT = "retract a report"
    AMEND = "amend a signed report"
    PHONE = "record calls"
    GIVE_UP = "close a call whose finding may still hold"
    PIN = "pin reference cells"
    COHORTS = "see and export cohorts"
    AUDIT = "read the whole audit trail"
    SETTINGS = "change the site's settings"
    USERS = "manage users"
    THRESHOLDS = "see the thresholds"
    SITE_MODELS = "see and fit site models"
    APPROVE = "approve a change of thresholds or model"
    ACCOUNT = "manage their own account"


BENCH = {Role.STAFF, Role.PATHOLOGIST}
ROLES = {
    Act.VIEW: BENCH,
    Act.REGISTER: BENCH,
    Act.UPLOAD: BENCH,
    Act.REVIEW: BENCH,
    Act.SIGN: BENCH,
    Act.DECIDE: {Role.PATHOLOGIST},
    Act.RELEASE: BENCH,
    Act.RETRACT: BENCH,
    Act.AMEND: {Role.PATHOLOGIST},
    Act.PHONE: BENCH,
    Act.GIVE_UP: {Role.PATHOLOGIST},
    Act.PIN: {Role.PATHOLOGIST},
    Act.COHORTS: {Role.ADMIN},
    Act.AUDIT: {Role.ADMIN},
    Act.SETTINGS: {Role.ADMIN},
    Act.USERS: {Role.ADMIN},
    Act.THRESHOLDS: {Role.PATHOLOGIST, Role.ADMIN},
    Act.SITE_MODELS: {Role.PATHOLOGIST, Role.ADMIN},
    Act.APPROVE: {Role.PATHOLOGIST},
    Act.ACCOUNT: set(Role),
}


def may(user: object, act: Act) -> bool:
    return isinstance(user, User) and user.is_active and not ROLES[act].isdisjoint(user.roles)


def require(user: object, act: Act) -> None:
    if not may(user, act):
        who = " and ".join(role if role is Role.STAFF else f"{role}s" for role in Role if role in ROLES[act])
        raise PermissionDenied(f"Only {who} may {act}.")
