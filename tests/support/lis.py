"""A LIS on loopback that misbehaves on cue, and an independent reading of what it is sent."""

import socketserver
import threading
from contextlib import contextmanager, suppress

from hl7apy.consts import VALIDATION_LEVEL
from hl7apy.parser import parse_message

START, END = b"\x0b", b"\x1c\r"


class Message:
    """Raises unless hl7apy accepts the text in its strict mode."""

    def __init__(self, data):
        text = data.decode()
        parsed = parse_message(text, validation_level=VALIDATION_LEVEL.STRICT)
        assert parsed.name == "ORU_R01"
        assert parsed.validate()
        # Fields by their HL7 number, in which MSH-1 is the separator.
        self.segments = [line.replace("MSH|", "MSH||", 1).split("|") + [""] * 40 for line in text.split("\r")[:-1]]
        self.results = {obx[3].split("^")[0]: obx for obx in self.segments if obx[0] == "OBX"}
        assert len(self.results) == [segment[0] for segment in self.segments].count("OBX"), "A code is used twice."

    def __getitem__(self, place):
        name, number = place.split("-")
        return next(segment for segment in self.segments if segment[0] == name)[int(number)]

    def column(self, number):
        return {code: obx[number] for code, obx in self.results.items()}


def acknowledgement(code, control_id, text=""):
    header = "MSH|^~\\&|LIS||wbcportal||20240301090000||ACK^R01^ACK|1|P|2.5.1"
    return START + f"{header}\rMSA|{code}|{control_id}|{text}\r".encode() + END


class Lis(socketserver.ThreadingTCPServer):
    """`cues` are its next answers; after them `usual(message)` chooses one."""

    daemon_threads = True

    def __init__(self, tls):
        super().__init__(("127.0.0.1", 0), _Connection)
        self.cues, self.usual, self.tls = [], lambda message: "AA", tls
        self.received, self.accepted, self.closing = [], [], threading.Event()

    @property
    def settings(self):
        return {"host": "127.0.0.1", "port": self.server_address[1], "tls": bool(self.tls)}


class _Connection(socketserver.BaseRequestHandler):
    def handle(self):
        lis = self.server
        with suppress(OSError), lis.tls.wrap_socket(self.request, True) if lis.tls else self.request as line:
            data = line.recv(65536)
            while data.startswith(START) and not data.endswith(END) and (more := line.recv(65536)):
                data += more
            if data.startswith(START):
                self.answer(lis, line, Message(data[1:-2]))

    def answer(self, lis, line, message):
        cue, control_id = lis.cues.pop(0) if lis.cues else lis.usual(message), message["MSH-10"]
        lis.received.append(message)
        if cue in ("AA", "CA", "trickle"):
            lis.accepted.append(message)
        if cue == "stall":
            lis.closing.wait()
        elif cue == "trickle":
            for byte in acknowledgement("AA", control_id):
                line.sendall(bytes([byte]))
                lis.closing.wait(0.001)
        elif cue == "another":
            line.sendall(acknowledgement("AA", "12345"))
        elif cue == "nonsense":
            line.sendall(START + b"\xff\x00OK" + END)
        elif cue != "drop":
            line.sendall(acknowledgement(cue, control_id, f"No order for {message['PID-5'].replace('^', ' ')}"))


@contextmanager
def listening(tls=None):
    with Lis(tls) as lis:
        threading.Thread(target=lis.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield lis
        finally:
            lis.closing.set()
            lis.shutdown()
