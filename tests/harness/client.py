"""A browser's session or an analyser's script, over HTTP."""

import time
from collections import Counter
from typing import NamedTuple
from uuid import uuid4

import requests

from tests.harness.stacks import PATIENCE
from tests.system.portal import PASSWORD

API = "/api/v1/"


class Timing(NamedTuple):
    kind: str
    began: float
    seconds: float
    status: int  # 0 without an answer


class Client:
    """It sends a request again until it is answered. One that was acknowledged is never sent again."""

    def __init__(self, stack, user=None):
        self.url, self.session, self.timings = stack.url, requests.Session(), []
        self.session.trust_env = False
        self.session.headers["Connection"] = stack.connections
        self.before_change = lambda: None
        if user:
            self.ask("sign in", "GET", "/sign-in/")
            form = {"username": user, "password": PASSWORD, "csrfmiddlewaretoken": self.session.cookies["csrftoken"]}
            self.ask("sign in", "POST", "/sign-in/", data=form, allow_redirects=False, expect=[302])
            self.session.headers["X-CSRFToken"] = self.session.cookies["csrftoken"]
        else:
            self.session.headers["Authorization"] = f"Token {stack.token}"

    def ask(self, kind, method, path, *, expect=(200, 201, 204), if_repeated=(), **options):
        """`if_repeated` are the statuses which mean that an attempt without an answer took effect after all."""
        url, deadline = self.url + (path if path.startswith("/") else API + path), time.monotonic() + PATIENCE
        allowed = set(expect)
        while True:
            began = time.monotonic()
            try:
                response = self.session.request(method, url, timeout=60, **options)
                status = response.status_code
            except requests.RequestException:
                status = 0
            self.timings.append(Timing(kind, began, time.monotonic() - began, status))
            if 0 < status < 500:
                assert status in allowed, f"{method} {path}: {status} {response.text[:300]}"
                return response
            assert began < deadline, f"{method} {path}: still no answer ({status})"
            allowed.update(if_repeated)
            time.sleep(0.3)

    def read(self, path, kind="read"):
        return self.ask(kind, "GET", path).json()

    def change(self, kind, path, **options):
        self.before_change()
        return self.ask(kind, "POST", path, **options)

    def failures(self):
        return Counter(each.status for each in self.timings if not 0 < each.status < 500)

    def register(self, name, files):
        """A new patient's smear, which expects so many files."""
        person = {"mrn": name, "family_name": "Drawn", "given_name": name, "birth_date": "1980-01-02", "sex": "F"}
        if not (made := self.change("register", "patients/", json=person, if_repeated=[400])).ok:
            made = self.ask("register", "POST", "patients/lookup/", json={"mrn": name})
        patient = made.json()["id"]
        order = {"patient": patient, "accession": name, "collected_at": "2024-03-01T09:00:00Z", "wbc": 7.5}
        made = self.change("register", "smears/", json=order | {"expected_images": files}, if_repeated=[400])
        return (made.json() if made.ok else self.read(f"smears/?patient={patient}")["results"][0])["id"]

    def upload(self, smear, name, data):
        self.change("upload", f"smears/{smear}/images/", files={"file": (name, data)})

    def relabel(self, smear, cells, label):
        edit = {
            "edit": str(uuid4()),
            "cells": [{"id": c["id"], "version": c["version"]} for c in cells],
            "label": label,
        }
        return self.change("relabel", f"smears/{smear}/labels/", json=edit).json()

    def sign(self, state, *, phone):
        """As a pathologist who agrees with the labels as they stand."""
        borne_out = state["flags"]["cells"]["aml"] in ("aml_suspected", "blasts_seen")
        body = {"revision": state["revision"], "password": PASSWORD, "comment": "Reviewed"}
        body["flag_decision"] = "confirm" if borne_out else "overrule"
        if phone:
            body["call"] = {"recipient": "The ward", "reached": True, "read_back": True}
        if not self.change("sign", f"smears/{state['id']}/sign/", json=body, if_repeated=[409]).ok:
            assert self.read(f"smears/{state['id']}/")["status"] == "signed", f"Smear {state['id']} cannot be signed."
