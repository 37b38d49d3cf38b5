"""A trained variant, and its folder: `settings.json`, and a file of plain arrays for each variant."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from hashlib import sha256
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from analysis.imaging.arrays import Plane
from analysis.labels import Label
from analysis.methods.classical import csrs
from analysis.methods.classical.judging import Odds, Thresholds
from analysis.methods.classical.machine import Machine
from analysis.methods.classical.variants import DEFAULT, VARIANTS, Variant

SHIPPED = Path(__file__).parents[2] / "weights" / "classical"
FORMAT = 1  # it changes with any descriptor or cue, since the weights mean nothing without them

_ARRAYS = ("centre", "projection", "support", "weights", "bias")


@dataclass(frozen=True, eq=False)
class Model:
    name: str  # the variant's
    rounds: Plane  # the pixel SVM's; empty for the other segmenters
    ensemble: Machine
    cascade: csrs.Cascade | None  # None without both basophils and eosinophils to learn from
    screen: Machine
    odds: Odds
    thresholds: Thresholds

    @property
    def variant(self) -> Variant:
        return VARIANTS[self.name]

    @property
    def version(self) -> str:
        """A name that changes with any weight or threshold."""
        digest = sha256(repr(self.thresholds).encode())
        for array in self.arrays().values():
            digest.update(array.tobytes())
        return f"classical-{self.name}-{digest.hexdigest()[:8]}"

    def machines(self) -> dict[str, Machine]:
        machines = {
            "ensemble": self.ensemble,
            "first": self.cascade and self.cascade.first,
            "second": self.cascade and self.cascade.second,
            "screen": self.screen,
            "ensemble_odds": self.odds.ensemble,
            "granule_odds": self.odds.granules,
            "blast_odds": self.odds.blast,
            "screen_odds": self.odds.screen,
        }
        return {part: machine for part, machine in machines.items() if machine}

    def arrays(self) -> dict[str, np.ndarray]:
        """As they are stored. A Gaussian kernel's thousands of support vectors need only half precision."""
        arrays: dict[str, np.ndarray] = {"rounds": self.rounds.astype(np.float32)}
        for part, machine in self.machines().items():
            for name in _ARRAYS:
                half = machine.kernel == "gaussian" and name in ("support", "weights")
                arrays[f"{part}.{name}"] = getattr(machine, name).astype(np.float16 if half else np.float32)
        return arrays


def save(models: list[Model], folder: Path, training: Mapping[str, object]) -> None:
    """`training` records what the models learnt from. The settings come last: a folder without them is no model."""
    variants = {}
    for model in models:
        np.savez_compressed(folder / f"{model.name}.npz", allow_pickle=False, **model.arrays())
        variants[model.name] = {
            "classes": model.odds.classes,
            "kernels": {part: machine.kernel for part, machine in model.machines().items()},
            "plane": model.cascade and model.cascade.stages.plane,
            "thresholds": asdict(model.thresholds),
        }
    settings = {"format": FORMAT, "method": "classical", "variants": variants, "training": training}
    (folder / "settings.json").write_text(json.dumps(settings, indent=2) + "\n", encoding="utf-8")


def load(folder: Path = SHIPPED, name: str | None = None) -> Model:
    """A folder's variant of that name, or else its first. Raises ValueError, saying what to do."""
    try:
        settings = json.loads((folder / "settings.json").read_text(encoding="utf-8"))
        if settings["format"] != FORMAT:
            raise ValueError(f"it has format {settings['format']}, and this version reads {FORMAT}")
        name = name or next(iter(settings["variants"]), DEFAULT)
        if name not in settings["variants"]:
            raise ValueError(f"it has no variant {name!r}, only {', '.join(settings['variants'])}")
        with np.load(folder / f"{name}.npz", allow_pickle=False) as arrays:
            return _model(
                name, settings["variants"][name], {key: each.astype(np.float32) for key, each in arrays.items()}
            )
    except (OSError, ValueError, KeyError, TypeError, EOFError, BadZipFile) as error:
        command = f"wbcportal train classical DATA{f' --variant {name}' if name in VARIANTS else ''}"
        raise ValueError(f"{folder} is not a usable classical model ({error}); `{command}` makes one.") from error


def _model(name: str, settings: dict, arrays: Mapping[str, Plane]) -> Model:
    parts = {
        part: Machine(kernel, *(arrays[f"{part}.{a}"] for a in _ARRAYS)) for part, kernel in settings["kernels"].items()
    }
    stages = csrs.Stages(VARIANTS[name].csrs, settings["plane"])
    classes = tuple(map(Label, settings["classes"]))
    return Model(
        name=name,
        rounds=arrays["rounds"],
        ensemble=parts["ensemble"],
        cascade=csrs.Cascade(stages, parts["first"], parts["second"]) if stages.plane else None,
        screen=parts["screen"],
        odds=Odds(
            classes, parts["ensemble_odds"], parts.get("granule_odds"), parts["blast_odds"], parts["screen_odds"]
        ),
        thresholds=Thresholds(**settings["thresholds"]),
    )
