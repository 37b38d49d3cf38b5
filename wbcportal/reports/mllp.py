"""Hands one message to the LIS over MLLP, and reads its acknowledgement."""

import socket
import ssl
import time
from collections.abc import Callable
from contextlib import suppress

from wbcportal.reports.models import Receiver

START, END = b"\x0b", b"\x1c\r"
BRIEF = 3.0  # seconds: for each step of connecting, and for the answer when the worker is needed elsewhere
PATIENCE = 30.0  # seconds for the answer otherwise
LONGEST_ANSWER = 1_000_000  # bytes
REFUSALS = {"AE": "error", "CE": "error", "AR": "rejected", "CR": "rejected"}


class Undelivered(Exception):
    """Its text is our own, and names no patient."""


class Rejected(Undelivered):
    """The LIS read the message, and said no. `answer` is in its words."""

    def __init__(self, problem: str, answer: str) -> None:
        super().__init__(problem)
        self.answer = answer


def send(receiver: Receiver, message: bytes, control_id: str, *, hurried: Callable[[], bool]) -> None:
    """Returns once the LIS has accepted this very message. `hurried` says whether other work waits."""
    try:
        with _connect(receiver) as connection:
            connection.sendall(START + message + END)
            answer = _receive(connection, hurried)
    except ssl.SSLCertVerificationError as error:
        raise Undelivered(f"The LIS's certificate is not trusted: {error.verify_message}"[:200]) from None
    except ssl.SSLError:
        raise Undelivered("The LIS does not answer in TLS.") from None
    except OSError as error:
        raise Undelivered(f"The connection failed: {error.strerror or 'timed out'}.") from None
    _check(answer.decode(errors="replace"), control_id)


def _connect(receiver: Receiver) -> socket.socket:
    plain = socket.create_connection((receiver.host, receiver.port), BRIEF)
    return ssl.create_default_context().wrap_socket(plain, server_hostname=receiver.host) if receiver.tls else plain


def _receive(connection: socket.socket, hurried: Callable[[], bool]) -> bytes:
    received, start = b"", time.monotonic()
    connection.settimeout(BRIEF / 10)
    while END not in received:
        waited = time.monotonic() - start
        if waited > PATIENCE or (waited > BRIEF and hurried()):
            raise Undelivered(f"No acknowledgement came in {waited:.0f} s.")
        if len(received) > LONGEST_ANSWER:
            raise Undelivered("The LIS's answer is too long to be an acknowledgement.")
        with suppress(TimeoutError):
            if not (more := connection.recv(65536)):
                raise Undelivered("The LIS closed the connection without an acknowledgement.")
            received += more
    return received.partition(END)[0].rpartition(START)[2]


def _check(answer: str, control_id: str) -> None:
    lines = answer.strip().splitlines()
    separator = lines[0][3:4] if lines and lines[0].startswith("MSH") else ""
    verdict = next((line.split(separator) for line in lines if separator and line.startswith("MSA")), [])
    code, about = [*verdict, "", "", ""][1:3]
    # A LIS that cannot read a message cannot quote its control id either.
    if code in REFUSALS and about in (control_id, ""):
        words = "\n".join(line for line in lines if line.startswith(("MSA", "ERR")))
        raise Rejected(f"The LIS answered {code} ({REFUSALS[code]}).", words.replace("\0", "")[:1000])
    if code not in ("AA", "CA", *REFUSALS):
        raise Undelivered("The LIS's answer is not an HL7 acknowledgement.")
    if about != control_id:
        raise Undelivered("The LIS acknowledged a different message.")
