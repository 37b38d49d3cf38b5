"""The wheel, and the dependencies that it declares."""

import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path
from zipfile import ZipFile

from hatchling.builders.wheel import WheelBuilder
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
PLACES = {"analysis": "", "wbcportal": "", "static": "wbcportal/", "templates": "wbcportal/"}


def files(folder):
    found = [path.relative_to(ROOT) for path in (ROOT / folder).rglob("*") if path.is_file()]
    return [path for path in found if "__pycache__" not in path.parts and not path.name.startswith(".")]


def test_the_wheel_holds_the_code_the_weights_the_templates_and_the_static_files(tmp_path):
    [built] = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    with ZipFile(built) as wheel:
        held = {name for name in wheel.namelist() if ".dist-info/" not in name}
    assert held == {place + path.as_posix() for folder, place in PLACES.items() for path in files(folder)}
    assert {"analysis/weights/cellnet/wide.onnx", "wbcportal/templates/base.html", "wbcportal/static/icon.svg"} <= held


def test_every_library_that_the_product_imports_is_declared():
    extras = [line for name, lines in PROJECT["optional-dependencies"].items() if name != "dev" for line in lines]
    declared = {canonicalize_name(Requirement(line).name) for line in PROJECT["dependencies"] + extras}
    sources = [ROOT / path for folder in ("analysis", "wbcportal") for path in files(folder) if path.suffix == ".py"]
    code = "".join(path.read_text(encoding="utf-8") for path in sources)
    found = re.findall(r"^ *(?:from (\w+)[\w.]* import |import (\w+)[\w.]*(?: as \w+)?(?: +#.*)?$)", code, re.MULTILINE)
    modules, makers = set(map("".join, found)) - {*sys.stdlib_module_names, *PLACES}, packages_distributions()
    assert {"cv2", "django", "torch"} <= modules
    assert [name for name in modules if declared.isdisjoint(map(canonicalize_name, makers.get(name, [name])))] == []


def test_the_pins_are_those_of_the_dependencies():
    lines = (ROOT / "requirements.txt").read_text(encoding="utf-8").splitlines()
    pins = [Requirement(line) for line in lines if not line.startswith("#")]
    here = {pin.name: str(pin.specifier).lstrip("=") for pin in pins if not pin.marker or pin.marker.evaluate()}
    for wanted in map(Requirement, PROJECT["dependencies"]):
        if not wanted.marker or wanted.marker.evaluate():
            assert here[canonicalize_name(wanted.name)] in wanted.specifier, "Run scripts/pin."
