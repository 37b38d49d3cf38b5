"""Patients who are likely to be one person. That is only ever a warning: twins are born on one day too."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import islice

from wbcportal.smears import search
from wbcportal.smears.models import Patient

BY_NUMBER = "The record numbers differ only in zeros or punctuation"
BY_NAME = "The same date of birth, and a like name"
MOST = 5  # for one person, on each ground
BATCH = 900  # values in one query


@dataclass(frozen=True)
class Likeness:
    patient: Patient  # a registered one or, without a `pk`, another of those that were asked about
    why: str


def likely_duplicates(people: Sequence[Patient]) -> list[list[Likeness]]:
    """For each of `people`, saved or not, the others who may be that person, among them and in the register.

    One with the very same record number is that person, and is left out. A merged record gives the one that was kept.
    """
    keys = [search.key(person.mrn) for person in people]
    stored = _stored("mrn_bare", set(map(search.bare, keys))) | _stored("birth_date", {p.birth_date for p in people})
    known = {patient.mrn_key: patient for patient in stored.values()}
    everyone = dict(zip(keys, people, strict=True)) | known
    by_number, names = defaultdict(list), _Names()
    for key, person in everyone.items():
        by_number[person.mrn_bare or search.bare(key)].append(key)
        names.add(key, person)

    def standing(key: str) -> Patient:
        return everyone[key].merged_into or everyone[key]

    def likenesses(own: str, person: Patient) -> list[Likeness]:
        found: dict[str, Likeness] = {}
        itself = search.key(standing(own).mrn)
        for why, others in [(BY_NUMBER, by_number[search.bare(own)]), (BY_NAME, names.like(person))]:
            for other in islice((each for each in map(standing, others) if search.key(each.mrn) != itself), MOST):
                found.setdefault(other.mrn, Likeness(other, why))
        return list(found.values())

    return [likenesses(key, person) for key, person in zip(keys, people, strict=True)]


def _stored(column: str, wanted: set) -> dict[int, Patient]:
    values = [value for value in wanted if value]
    batches = ({f"{column}__in": values[start : start + BATCH]} for start in range(0, len(values), BATCH))
    return {patient.pk: patient for batch in batches for patient in Patient.objects.filter(**batch)}


class _Names:
    """An index by day of birth and spelling, since thousands may have 1 January for an unknown day."""

    def __init__(self) -> None:
        self.words: dict[str, list[str]] = {}
        self.index: dict[tuple[object, ...], list[str]] = defaultdict(list)
        self.near = cache(self._near)

    def add(self, key: str, person: Patient) -> None:
        if born := person.birth_date:
            words, letters = _spelt(person)
            self.words[key] = words
            self.index[born, "letters", letters].append(key)
            for word in words:
                for spelling in _spellings(word):
                    self.index[born, len(words) == 1, spelling].append(key)

    def like(self, person: Patient) -> Iterator[str]:
        """Those with the same letters in any order, and those where one name has all the words of the other."""
        born, (words, letters) = person.birth_date, _spelt(person)
        yield from self.index.get((born, "letters", letters), ())
        sharing = sorted((self.near(born, False, word) for word in words), key=len)
        # Whoever shares two words is also in another list than the largest.
        for keys in [*(self.near(born, True, word) for word in words), *(sharing[:-1] or sharing)]:
            yield from (key for key in keys if _covers(*sorted([words, self.words[key]], key=len)))

    def _near(self, born: object, one_word: bool, word: str) -> list[str]:
        """In a fixed order, so that a warning names the same people each time."""
        return sorted({key for spelling in _spellings(word) for key in self.index.get((born, one_word, spelling), ())})


def _covers(shorter: list[str], longer: list[str]) -> bool:
    """Whether each word of the shorter name has its own near word in the longer."""
    left = list(longer)
    for word in shorter:
        near = [other for other in left if not _spellings(word).isdisjoint(_spellings(other))]
        if not near:
            return False
        left.remove(word if word in near else near[0])
    return True


def _spelt(person: Patient) -> tuple[list[str], str]:
    """A name's words without initials, and all its letters in order."""
    words = re.findall(r"\w+", search.fold(person.name).replace("'", ""))
    return [word for word in words if len(word) > 1 or not word.isascii()], "".join(sorted("".join(words)))


@lru_cache(4096)
def _spellings(word: str) -> frozenset[str]:
    """Two words share one of these if a letter was added, dropped, changed or exchanged with its neighbour."""
    return frozenset([word, *(word[:at] + word[at + 1 :] for at in range(len(word)) if len(word) > 3)])
