"""The manual's relative links, and the pages of it that the code names."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("analysis/**/*.md")]
SOURCES = ["*.yml", "*.toml", "scripts/*", "templates/**/*.html", "analysis/**/*.py", "wbcportal/**/*.py"]


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.DOTALL | re.MULTILINE)


def links(page):
    return re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose(page))


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


def test_every_link_leads_to_a_file_and_a_heading():
    found = [(page, link) for page in PAGES for link in links(page)]
    assert found
    assert [f"{page.relative_to(ROOT)}: {link}" for page, link in found if not resolves(page, link)] == []


def test_the_index_lists_every_page():
    assert {page.name for page in ROOT.glob("docs/*.md")} - set(links(ROOT / "docs/README.md")) == {"README.md"}


def test_the_pages_that_the_code_names_exist():
    files = [file for pattern in SOURCES for file in ROOT.glob(pattern) if file.is_file()]
    named = {name for file in files for name in re.findall(r"docs/[\w/-]+\.md", file.read_text("utf-8"))}
    assert named
    assert [name for name in named if not (ROOT / name).exists()] == []
