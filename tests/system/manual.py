"""The commands and programs that the manual shows, read out of its Markdown."""

import re
import shlex
import tomllib
from argparse import ArgumentParser
from contextlib import redirect_stdout, suppress
from io import StringIO
from pathlib import Path

import yaml
from django.core.management import get_commands, load_command_class
from markdown_it import MarkdownIt

from analysis import cli as analyze
from analysis.evaluation import cli as evaluate
from analysis.training import cli as train

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")), *sorted(ROOT.glob("analysis/weights/*/*.md"))]
ANALYSIS = {"analyze": analyze, "evaluate": evaluate, "train": train}
SHELLS, NO_CODE = ("sh", "bat", "powershell"), ("", "text", "csv", "json", "mermaid")
OURS = re.compile(r"((\S*[/\\])?wbcportal |scripts[/\\]\w|python |py |pip |docker compose )")
THE_SYSTEMS = ("cd", "git", "export", "set", "printf", "source")


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def blocks(page, *kinds):
    found = [token for token in tokens(page) if token.type in ("fence", "code_block")]
    return [(token.info, token.content) for token in found if not kinds or token.info in kinds]


def commands(page, *shells):
    """Each as its words, less any comment, variable or redirection."""
    for shell, text in blocks(page, *shells):
        lines = text.replace("\\\n", "") if shell == "sh" else text.replace("\\", "/")
        for line in lines.splitlines():
            for part in re.split(r" (?:\||&&) ", line):
                if words := shlex.split(re.sub(r"^(\w+=\S+ )+| [<>] \S+", "", part), comments=True):
                    yield words


def mentions(page):
    """The commands in its sentences and tables, which may be fragments."""
    spans = [child.content for token in tokens(page) for child in token.children or [] if child.type == "code_inline"]
    return [shlex.split(span.replace("\\", "/")) for span in spans if OURS.match(span)]


def arguments(words):
    """Those that `wbcportal` gets, if it is run."""
    if words[0] in ("scripts/start", "scripts/start.cmd"):
        return ["up", *words[1:]]
    ours = [at for at, word in enumerate(words) if Path(word).name in ("wbcportal", "manage.py")]
    return words[ours[0] + 1 :] if ours and words[0] not in THE_SYSTEMS and "pip" not in words else None


def parser(command):
    if command not in ANALYSIS:
        return load_command_class(get_commands()[command], command).create_parser("wbcportal", command)
    ANALYSIS[command].add_arguments(options := ArgumentParser())
    return options


def check(words, *, whole):
    """That what it names is there: the script, module, extra or service, and the command with its options."""
    program, given = Path(words[0]).name, arguments(words)
    if words[0].startswith("scripts/"):
        assert (ROOT / words[0]).exists()
    elif "pip" in words:
        extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
        assert {extra for named in re.findall(r"\[(.*?)]", " ".join(words)) for extra in named.split(",")} <= {*extras}
    elif program == "docker":
        services = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
        assert words[2] not in ("exec", "run") or next(word for word in words[3:] if word[0] != "-") in services
    elif program in ("python", "python3", "py"):
        target = words[words.index("-m") + 1].replace(".", "/") if "-m" in words else words[1]
        assert target in ("venv", "pytest") or "…" in target or any(ROOT.glob(f"{target}*"))
    else:
        assert given is not None or program in THE_SYSTEMS, "The tests do not know this program."
    if not given or given[0] in ("…", "COMMAND", "--help", "--version"):
        return
    if whole:
        parser(given[0]).parse_args(given[1:])
        return
    with redirect_stdout(StringIO()) as usage, suppress(SystemExit):
        parser(given[0]).parse_args([*given[1:2] * (given[0] == "train"), "--help"])
    assert {word for word in given if word.startswith("--")} <= set(re.findall(r"--[\w-]+", usage.getvalue()))
