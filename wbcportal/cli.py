"""The `wbcportal` command. The analysis commands and `--help` never load Django."""

import argparse
import difflib
import io
import os
import sys

from analysis import cli as analyze
from analysis.evaluation import cli as evaluate
from analysis.training import cli as train
from wbcportal import __version__

ANALYSIS_COMMANDS = {
    "analyze": (analyze, "analyse files and folders as one smear, with no server"),
    "evaluate": (evaluate, "score a method on a folder of labelled images"),
    "train": (train, "train a model on a folder of labelled images"),
}
PORTAL_COMMANDS = {
    "up": "start the portal: web server, workers and nightly backup",
    "watch": "take in the images of a camera's export folder",
    "adduser": "add a user",
    "resetpassword": "replace a lost password",
    "resettwostep": "turn off two-step sign-in for a user who lost their phone",
    "token": "print a new API token",
    "verify": "check the audit trail, the signed reports and the stored files",
    "backup": "back up the running portal, now or every night",
    "restore": "restore a backup, or move from SQLite to PostgreSQL",
    "newauditkey": "go on after the audit trail's key was lost for good",
    "worker": "run one Celery worker (production)",
    "scheduler": "requeue the jobs of dead workers, and make the nightly backup (production)",
}


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a Windows pipe's code page lacks → and most of the world's letters
            stream.reconfigure(errors="backslashreplace", line_buffering=True)
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(encoding="utf-8", errors="surrogateescape")
    try:
        _run(sys.argv[1:] if sys.argv[1:] not in ([], ["help"]) else ["--help"])
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:  # as under `head`; Python would try once more to write, as it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)


def _run(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="wbcportal",
        description="Blood-smear review. To try it: wbcportal up --demo",
        epilog="Each command has its own --help. WBC_DATA_DIR names the data folder. Django's commands, such as "
        "migrate and check, work too.",
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, purpose in PORTAL_COMMANDS.items():
        commands.add_parser(name, help=purpose)
    for name, (module, purpose) in ANALYSIS_COMMANDS.items():
        options = commands.add_parser(name, help=purpose, description=purpose.capitalize() + ".")
        module.add_arguments(options)
        options.set_defaults(run=module.run)

    command = arguments[0]
    if command in ANALYSIS_COMMANDS or command.startswith("-"):
        parsed = parser.parse_args(arguments)
        sys.exit(parsed.run(parsed))

    import django
    from django.core.management import execute_from_command_line, get_commands

    from wbcportal.ops import folders

    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "wbcportal.settings")
    if "--demo" in arguments or (command != "up" and folders.only_the_demo_runs()):
        os.environ["WBC_DEMO"] = "true"
    django.setup()
    from wbcportal.ops import upgrades

    if command not in (*get_commands(), "help", "version"):
        near = difflib.get_close_matches(command.lower(), [*PORTAL_COMMANDS, *ANALYSIS_COMMANDS], 1)
        parser.error(
            f"there is no command {command}. " + (f"Did you mean {near[0]}?" if near else "--help lists them.")
        )
    upgrades.admit(arguments)
    execute_from_command_line(["wbcportal", *arguments])
