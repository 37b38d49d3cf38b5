"""A whole slide on the smear's page, in Chromium."""

import re

from playwright.sync_api import expect

from tests.support.pyramids import FIELD, PLACES, film, write_slide
from tests.system.accessibility import violations
from tests.system.browser import button, drop, enter, region
from tests.system.portal import PASSWORD

ON_SCREEN = (
    """(svg, [x, y]) => { const at = new DOMPoint(x, y).matrixTransform(svg.getScreenCTM()); return [at.x, at.y]; }"""
)


def test_a_slide_is_sent_over_a_bad_connection_counted_and_looked_over(portal, open_page, tmp_path):
    path = write_slide(tmp_path / "film.svs", film(1))
    with path.open("ab") as file:
        file.truncate(20 * 2**20)  # two parts
    with portal.up():
        smear = portal.script("staff").register()
        page = open_page(f"{portal.url}/smears/{smear}/")
        enter(page, "staff-script", PASSWORD)
        expect(page.get_by_text("Or a whole slide")).to_be_visible()
        parts = []

        def cut_once(route):
            parts.extend([route.request.url] * (route.request.method == "POST"))
            route.abort() if len(parts) == 2 and route.request.method == "POST" else route.fallback()

        page.route(re.compile(r"/transfers/[^/]+/$"), cut_once)
        drop(page, path)
        expect(page.get_by_role("group", name="Slide")).to_contain_text("holds only 36 leukocytes")
        assert len(parts) == 3

        button(page, "View the slide").click()
        viewer = region(page, "Field viewer")
        expect(viewer.locator("polygon.outline")).to_have_count(36)
        expect(viewer.locator(".scale-bar")).to_have_text(re.compile(r"^(500|200) µm"))
        assert violations(page) == []

        expect(viewer.locator(".squares rect").first).to_be_attached()
        button(viewer, "Read here").click()
        page.mouse.click(*viewer.locator("svg").evaluate(ON_SCREEN, [6 * FIELD + PLACES[4][0], PLACES[4][1]]))
        expect(page.locator(".tile").nth(36)).to_be_attached()
        button(viewer, "Select").click()
        page.mouse.click(*viewer.locator("svg").evaluate(ON_SCREEN, [3 * FIELD + PLACES[0][0], PLACES[0][1]]))
        expect(viewer.locator("g.chosen")).to_have_count(1)
        expect(page.locator(".tile[aria-selected=true]")).to_have_count(1)
        expect(viewer.locator(".scale-bar")).to_have_text(re.compile(r"^[12]0 µm"))
        expect(viewer.locator(".squares rect")).to_have_count(0)
        bar, palette = viewer.locator(".scale-bar").bounding_box(), region(page, "Relabel").bounding_box()
        assert bar["y"] + bar["height"] < palette["y"]

        with page.expect_response(re.compile(r"/tiles/0/")) as tile:
            page.locator(".tile").last.click()
        assert tile.value.ok
        expect(viewer.locator("g.chosen")).to_be_in_viewport()
        expect(viewer.get_by_role("alert")).to_have_count(0)
        page.close()  # or it would report the tiles that the portal's end cuts off
