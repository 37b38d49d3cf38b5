"""Which files of a watched folder have been dealt with, or were old when the watching began."""

import time
from collections import defaultdict
from datetime import timedelta
from pathlib import Path

from wbcportal.intake import camera_folder
from wbcportal.intake.camera_folder import Stamp, top_folder
from wbcportal.intake.models import Seen, Watch
from wbcportal.smears import search
from wbcportal.smears.models import OPEN, Smear

OLD = timedelta(days=1)


def note_old_files(watch: Watch, root: Path) -> None:
    """For the first start. They are left alone, unless an open order wants them."""
    depth = camera_folder.mount_depth(root)
    files, recent = camera_folder.listing(root).files, time.time() - OLD.total_seconds()
    old = [(path, stamp) for path, stamp in files.items() if stamp.modified < recent]
    watch.save()
    for start in range(0, len(old), 2000):
        rows = [Seen(watch=watch, path=path, **stamp._asdict()) for path, stamp in old[start : start + 2000]]
        Seen.objects.bulk_create(rows, ignore_conflicts=True)
    watch.mount_depth = depth
    watch.save()


class Memory:
    """A watch's `Seen` rows, kept at hand since every look at the folder asks about each file."""

    def __init__(self, watch: Watch) -> None:
        self.watch = watch
        self.seen: dict[str, Stamp] = {}
        self.old: dict[str, set[str]] = defaultdict(set)  # by folder
        rows = self.watch.seen.values_list("path", "size", "modified", "sha256")
        for path, size, modified, sha256 in rows.iterator():
            self.seen[path] = Stamp(size, modified)
            if not sha256:
                self.old[top_folder(path)].add(path)
        self.old_names = {search.key(name).replace("_", "/"): name for name in self.old if name}

    def revive_old(self) -> None:
        """Forget the old files that an open order may want, so that they are taken after all."""
        if not self.old_names:
            return
        for key, collected_at in Smear.objects.filter(status__in=OPEN).values_list("accession_key", "collected_at"):
            paths = self.old.get(self.old_names.get(key.replace("_", "/"), "/"), set())
            for path in [path for path in paths if self.seen[path].moment >= collected_at - OLD]:
                paths.remove(path)
                del self.seen[path]

    def is_news(self, path: str, stamp: Stamp) -> bool:
        if (was := self.seen.get(path)) == stamp:
            return False
        # Some shares shift every file's time by an hour when the clocks change.
        shifted = was and was.size == stamp.size and abs(was.modified - stamp.modified) == 3600
        return not (shifted and path in self.old.get(top_folder(path), ()))

    def has_taken(self, path: str, sha256: str) -> bool:
        return self.watch.seen.filter(path=path, sha256=sha256).exists()

    def note(self, path: str, stamp: Stamp, sha256: str) -> None:
        self.watch.seen.update_or_create(path=path, defaults={"sha256": sha256, **stamp._asdict()})
        self.seen[path] = stamp
        self.old.get(top_folder(path), set()).discard(path)
