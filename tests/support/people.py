"""A person at the portal's API, and smears whose cells a test lays down itself."""

import itertools
from uuid import uuid4

import numpy as np
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from analysis.labels import Label
from analysis.results import Cell
from tests.support.drawings import drawn
from tests.support.lis import Message
from wbcportal.accounts.actions import add_user
from wbcportal.accounts.tokens import issue_token
from wbcportal.jobs.worker import drain
from wbcportal.smears.changes import changing
from wbcportal.smears.findings import Found, save_findings
from wbcportal.smears.models import Call, Sheet

PASSWORD = "a long enough password"
NORMAL = {"segmented_neutrophil": 60, "lymphocyte": 40}
LEUKAEMIC = {"blast": 60, "lymphocyte": 140}
PHONED = {"recipient": "The ward's doctor", "reached": True, "read_back": True}
NO_ANSWER = {"recipient": "The ward", "reached": False}
numbers = itertools.count(1)


class Person:
    def __init__(self, name, *roles):
        self.user = add_user(name, roles, PASSWORD, by="test")
        self.token = f"Token {issue_token(self.user, by='test')}"
        self.api = Client(headers={"Authorization": self.token})
        self.browser = Client()
        self.browser.force_login(self.user, "django.contrib.auth.backends.ModelBackend")

    def send(self, path, verb="post", /, **body):
        return getattr(self.api, verb)(f"/api/v1/{path}", body, content_type="application/json")

    def get(self, path):
        response = self.api.get(f"/api/v1/{path}")
        assert response.status_code == 200, response.content
        return response.json()

    def patient(self, **details):
        defaults = {"mrn": f"M{next(numbers)}", "family_name": "Test", "birth_date": "1970-05-06", "sex": "F"}
        response = self.send("patients/", **defaults | details)
        assert response.status_code == 201, response.content
        return response.json()["id"]

    def order(self, patient=None, **details):
        defaults = {"accession": f"A{next(numbers)}", "collected_at": "2024-03-01T09:00:00Z"}
        return self.send("smears/", patient=patient or self.patient(), **defaults | details)

    def register(self, **details):
        response = self.order(**details)
        assert response.status_code == 201, response.content
        return response.json()["id"]

    def upload(self, smear, name, data, **fields):
        """Tests give the same drawings to many patients, so it has a reason ready. With `reason=""` it has none."""
        form = {"file": SimpleUploadedFile(name, data), "reason": "A drawing"} | fields
        return self.api.post(f"/api/v1/smears/{smear}/images/", form)

    def analysed(self, files, **details):
        """A smear that has been through the real upload and engine."""
        smear = self.register(expected_images=len(files), **details)
        for name, data in files:
            assert self.upload(smear, name, data).status_code == 201
        drain()
        return smear

    def smear_of(self, counts, apl_score=0.0, **details):
        """A finished smear with exactly these predictions. "possible" stands for a possible blast."""
        smear = self.analysed(drawn(lymphocyte=1), **details)
        names = [name for name, count in counts.items() for _ in range(count)]
        with changing(smear) as locked:
            sheet = Sheet.objects.filter(smear=locked).first()
            found = [Found(_cell(name, place, apl_score), sheet, 0, 260) for place, name in enumerate(names)]
            run = locked.runs.create(method="neural", model="laid-down", labels=list(Label))
            save_findings(run, {locked.images.get(): found})
        return smear

    def counted(self, tally, **details):
        """A smear with a manual count and no images."""
        smear = self.register(**details)
        response = self.observe(smear, "tally", tally)
        assert response.status_code == 200, response.content
        return smear

    def pdf(self, smear, version=1):
        return self.api.get(f"/api/v1/smears/{smear}/reports/{version}/pdf/").content

    def hl7(self, smear, version=1):
        return Message(self.api.get(f"/api/v1/smears/{smear}/reports/{version}/hl7/").content)

    def smear(self, smear):
        return self.get(f"smears/{smear}/")

    def cells(self, smear, label=None):
        return [cell for cell in self.get(f"smears/{smear}/cells/") if label in (None, cell["label"])]

    def relabel(self, smear, cells, label, edit=None):
        seen = [{"id": cell["id"], "version": cell["version"]} for cell in cells]
        return self.send(f"smears/{smear}/labels/", edit=edit or str(uuid4()), cells=seen, label=label)

    def mark(self, smear, cells, mark, on=True):
        seen = [{"id": cell["id"], "version": cell["version"]} for cell in cells]
        return self.send(f"smears/{smear}/marks/", edit=str(uuid4()), cells=seen, mark=mark, on=on)

    def observe(self, smear, name, value, version=0):
        return self.send(f"smears/{smear}/observations/", edit=str(uuid4()), name=name, value=value, version=version)

    def report(self, smear):
        """The latest version's snapshot."""
        return self.get(f"smears/{smear}/reports/")[-1]["content"]

    def to_phone(self, smear):
        return [call["about"] for call in self.get(f"smears/{smear}/calls/") if not call["closed_at"]]

    def attest(self, smear, action, **fields):
        revision = fields.pop("revision") if "revision" in fields else self.smear(smear)["revision"]
        return self.send(f"smears/{smear}/{action}/", **{"revision": revision, "password": PASSWORD} | fields)

    def sign(self, smear, **fields):
        """Phones too, if a call is open. With `call=None` it does not."""
        phoning = {"call": PHONED} if Call.objects.open().filter(smear=smear).exists() else {}
        return self.attest(smear, "sign", **phoning | fields)


def _cell(name, place, apl_score):
    x = 1000 + 20 * place
    ring = np.array([[x, 0], [x + 9, 0], [x + 9, 9]])
    return Cell(
        label=Label.UNCLASSIFIED if name == "possible" else Label(name),
        possible_blast=name == "possible",
        apl_score=apl_score,
        box=(x, 0, x + 10, 10),
        outline=ring,
        nucleus=[ring],
        confidence=0.9,
        probabilities=np.zeros(len(Label), np.float32),
    )
