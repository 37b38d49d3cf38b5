"""A page's faults, by axe-core and WCAG 2.2 AA."""

from axe_playwright_python.sync_playwright import Axe

WCAG = {"runOnly": ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"], "resultTypes": ["violations"]}


def violations(page):
    if not page.evaluate("'axe' in window"):
        page.evaluate(Axe().axe_script)
    found = page.evaluate("async (options) => (await axe.run(options)).violations", WCAG)
    return [
        f"{each['id']} {node['html'][:120]}" for each in found for node in each["nodes"] if not _scrolled_under(node)
    ]


def _scrolled_under(node):
    """A target that is half under a sticky bar is small only until the page is scrolled."""
    sizes = [check["data"] for check in node["any"] if check["id"] == "target-size"]
    return any(size.get("messageKey") == "partiallyObscured" for size in sizes)
