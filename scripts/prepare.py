"""Makes .venv and installs a requirements file and the project into it. Does nothing if that is already done.

Any Python 3 from 3.6 on can run this, and looks for one that can run the product.
"""

import hashlib
import os
import platform
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
PIP = [PYTHON, "-m", "pip", "--disable-pip-version-check"]
# ONNX Runtime is built for no later one.
OLDEST, NEWEST = 11, 13 if (sys.platform, platform.machine()) == ("darwin", "x86_64") else 14
FITS = f"import sys; sys.exit(not (3, {OLDEST}) <= sys.version_info[:2] <= (3, {NEWEST}) or sys.maxsize < 2**32)"


def works(*command: object) -> bool:
    try:
        return not subprocess.call(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    except OSError:
        return False


def run(*command: object, otherwise: str) -> None:
    if subprocess.call(list(map(str, command)), cwd=ROOT):
        sys.exit(otherwise)


def make_venv() -> None:
    versions = [f"3.{minor}" for minor in range(NEWEST, OLDEST - 1, -1)]
    others = [["py", f"-{version}"] if os.name == "nt" else [f"python{version}"] for version in versions]
    python = next((each for each in [[sys.executable], *others] if works(*each, "-c", FITS)), None)
    if not python:
        sys.exit(
            f"wbcportal needs a 64-bit Python 3.{OLDEST} to 3.{NEWEST}, and found only {platform.python_version()}. "
            f"Install 3.{NEWEST} beside it, from python.org or your system's packages, and run this again."
        )
    run(*python, "-m", "venv", "--clear", VENV, otherwise=f"Could not make {VENV}, for the reason above.")


def prepare(requirements: str = "requirements.txt") -> None:
    stamp = VENV / f"installed-{requirements}"
    parts = [os.fsencode(ROOT), (ROOT / "pyproject.toml").read_bytes(), (ROOT / requirements).read_bytes()]
    wanted = hashlib.sha256(b"\0".join(parts)).hexdigest().encode()
    if stamp.exists() and stamp.read_bytes() == wanted and works(PYTHON, "-c", FITS):  # its Python may have gone
        return
    if not (works(PYTHON, "-c", FITS) and works(*PIP, "--version")):
        make_venv()
    print("Installing into .venv. This takes a few minutes, and only once.", file=sys.stderr, flush=True)
    failed = "The installation failed, for the reason above. It needs the internet; run this again to go on."
    run(*PIP, "install", "--quiet", "--requirement", requirements, otherwise=failed)
    run(*PIP, "install", "--quiet", "--no-deps", "--editable", ".", otherwise=failed)
    stamp.write_bytes(wanted)


if __name__ == "__main__":
    try:
        prepare(*sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit("Stopped. Run this again to go on.")
