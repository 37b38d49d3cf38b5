"""A pathologist fits, approves and rolls back a site model in Chromium."""

from playwright.sync_api import expect

from tests.support.drawings import drawn
from tests.system.accessibility import violations
from tests.system.browser import button, enter
from tests.system.portal import PASSWORD


def test_a_pathologist_fits_approves_and_rolls_back_a_site_model(portal, open_page):
    with portal.up():
        script = portal.script("pathologist")
        for seed in (1, 2):
            files = drawn(seed=seed, lymphocyte=13, monocyte=14)
            script.decide_and_sign(script.finished(script.upload(script.register(expected_images=27), files)))
        page = open_page(portal.url)
        enter(page, "pathologist-script", PASSWORD)
        page.get_by_role("link", name="Settings").click()
        page.get_by_role("link", name="Site model").click()
        button(page, "Fit a site model").click()
        expect(page.get_by_text("2 patients are too few")).to_be_visible()
        assert violations(page) == []

        page.locator("#deciding-reason").fill("No worse <b>here</b>")
        button(page, "Approve").click()
        expect(page.get_by_role("heading", name="In use:")).to_contain_text("+site-")
        expect(page.get_by_text("No worse <b>here</b>")).to_be_visible()
        page.get_by_text("Roll back…").click()
        page.locator("#rolling-back-reason").fill("A new stain")
        button(page, "Roll back").click()
        expect(page.get_by_role("heading", name="In use:")).to_contain_text("the network alone")
