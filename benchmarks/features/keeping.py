"""Checking, backing up and restoring a long audit trail, with a few signed smears."""

from functools import partial

from benchmarks.bench import CLI, Bench
from tests.system.portal import Portal


def keep(bench: Bench) -> None:
    portal, backups, size = bench.at.small_portal(), bench.folder(), (20_000 * bench.scale, "events")
    run = partial(bench.run, portal=portal, stdin="a long passphrase\n")
    run("shell", "-c", f"from benchmarks.inputs.trail import lengthen; lengthen({size[0]})")
    bench.time("`verify`", CLI, partial(run, "verify"), size)
    bench.time("The first `backup`", CLI, partial(run, "backup", backups, "--passphrase-stdin"), size)
    bench.time("The next `backup`", CLI, partial(run, "backup", backups), size)
    restore = partial(run, "restore", backups, "--passphrase-stdin", portal=Portal(bench.folder()))
    bench.time("`restore`", CLI, restore, size)
