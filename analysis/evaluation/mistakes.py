"""Which mistakes are most worth looking at."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Literal

from analysis.evaluation.records import Outcome
from analysis.labels import BLASTS

POOR_DICE = 0.85
_SHOWN = 16


@dataclass(frozen=True)
class Gallery:
    title: str
    about: Literal["class", "detection", "outline"]
    total: int
    worst: list[Outcome]


def galleries(outcomes: Sequence[Outcome]) -> list[Gallery]:
    """The kinds of mistake that were made, the most dangerous first."""
    wrong = [outcome for outcome in outcomes if outcome.truth and not outcome.right]
    missed = [outcome for outcome in wrong if outcome.truth in BLASTS]
    false = [outcome for outcome in wrong if outcome.answer in BLASTS]
    others = [outcome for outcome in wrong if outcome.truth not in BLASTS and outcome.answer not in BLASTS]
    fields = [outcome for outcome in outcomes if _box_errors(outcome)]
    poor = [outcome for outcome in outcomes if _dice(outcome) < POOR_DICE]
    found = (
        Gallery("Missed blasts", "class", len(missed), _worst(missed, lambda o: o.blast_probability, 2 * _SHOWN)),
        Gallery("Other cells called blasts", "class", len(false), _worst(false, lambda o: -o.blast_probability)),
        Gallery("Other wrong classes", "class", len(others), _worst(others, lambda o: -_confidence(o))),
        Gallery(
            "Fields with missed or false cells", "detection", len(fields), _worst(fields, lambda o: -_box_errors(o))
        ),
        Gallery(f"Outlines with a Dice under {POOR_DICE}", "outline", len(poor), _worst(poor, _dice)),
    )
    return [gallery for gallery in found if gallery.total]


def _worst(outcomes: Iterable[Outcome], merit: Callable[[Outcome], float], limit: int = _SHOWN) -> list[Outcome]:
    """The sources take turns, so that the largest does not fill the gallery."""
    queues: dict[str, list[Outcome]] = {}
    for outcome in sorted(outcomes, key=merit):
        queues.setdefault(outcome.sample.source, []).append(outcome)
    chosen = [outcome for turn in zip_longest(*queues.values()) for outcome in turn if outcome]
    return sorted(chosen[:limit], key=merit)


def _confidence(outcome: Outcome) -> float:
    return outcome.subject.confidence if outcome.subject else 1.0  # nobody is asked to check a cell that was not found


def _box_errors(outcome: Outcome) -> int:
    return len(outcome.detection.missed) + len(outcome.detection.false) if outcome.detection else 0


def _dice(outcome: Outcome) -> float:
    return min((dice for dice in (outcome.cell_dice, outcome.nucleus_dice) if dice is not None), default=1.0)
