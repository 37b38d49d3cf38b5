"""The portal's keys, encrypted so that a backup needs no passphrase and a restore does.

The passphrase gives a private key (Argon2id). Only its public half, the lock, is kept.
"""

import json
import unicodedata
from typing import Any

from django.conf import settings
from nacl.exceptions import CryptoError
from nacl.public import PrivateKey, PublicKey, SealedBox
from nacl.pwhash import argon2id
from nacl.utils import random

from wbcportal.audit import chain
from wbcportal.backup.folder import BackupFault

SHORTEST = 12
COST = {"opslimit": argon2id.OPSLIMIT_MODERATE, "memlimit": argon2id.MEMLIMIT_MODERATE}

Lock = dict[str, Any]


def new_lock(passphrase: str) -> Lock:
    if len(passphrase.strip()) < SHORTEST:
        raise BackupFault(f"The passphrase needs at least {SHORTEST} characters.")
    lock: Lock = {"salt": random(argon2id.SALTBYTES).hex(), "cost": COST}
    return lock | {"public": bytes(_private(passphrase, lock).public_key).hex()}


def encrypt(lock: Lock) -> bytes:
    keys = json.dumps({"audit.key": chain.key().hex(), "secret.key": settings.SECRET_KEY.encode().hex()})
    box = SealedBox(PublicKey(bytes.fromhex(lock["public"]))).encrypt(keys.encode())
    return json.dumps(lock | {"box": box.hex()}).encode()


def decrypt(data: bytes, passphrase: str) -> dict[str, bytes]:
    """The keys, by the names of their files."""
    stored = json.loads(data)
    try:
        keys = SealedBox(_private(passphrase, stored)).decrypt(bytes.fromhex(stored["box"]))
    except CryptoError:
        raise BackupFault("That is not this backup's passphrase.") from None
    return {name: bytes.fromhex(key) for name, key in json.loads(keys).items()}


def _private(passphrase: str, lock: Lock) -> PrivateKey:
    typed = unicodedata.normalize("NFKC", passphrase).strip().encode(errors="surrogateescape")
    return PrivateKey(argon2id.kdf(PrivateKey.SIZE, typed, bytes.fromhex(lock["salt"]), **lock["cost"]))
