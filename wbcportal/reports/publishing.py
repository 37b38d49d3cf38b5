"""What follows from a signature: the PDF, a place in the outbox, and a case for statistics."""

import hashlib

from wbcportal.accounts.models import User
from wbcportal.accounts.permissions import Act, require
from wbcportal.audit import trail
from wbcportal.reports import hl7, outbox
from wbcportal.reports.cases import case_of
from wbcportal.reports.models import Case, Printout
from wbcportal.reports.wording import Wording
from wbcportal.smears.changes import locked
from wbcportal.smears.models import CONCLUSIVE, Report


def publish(report: Report) -> None:
    """Call this inside the transaction that makes the version."""
    _print(report, by=report.signed_by)
    outbox.post(report)
    Case.objects.filter(smear=report.smear_id).delete()
    if report.status in CONCLUSIVE:
        Case.objects.create(**case_of(report, report.content))


def printout(report: Report, *, by: object) -> Printout:
    """The stored PDF. A report that was signed before there were PDFs gets its own now, once."""
    stored = Printout.objects.filter(report=report)
    if found := stored.first():
        return found
    with locked(report.smear_id):
        return stored.first() or _print(report, by=by)


def _print(report: Report, *, by: object) -> Printout:
    from wbcportal.reports.pdf import render  # slow to import, and most commands print nothing

    pdf = render(Wording(report.content), report.sha256)
    made = Printout.objects.create(report=report, pdf=pdf, sha256=hashlib.sha256(pdf).hexdigest())
    after = {"version": report.version, "pdf_sha256": made.sha256}
    trail.record(
        by, "report.printed", f"Stored the PDF of version {report.version}", smear=report.smear_id, after=after
    )
    return made


def export(report: Report, kind: str, *, by: User) -> bytes:
    """A version as a file, of the kind `pdf` or `hl7`."""
    require(by, Act.VIEW)
    file = bytes(printout(report, by=by).pdf) if kind == "pdf" else hl7.message(report)
    trail.record(by, "report.exported", f"Downloaded version {report.version} as {kind.upper()}", smear=report.smear_id)
    return file
