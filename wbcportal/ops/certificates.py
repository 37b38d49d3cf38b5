"""The certificate of `up --lan`, and the authority that a phone can trust once so that renewals go unnoticed.

The authority can vouch only for this computer's names, and for addresses next to its own.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from ipaddress import IPv4Network, IPv6Network, ip_network
from pathlib import Path
from typing import TypeVar, cast

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, load_pem_private_key
from cryptography.x509.oid import ExtendedKeyUsageOID
from django.conf import settings
from django.utils import timezone

from wbcportal.ops.network import as_address

AUTHORITY_LIFE = timedelta(days=3650)
SERVER_LIFE = timedelta(days=365)  # iOS refuses one of more than 825 days
RENEWAL = timedelta(days=30)  # before the end
SLACK = timedelta(days=1)  # for a phone whose clock is behind
Kind = TypeVar("Kind", bound=x509.ExtensionType)


@dataclass(frozen=True)
class Signed:
    key: ec.EllipticCurvePrivateKey
    certificate: x509.Certificate

    @property
    def fingerprint(self) -> str:
        return self.certificate.fingerprint(hashes.SHA256()).hex(" ").upper()


def provide(names: Sequence[str]) -> tuple[Signed, Signed]:
    """The server's certificate and its authority's. Each is made anew only when it no longer serves."""
    wanted = [x509.IPAddress(address) if (address := as_address(name)) else x509.DNSName(name) for name in names]
    scope = list(dict.fromkeys(_neighbourhood(name) for name in names))
    authority, server = _load(settings.LAN_AUTHORITY_KEY, SERVER_LIFE), _load(settings.LAN_SERVER_KEY, RENEWAL)
    if not authority or not set(scope) <= set(_of(authority, x509.NameConstraints).permitted_subtrees or []):
        authority = _issue(settings.LAN_AUTHORITY_KEY, x509.NameConstraints(scope, None), None)
    if (
        not server
        or server.certificate.issuer != authority.certificate.subject
        or not set(wanted) <= set(_of(server, x509.SubjectAlternativeName))
    ):
        server = _issue(settings.LAN_SERVER_KEY, x509.SubjectAlternativeName(wanted), authority)
    _write(settings.LAN_AUTHORITY, authority.certificate.public_bytes(Encoding.PEM))
    return server, authority


def _neighbourhood(name: str) -> x509.GeneralName:
    """DHCP may give this computer another address on the same network."""
    if address := as_address(name):
        network: IPv4Network | IPv6Network = ip_network((address, 24 if address.version == 4 else 64), strict=False)
        return x509.IPAddress(network)
    return x509.DNSName(name)


def _of(signed: Signed, kind: type[Kind]) -> Kind:
    return signed.certificate.extensions.get_extension_for_class(kind).value


def _load(path: Path, needed: timedelta) -> Signed | None:
    """None unless it is whole, and valid for as long as is `needed`."""
    try:
        text = path.read_bytes()
        key, certificate = load_pem_private_key(text, None), x509.load_pem_x509_certificate(text)
    except (FileNotFoundError, ValueError):
        return None
    valid = certificate.not_valid_before_utc < timezone.now() < certificate.not_valid_after_utc - needed
    return Signed(cast(ec.EllipticCurvePrivateKey, key), certificate) if valid else None


def _issue(path: Path, names: x509.ExtensionType, authority: Signed | None) -> Signed:
    """With no `authority`, it is one."""
    key, serial, now = ec.generate_private_key(ec.SECP256R1()), x509.random_serial_number(), timezone.now()
    is_authority, signer = not authority, authority.key if authority else key
    title = f"wbcportal {'authority' if is_authority else 'server'} {serial % 16**8:08X}"
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, title)])
    unused = ("content_commitment", "key_encipherment", "data_encipherment", "key_agreement", "crl_sign")
    usage = dict.fromkeys((*unused, "encipher_only", "decipher_only"), False)
    certificate = (
        x509.CertificateBuilder(serial_number=serial, public_key=key.public_key())
        .subject_name(subject)
        .issuer_name(authority.certificate.subject if authority else subject)
        .not_valid_before(now - SLACK)
        .not_valid_after(now + (AUTHORITY_LIFE if is_authority else SERVER_LIFE))
        .add_extension(names, critical=is_authority)
        .add_extension(x509.BasicConstraints(is_authority, 0 if is_authority else None), critical=True)
        .add_extension(x509.KeyUsage(digital_signature=True, key_cert_sign=is_authority, **usage), critical=True)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()), critical=False)
        .sign(signer, hashes.SHA256())
    )
    private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    _write(path, private + certificate.public_bytes(Encoding.PEM))
    return Signed(key, certificate)


def _write(path: Path, data: bytes) -> None:
    if not path.exists() or path.read_bytes() != data:
        path.touch(mode=0o600)
        path.write_bytes(data)
