"""Which smear a file is for, by its folder's name. Only the very accession counts: nothing is guessed."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from wbcportal.intake.lookups import among
from wbcportal.smears.models import Smear, Status
from wbcportal.smears.search import key

LOOSE = "It lies in no accession's folder."
NO_ORDER = "No order has this accession."
NESTED = "It lies in the folders of two accessions."


@dataclass(frozen=True)
class Match:
    folder: str
    smear: Smear | None
    reason: str  # why it is to be held, if it is


def match(paths: Sequence[str], *, wrapped: bool = False) -> list[Match]:
    """For each relative path. If they may be `wrapped`, a folder around all the accessions' folders is passed over."""
    folders = [tuple(path.split("/")[:-1]) for path in paths]
    smears = named(name for folder in set(folders) for name in folder)
    depth = 0
    while wrapped and _is_wrapper({folder[depth:] for folder in folders} - {()}, smears):
        depth += 1
    found = {folder: _match(folder[depth:], smears) for folder in set(folders)}
    return [found[folder] for folder in folders]


def named(names: Iterable[str]) -> dict[str, Smear]:
    """The smears that folders' names stand for. No folder can have a slash in its name, so `_` may stand for one."""
    keys = {name: (key(name), key(name).replace("_", "/")) for name in set(names)}
    rows = Smear.objects.select_related("patient").defer("differential", "flags").order_by("pk")
    smears: dict[str, Smear] = {}
    for smear in among(rows, "accession_key", (each for pair in keys.values() for each in pair)):
        if smear.accession_key not in smears or smear.status not in (Status.VOID, Status.RETRACTED):
            smears[smear.accession_key] = smear
    return {name: smear for name, (own, slashed) in keys.items() if (smear := smears.get(own) or smears.get(slashed))}


def closed(smear: Smear) -> str:
    """Why it takes no images, if it does not."""
    return "" if smear.takes_images else f"Its smear is {smear.get_status_display().lower()}."


def _is_wrapper(folders: set[tuple[str, ...]], smears: dict[str, Smear]) -> bool:
    outer = {folder[0] for folder in folders}
    return len(outer) == 1 and outer.isdisjoint(smears) and any(folder[1:] for folder in folders)


def _match(folder: tuple[str, ...], smears: dict[str, Smear]) -> Match:
    if not folder:
        return Match("", None, LOOSE)
    if not (smear := smears.get(folder[0])):
        return Match(folder[0], None, NO_ORDER)
    if any(smears.get(inner, smear) != smear for inner in folder[1:]):
        return Match("/".join(folder), smear, NESTED)
    return Match(folder[0], smear, closed(smear))
