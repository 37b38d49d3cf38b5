"""The optional packages of pyproject.toml, and what to say when they are not installed."""

import sys
from importlib.util import find_spec

_EXTRAS = {
    "train": ("Training the neural method", ("torch", "onnx", "onnxscript")),
    "production": ("PostgreSQL", ("psycopg",)),
    "s3": ("S3", ("storages", "boto3")),
}


def lacking(extra: str) -> str:
    """How to install it into this very Python, or nothing if it is there."""
    purpose, modules = _EXTRAS[extra]
    if all(map(find_spec, modules)):
        return ""
    python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
    return f'{purpose} needs more packages. Install them with:\n  {python} -m pip install "wbcportal[{extra}]"'
