"""What the README and docs/ show is run, on drawn images. Installing, Docker and training are only checked."""

import ast
import os
import subprocess
from contextlib import chdir
from pathlib import Path

import pytest
import requests

from tests.support.drawings import drawn
from tests.system import manual
from tests.system.browser import folder_of
from tests.system.portal import COMMAND, PASSWORD, Portal

EXCERPT = "python excerpt"  # a piece of a source file, of which only the syntax and the imports can be checked
each_page = pytest.mark.parametrize("page", manual.PAGES, ids=lambda page: page.relative_to(manual.ROOT).as_posix())


@pytest.fixture
def desk(tmp_path):
    """The working folder, with the files that the manual speaks of."""
    for name in ("smear", "camera", "DATA/test/blast"):
        (tmp_path / name).mkdir(parents=True)
    folder_of(tmp_path / "smear", drawn(blast=5))
    folder_of(tmp_path / "DATA/test/blast", drawn(blast=5)[:1])
    (tmp_path / "a.jpg").write_bytes(drawn(seed=1, lymphocyte=1)[0][1])
    (tmp_path / "b.heic").write_bytes((manual.ROOT / "tests/analysis/imaging/scene.heic").read_bytes())
    with chdir(tmp_path):
        yield tmp_path


def shown(*pages):
    """The arguments of each `wbcportal` command, once. A container's are left out."""
    lines = (words for page in pages for words in manual.commands(page, "sh") if words[0] != "docker")
    return list(dict.fromkeys(tuple(given) for given in map(manual.arguments, lines) if given and given[0][0] != "-"))


@each_page
def test_every_command_is_one_that_the_product_has(page):
    for kind, text in manual.blocks(page):
        assert kind in (*manual.SHELLS, *manual.NO_CODE, "python", EXCERPT), "The tests do not know this kind of block."
        if kind == EXCERPT:
            imports = [node for node in ast.parse(text).body if isinstance(node, ast.Import | ast.ImportFrom)]
            exec(compile(ast.Module(imports, []), page.name, "exec"), {})
        assert kind not in manual.NO_CODE or not any(map(manual.OURS.match, text.splitlines())), "Mark it as sh."
    for words in manual.commands(page, *manual.SHELLS):
        manual.check(words, whole=True)
    for words in manual.mentions(page):
        manual.check(words, whole=False)


def test_the_commands_that_need_no_portal_run(desk):
    commands = [given for given in shown(*manual.PAGES) if given[0] in manual.ANALYSIS]
    assert {"analyze", "evaluate"} <= {command for command, *_ in commands}
    for number, (command, *given) in enumerate(commands):
        options = manual.parser(command).parse_args(given)
        if command == "train":  # which takes an hour, so a shipped model stands in for its result
            if not options.out.exists():
                options.out.symlink_to(manual.ROOT / "analysis/weights/cellnet")
            continue
        if getattr(options, "overlays", None):
            options.overlays /= str(number)
        assert manual.ANALYSIS[command].run(options) == 0, given


def test_the_programs_and_the_portals_commands_run(desk, portal, monkeypatch, capsys):
    with portal.up():
        script = portal.script("pathologist")
        monkeypatch.setenv("TOKEN", script.session.headers["Authorization"].split()[1])
        monkeypatch.setenv("PASSWORD", PASSWORD)
        monkeypatch.setattr(requests.sessions, "default_hooks", lambda: {"response": [succeeded]})
        script.session.hooks["response"] = [succeeded]
        api = f"{portal.url}/api/v1"
        # A page may go on from the API's first script.
        given = {"session": script.session, "api": api, "url": f"{api}/smears/{script.register()}"}
        for page in manual.PAGES:
            names = given | {"key": "a", "path": Path("a.jpg")}
            for _, program in manual.blocks(page, "python"):
                exec(compile(program.replace("http://127.0.0.1:8000", portal.url), page.name, "exec"), names)
        assert "aml_suspected {'blast': 100.0}\n" in capsys.readouterr().out

        commands = [given for given in shown(*manual.PAGES) if given[0] not in (*manual.ANALYSIS, "up")]
        assert {"adduser", "backup", "restore"} <= {command for command, *_ in commands}
        for number, (command, *given) in enumerate(sorted(commands, key=lambda given: given[0] != "backup")):
            run(portal, command, given, str(number))
    assert "Traceback" not in portal.output


def succeeded(response, **options):
    assert response.ok, (response.url, response.text)


def run(portal, command, given, own_name):
    """With the test's own folders and users in the place of the manual's, and the passphrase on standard input."""
    options = manual.parser(command).parse_args(given)
    ours = {
        getattr(options, "folder", None): "camera" if command == "watch" else "backups",
        getattr(options, "name", None): f"user{own_name}" if command == "adduser" else "pathologist-script",
    }
    swaps = {os.fspath(theirs): own for theirs, own in ours.items() if theirs}
    given = [swaps.get(word.rstrip("/"), word) for word in given]
    given += ["--passphrase-stdin"] * hasattr(options, "passphrase_stdin")
    if command == "restore":
        portal = Portal(Path(own_name).resolve())
    if command == "watch":
        with subprocess.Popen([COMMAND, command, *given], env=portal.env, stdout=subprocess.PIPE) as watcher:
            said = watcher.stdout.readline()
            watcher.kill()
        assert said.startswith(b"Watching")
        return
    assert command not in ("worker", "scheduler"), "It would never end."
    done = portal.run(command, *given, stdin=PASSWORD)
    assert done.returncode == 0, (command, given, done.stderr)
