"""The job that fits a site model and judges it."""

from dataclasses import asdict
from io import BytesIO
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from analysis import methods
from analysis.methods.neural.reference import read_reference
from analysis.methods.neural.site import read_site_model
from wbcportal.audit import trail
from wbcportal.jobs import queue
from wbcportal.jobs.models import Job
from wbcportal.jobs.worker import pauses
from wbcportal.lab.models import SiteModel, Standing
from wbcportal.lab.site_models import applied
from wbcportal.quality.signed_cells import signed_cells
from wbcportal.quality.site_models import refit_if_outdated
from wbcportal.smears.models import Smear

READING = 0.3  # the share of the progress that reading the cells makes up


def prepare() -> None:
    refit_if_outdated()


def run(job: Job) -> None:
    from analysis.adaptation.judging import TooFew, candidate  # or every worker would wait for scikit-learn

    row = SiteModel.objects.filter(pk=job.subject, standing=Standing.FITTING)
    if not row.exists():
        return

    progress = pauses(job, lambda share: row.update(progress=share))
    cells, network = signed_cells(lambda share: progress(READING * share)), methods.shipped().network
    in_use, its_patients = None, []
    if (model := applied()) and model.evidence:
        in_use = read_site_model(BytesIO(model.file))
        its_smears = Smear.objects.filter(pk__in=model.evidence["learnt_from"])
        its_patients = list(its_smears.values_list("patient", flat=True))  # as they are now, after any merge
    result: dict[str, Any]
    try:
        with threadpool_limits(1):
            fitted, evidence = candidate(
                cells,
                network,
                read_reference(),
                in_use,
                its_patients,
                lambda share: progress(READING + (1 - READING) * share),
            )
    except TooFew as error:
        result, summary = {"standing": Standing.TOO_FEW, "problem": str(error)}, "Found too few cells for a site model"
    else:
        result = {
            "standing": Standing.REFUSED if evidence.refusals else Standing.WAITING,
            "problem": " ".join(evidence.refusals),
            "version": fitted.version,
            "file": fitted.to_bytes(),
            "evidence": asdict(evidence) | {"learnt_from": np.unique(cells.smears).tolist()},
        }
        summary = f"Fitted {'and refused ' * bool(evidence.refusals)}the site model {fitted.version}"
    with queue.saving(job):
        row.update(**result, network=network.version, progress=1)
        trail.record(trail.ANALYSIS, "site_model.fitted", summary, reason=result["problem"])
