"""The `wbcportal` command. The analysis commands and `--help` never load Django."""

import argparse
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
    "up": "start the portal: web server, workers and sweeper",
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
    parser = argparse.ArgumentParser(
        prog="wbcportal",
        description="Blood-smear review. WBC_DATA_DIR names the data folder.",
        epilog="Each command has its own --help. Django's commands, such as migrate and check, work too.",
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, (module, purpose) in ANALYSIS_COMMANDS.items():
        options = commands.add_parser(name, help=purpose, description=purpose.capitalize() + ".")
        module.add_arguments(options)
        options.set_defaults(run=module.run)
    for name, purpose in PORTAL_COMMANDS.items():
        commands.add_parser(name, help=purpose)

    command = sys.argv[1] if sys.argv[1:] else "--help"
    if command in ANALYSIS_COMMANDS or command.startswith("-"):
        parsed = parser.parse_args(sys.argv[1:] or [command])
        sys.exit(parsed.run(parsed))

    import django
    from django.core.management import execute_from_command_line

    from wbcportal.ops import folders

    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "wbcportal.settings")
    if "--demo" in sys.argv or (command != "up" and folders.only_the_demo_runs()):
        os.environ["WBC_DEMO"] = "true"
    django.setup()
    from wbcportal.ops import upgrades

    upgrades.admit(sys.argv[1:])
    execute_from_command_line(["wbcportal", *sys.argv[1:]])
