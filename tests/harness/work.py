"""The seeded work of a laboratory, and the ledger of what the portal acknowledged."""

import hashlib
import random
from dataclasses import dataclass, field

from tests.harness.stacks import PATIENCE
from tests.support.drawings import drawn
from tests.system.portal import wait_for

LARGE = 320  # images: more than one slice
DRAWN = ["segmented_neutrophil"] * 5 + ["lymphocyte"] * 3 + ["monocyte", "eosinophil", "blast"]
GIVEN = ["monocyte", "basophil", "band_neutrophil", "blast"]


@dataclass(frozen=True)
class Order:
    name: str
    drawings: list[tuple[int, dict[str, int]]]  # a seed, and the cells that are drawn with it
    labels: list[str]  # that a reviewer gives, one a cell

    @property
    def files(self):
        return [file for seed, cells in self.drawings for file in drawn(seed=seed, **cells)]


@dataclass
class Entry:
    """What the portal has said that it holds of one smear."""

    smear: int
    files: set[str] = field(default_factory=set)
    labels: dict[int, str] = field(default_factory=dict)
    edits: int = 0
    signed: bool = False
    retries: int = 0


def plan(seed, rounds, *, large=False):
    """For each round a smear to review, and one of a single cell. A `large` one is shared among the workers."""
    rng, seeds = random.Random(seed), iter(range(seed * 10**6, (seed + 1) * 10**6))

    def order(name, cells, edits):
        return Order(name, [(next(seeds), {rng.choice(DRAWN): 1}) for _ in range(cells)], rng.sample(GIVEN, edits))

    def main(name):
        if large:
            return Order(name, [(next(seeds), {"segmented_neutrophil": LARGE - 100, "lymphocyte": 100})], GIVEN[:2])
        return order(name, rng.randint(2, 5), 2)

    return [(main(f"S{n}"), order(f"P{n}", 1, 0)) for n in range(rounds)]


def take_in(client, order, ledger):
    """From registration to `ready`, with Retry if the analysis fails."""
    entry = ledger[order.name] = Entry(client.register(order.name, len(order.files)))
    for name, data in order.files:
        client.upload(entry.smear, name, data)
        entry.files.add(hashlib.sha256(data).hexdigest())

    def ready():
        status = client.read(f"smears/{entry.smear}/")["status"]
        if status == "failed":
            entry.retries += 1
            client.change("retry", f"smears/{entry.smear}/retry/", if_repeated=[409])
        return status == "ready"

    wait_for(ready, PATIENCE, pause=0.3)


def review(client, order, ledger):
    """Relabel some cells, decide each possible blast, and sign."""
    entry = ledger[order.name]
    path = f"smears/{entry.smear}/"
    for place, cell in enumerate(cells_in_order(client, entry.smear)):
        if place < len(order.labels) or cell["possible_blast"]:
            label = order.labels[place % len(order.labels)]
            client.relabel(entry.smear, [cell], label)
            entry.labels[cell["id"]] = label
            entry.edits += 1
    client.sign(client.read(path), phone=any(not call["closure"] for call in client.read(path + "calls/")))
    entry.signed = True


def cells_in_order(client, smear):
    """By `place`, which is the same in every run, as an id is not."""
    files = {image["id"]: image["sha256"] for image in client.read(f"smears/{smear}/images/")}
    cells = [cell | {"place": (files[cell["image"]], *cell["box"])} for cell in client.read(f"smears/{smear}/cells/")]
    return sorted(cells, key=lambda cell: cell["place"])
