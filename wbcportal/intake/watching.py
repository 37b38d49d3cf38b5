"""Taking in the files of a camera's export folder, which has a subfolder for each accession."""

import errno
import logging
import math
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from django.db import transaction
from django.utils import timezone

from wbcportal.accounts.models import Role, User
from wbcportal.audit import trail
from wbcportal.intake import camera_folder, delivering, filling, matching
from wbcportal.intake.camera_folder import Ending, Listing, Stamp, top_folder
from wbcportal.intake.matching import Match
from wbcportal.intake.memory import OLD, Memory, note_old_files
from wbcportal.intake.models import SILENCE, Arrival, Fate, Watch
from wbcportal.smears import search
from wbcportal.smears.changes import Conflict
from wbcportal.smears.models import Priority, Smear, Upload
from wbcportal.smears.registration import CLOCK_SLACK

ACTOR = "(watched folder)"
# In seconds: how long a file or a folder must stay as it is.
SETTLE = 2.0  # a file that ends as its format does
QUIET = 60.0  # a folder, and a file whose format does not say where it ends
PATIENCE = 300.0  # a file that is cut short, which is then refused where people see it
RETRY = 30.0  # a file that could not be stored
TURN = 10.0  # of taking files, before the folder is looked at again
TOO_EARLY = (
    "The file is older than the specimen. The accession may have been used before, or the camera's clock is wrong."
)
HERE_BEFORE = "The file was here before the specimen was collected. Its folder may have been given the wrong name."
TWO_MEANINGS = "The folder's name is this smear's accession, and also another patient's record number."

log = logging.getLogger(__name__)


@dataclass
class Noticed:
    stamp: Stamp
    since: float
    ending: Ending | None = None
    tried: float = -math.inf


class Watcher:
    """It may be killed at any time: what it must remember is in the database, and each step can be done twice."""

    def __init__(self, root: Path, quiet: float = QUIET, clock: Callable[[], float] = time.monotonic) -> None:
        self.root, self.quiet, self.clock, self.started = root, quiet, clock, clock()
        self.by = User(username=ACTOR, roles=[Role.STAFF])  # no account, and so no way to sign in
        self.watch = Watch.of(root)
        if not self.watch.mount_depth:
            note_old_files(self.watch, self.root)
        self.memory = Memory(self.watch)
        self.noticed: dict[str, Noticed] = {}
        self.stirred_at: dict[int, float] = {}  # by smear
        self.troubles: set[str] = set()
        self.looking = 0.0  # seconds that the last look at the folder took

    def poll(self) -> Counter[str]:
        """Gives the fates of the files that it dealt with."""
        now, fates = self.clock(), Counter[str]()
        self.troubles = set()
        listed = self._look()
        if listed.unreadable:
            self.troubles.add("A subfolder cannot be read.")
        self.memory.revive_old()
        self._notice(listed, now)
        matches = dict(zip(self.noticed, matching.match(list(self.noticed)), strict=True))
        released = self._released()
        uploads = self._keep_open(matches, released, listed, now)
        self.looking = self.clock() - now

        until = self.clock() + TURN
        for arrival in released:
            if upload := uploads.get(arrival.smear_id or 0):
                with self._alone():
                    fates.update(self._release(arrival, upload))
        for path, match in sorted(matches.items(), key=lambda pair: (not _is_stat(pair[1].smear), pair[0])):
            with self._alone():
                place = self.root / listed.places.get(path, path)
                if self.clock() <= until and self._is_complete(self.noticed[path], place, now):
                    fates.update(self._take(path, place, match, uploads))
        return fates

    def _look(self) -> Listing:
        listed, depth = camera_folder.listing(self.root), camera_folder.mount_depth(self.root)
        if depth < self.watch.mount_depth:
            raise OSError(errno.ENODEV, "its share is not mounted")
        if depth > self.watch.mount_depth:  # so the first start saw only the empty folder beneath the share
            note_old_files(self.watch, self.root)
            self.memory = Memory(self.watch)
        if not self.watch.read_at or abs(timezone.now() - self.watch.read_at) > SILENCE / 10:
            self.watch.read_at = timezone.now()
            self.watch.save()
        return listed

    def _notice(self, listed: Listing, now: float) -> None:
        earlier, self.noticed = self.noticed, {}
        for path, stamp in listed.files.items():
            if self.memory.is_news(path, stamp):
                known = earlier.get(path)
                self.noticed[path] = known if known and known.stamp == stamp else Noticed(stamp, now)

    def _released(self) -> list[Arrival]:
        """The files that it held for want of an order, and whose order has come; or that it was filing at a crash."""
        own = self.watch.arrivals.filter(batch=None)
        waiting = own.filter(fate__in=[Fate.HELD, Fate.QUEUED], reason=matching.NO_ORDER)
        ordered = list(matching.named(waiting.values_list("folder", flat=True).distinct()))
        arrivals, released = list(waiting.filter(folder__in=ordered[:100]).order_by("pk")), []
        for arrival, match in zip(arrivals, matching.match([each.path for each in arrivals]), strict=True):
            if match.smear and match.smear.takes_images:
                arrival.smear, arrival.patient = match.smear, match.smear.patient
                arrival.reason = self._doubt(match, arrival)
                released.append(arrival)
            else:
                waiting.filter(pk=arrival.pk).update(fate=Fate.HELD, reason=match.reason, smear=match.smear)
        return released

    def _keep_open(
        self, matches: dict[str, Match], released: list[Arrival], listed: Listing, now: float
    ) -> dict[int, Upload]:
        """The uploads of the smears whose folders are filling. Those that have gone quiet are closed."""
        news = [(match.smear, top_folder(path), self.noticed[path].since == now) for path, match in matches.items()]
        news += [(arrival.smear, arrival.folder, True) for arrival in released]
        coming = Counter(smear for smear, _, _ in news if smear and smear.takes_images)
        folders, stirred = {smear: folder for smear, folder, _ in news}, {smear for smear, _, new in news if new}
        for each in self.watch.fillings.select_related("upload__smear"):
            smear, inside = each.upload.smear, f"{each.folder}/"
            quiet = smear not in coming and now - self.stirred_at.get(smear.pk, self.started) >= self.quiet
            # A share that has dropped out may look like an empty folder.
            readable = (
                quiet and each.folder not in listed.unreadable and any(p.startswith(inside) for p in listed.files)
            )
            if readable or (quiet and each.upload.settled) or not smear.takes_images:
                filling.close(each, by=self.by)
                self.stirred_at.pop(smear.pk, None)
            else:
                coming[smear] += 0
                folders.setdefault(smear, each.folder)
        uploads = {}
        for smear, count in coming.items():
            if smear in stirred:
                self.stirred_at[smear.pk] = now
            with self._alone():
                folder = folders[smear]
                uploads[smear.pk] = filling.keep_open(
                    self.watch, folder, smear, count, stirred=smear in stirred, by=self.by
                )
        return uploads

    def _is_complete(self, noticed: Noticed, place: Path, now: float) -> bool:
        if now - noticed.since < SETTLE or now - noticed.tried < RETRY:
            return False
        noticed.ending = noticed.ending or camera_folder.ending(place)
        return (
            now - noticed.since >= {Ending.WHOLE: 0, Ending.UNKNOWN: self.quiet, Ending.CUT: PATIENCE}[noticed.ending]
        )

    def _take(self, path: str, place: Path, match: Match, uploads: dict[int, Upload]) -> list[str]:
        stamp, smear, self.noticed[path].tried = self.noticed[path].stamp, match.smear, self.clock()
        arrival = Arrival(watch=self.watch, path=path, folder=match.folder, modified_at=stamp.moment, by=ACTOR)
        arrival.smear, arrival.patient = smear, smear.patient if smear else None
        if smear and smear.takes_images:
            if smear.pk not in uploads:
                return []
            arrival.upload = uploads[smear.pk]
        arrival.reason = self._doubt(match, arrival)
        with camera_folder.snapshot(place, stamp) as file:
            sha256 = delivering.digest(file)
            touched = self.memory.has_taken(path, sha256)
            if not touched:
                (delivering.hold if arrival.reason else delivering.deliver)(arrival, file, by=self.by)
        self.memory.note(path, stamp, sha256)
        return [] if touched else [arrival.fate]

    def _release(self, arrival: Arrival, upload: Upload) -> list[str]:
        unclaimed = Arrival.objects.filter(pk=arrival.pk, batch=None, fate__in=[Fate.HELD, Fate.QUEUED])
        if not unclaimed.update(fate=Fate.QUEUED):  # a person has just dealt with it
            return []
        arrival.upload = upload
        with arrival.open() as file:
            (delivering.hold if arrival.reason else delivering.deliver)(arrival, file, by=self.by)
        return [arrival.fate]

    def _doubt(self, match: Match, arrival: Arrival) -> str:
        """Nobody confirms a watched folder's matches, so more is held than in a bulk upload."""
        if match.reason or not (smear := match.smear):
            return match.reason
        if arrival.modified_at and arrival.modified_at < smear.collected_at - OLD:
            return TOO_EARLY
        if arrival.at < smear.collected_at - CLOCK_SLACK:  # by our own clock, which needs no day's leeway
            return HERE_BEFORE
        return "" if search.patient_numbered(match.folder) in (None, smear.patient) else TWO_MEANINGS

    @contextmanager
    def _alone(self) -> Iterator[None]:
        """What fails here is tried again later, and holds nothing else up."""
        try:
            yield
        except (camera_folder.Changed, FileNotFoundError, Conflict):
            pass
        except OSError as error:  # its own words would name the accession
            self.troubles.add(f"A file cannot be read or stored: {error.strerror}.")
        except Exception:
            log.exception("A file of the watched folder failed, and will be tried again.")


@transaction.atomic
def forget(watch: Watch) -> None:
    """Nobody is told any more that it is not read. If it is watched again, that is like a first start."""
    watch.read_at, watch.mount_depth = None, 0
    watch.save()
    trail.record(trail.COMMAND_LINE, "watch.ended", f"Stopped watching the folder {watch.path} for good")


def _is_stat(smear: Smear | None) -> bool:
    return bool(smear and smear.priority == Priority.STAT)
