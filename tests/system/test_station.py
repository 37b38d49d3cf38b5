"""The review station in Chromium: the worklist, the gallery, the viewer and all around them."""

import re
from uuid import uuid4

import pytest
from playwright.sync_api import expect

from analysis.results import Layout
from tests.support.drawings import drawn, overlapping
from tests.system.accessibility import violations
from tests.system.browser import MARKUP, button, enter, region, tiles
from tests.system.portal import PASSWORD, Portal

FEW = drawn(lymphocyte=4, eosinophil=4)
FIELDS = drawn(Layout.FIELDS, 11, lymphocyte=6, eosinophil=4, segmented_neutrophil=6)


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with Portal(tmp_path_factory.mktemp("station")).up() as portal:
        portal.scripts = {role: portal.script(role) for role in ("staff", "pathologist")}
        yield portal


@pytest.fixture(scope="module")
def script(lab):
    return lab.scripts["staff"]


@pytest.fixture
def analysed(script):
    def analysed(files=FEW, **order):
        smear = script.upload(script.register(expected_images=len(files), **order), files)
        script.finished(smear)
        return smear

    return analysed


@pytest.fixture
def visit(lab, open_page):
    def visit(smear=None, role="staff", **device):
        page = open_page(lab.url + (f"/smears/{smear}/" if smear else "/"), **device)
        enter(page, f"{role}-script", PASSWORD)
        expect(page.locator("#status" if smear else "#list")).to_be_visible()
        return page

    return visit


def press(page, *keys):
    """At a quick typist's pace, which is far below a scanner's."""
    for key in keys:
        page.keyboard.press(key)
        page.wait_for_timeout(90)
    return len(keys)


def scan(page, code, gap=5):
    """Keys `gap` ms apart. The page's own timer strikes them, so a busy machine cannot cut the scan in two."""
    strike = """([keys, gap]) => void (async (start) => {
      for (const [at, key] of keys.entries()) {
        const event = new KeyboardEvent("keydown", { key, bubbles: true });
        document.body.dispatchEvent(Object.defineProperty(event, "timeStamp", { value: start + at * gap }));
        await new Promise((resume) => setTimeout(resume, gap));
      }
    })(performance.now() + 10_000)"""
    page.evaluate(strike, [list(code), gap])


def saved(page):
    expect(page.locator("#saved")).to_have_text("Saved")


def selected(page):
    return page.get_by_role("option", selected=True).and_(page.locator(".tile"))


def counts(script, smear):
    return script.smear(smear)["differential"]["counts"]


def relabel(script, smear, cells, label):
    seen = [{"id": cell["id"], "version": cell["version"]} for cell in cells]
    script.post(f"smears/{smear}/labels/", json={"edit": str(uuid4()), "cells": seen, "label": label})


def cells(script, smear, label=None):
    return [cell for cell in script.call("GET", f"smears/{smear}/cells/").json() if label in (None, cell["label"])]


def test_overlapping_fields_show_what_was_dropped_and_ask_for_more(script, analysed, visit):
    page = visit(smear := analysed(overlapping()), "pathologist")
    expect(page.get_by_text("Only 9 cells: add fields.")).to_be_visible()
    page.get_by_role("navigation", name="Views").get_by_role("button", name="Images").click()
    page.get_by_text("dropped, so that each cell counts once").click()
    assert violations(page) == []
    button(page, "Two cells: count both").first.click()
    expect(page.get_by_text("Only 10 cells: add fields.")).to_be_visible()
    page.get_by_label("All these images are selected cells").click()
    expect(page.get_by_text("10 selected cells outside the percentages")).to_be_visible()
    assert script.finished(smear)["differential"]["leukocytes"] == 0


def test_five_wrong_labels_in_a_hundred_are_corrected_and_signed_in_thirty_keystrokes(script, analysed, visit):
    smear = analysed(drawn(seed=9, segmented_neutrophil=55, lymphocyte=30, monocyte=8, eosinophil=7), wbc=7)
    right, known = counts(script, smear), cells(script, smear)
    keys = {"segmented_neutrophil": "n", "band_neutrophil": "d", "lymphocyte": "l", "monocyte": "m", "eosinophil": "e"}
    wrong = {number: known[number] for number in (3, 28, 51, 74, 97)}
    for cell, label in zip(wrong.values(), ["myelocyte", "basophil", "plasma_cell", "smudge", "nrbc"], strict=True):
        relabel(script, smear, [cell], label)
    following = analysed(priority="stat")

    page, strokes = visit(smear), 0
    for number, cell in wrong.items():
        strokes += press(page, *f"{number:02}", keys[cell["label"]])
    page.wait_for_load_state("networkidle")
    while (unseen := page.locator("#unseen").all_text_contents()) and strokes < 40:
        strokes += press(page, "Space")
        expect(page.locator("#unseen")).not_to_have_text(unseen)
        page.wait_for_timeout(300)
    strokes += press(page, "Enter")
    page.keyboard.type(PASSWORD)
    strokes += 1 + press(page, "Shift+Enter")
    expect(page).to_have_url(re.compile(f"/smears/{following}/$"))
    assert (script.smear(smear)["status"], counts(script, smear)) == ("signed", right)
    assert strokes <= 30


def test_ranges_dragging_undo_and_redo(script, analysed, visit):
    smear = analysed()
    page = visit(smear)
    tiles(page, "Lymphocyte").nth(0).click()
    tiles(page, "Lymphocyte").nth(2).click(modifiers=["Shift"])
    tiles(page, "Lymphocyte").nth(1).click(modifiers=["Control"])
    tiles(page, "Lymphocyte").nth(0).drag_to(region(page, "Eosinophil"))
    expect(region(page, "Differential").get_by_role("row", name="Eosinophils")).to_contain_text("6 of 8")
    press(page, "Home", "Shift+ArrowRight", "m", "Control+z", "Control+z", "Control+y")
    saved(page)
    assert counts(script, smear) == {"lymphocyte": 2, "eosinophil": 6}
    press(page, "Control+Shift+z", "End", "Control+a")
    expect(tiles(page, "Monocyte")).to_have_count(2)
    expect(selected(page)).to_have_count(6)


def test_a_repeated_mistake_is_mended_in_one_step(script, analysed, visit):
    smear = analysed()
    eosinophil = cells(script, smear, "eosinophil")[0]["id"]
    relabel(script, smear, cells(script, smear), "monocyte")
    page = visit(smear)
    page.locator(f'.tile[data-id="{eosinophil}"]').click()
    press(page, "i")
    page.get_by_label("The most alike").fill("3")
    page.locator(f'.tile[data-id="{eosinophil}"]').focus()
    press(page, "]", "e")
    saved(page)
    assert [cell["predicted"] for cell in cells(script, smear, "eosinophil")] == ["eosinophil"] * 4


def test_attributes_grades_comments_and_a_referral_by_keyboard(script, analysed, visit):
    smear = analysed()
    page = visit(smear)
    press(page, "0", "0", "*", "a", "Tab", "Space", "Escape", "g", "ArrowRight", "ArrowRight", "Escape", "c")
    page.keyboard.type(MARKUP)
    button(page, "Leukoerythroblastic picture.").press("Enter")
    press(page, "Control+Enter")
    saved(page)
    expect(region(page, "Morphology and comments")).to_contain_text(f"{MARKUP} Leukoerythroblastic picture.")
    expect(region(page, "Morphology and comments")).to_contain_text("Schistocytes 1+")
    assert cells(script, smear)[0]["marks"] == ["toxic_granulation", "printed"]
    press(page, "q")
    page.keyboard.type("Odd granules")
    press(page, "Control+Enter")
    expect(page.locator("#status")).to_have_text("For a pathologist")
    press(page, "0", "1", "a", "Space")
    expect(page.get_by_role("heading", name="Exclude APL now")).to_be_visible()


def test_zoom_brightness_outlines_and_the_key_map(analysed, visit):
    page = visit(analysed())
    first = page.locator(".tile").first
    width = first.bounding_box()["width"]
    press(page, "+", "h")
    page.get_by_label("Brightness").fill("1.3")
    expect(first).to_have_css("filter", "brightness(1.3)")
    page.reload()
    expect(page.locator(".tile .outline")).to_have_count(8)
    assert first.bounding_box()["width"] > width
    press(page, "?")
    page.get_by_label("Letters, digits and signs are shortcuts").uncheck()
    press(page, "Escape", "Home", "b")
    expect(selected(page)).to_have_count(1)
    expect(tiles(page, "Blast")).to_have_count(0)


def test_the_viewer_selects_measures_adds_removes_and_excludes(script, analysed, visit):
    smear = analysed(FIELDS)
    before, page = counts(script, smear), visit(smear)
    cell = cells(script, smear)[0]
    image = script.call("GET", f"smears/{smear}/images/").json()[0]
    page.locator(f'.tile[data-id="{cell["id"]}"]').dblclick()
    viewer = region(page, "Field viewer")
    expect(viewer.locator(".chosen")).to_have_count(1)
    expect(viewer.locator(".scale-bar")).to_contain_text("µm")

    def click(x, y):
        button(viewer, "Fit").click()
        page.wait_for_timeout(500)  # its glide goes by the clock, and the last of it is drawn in the next frame
        page.evaluate("new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn)))")
        to_screen = "(svg, [x, y]) => new DOMPoint(x, y).matrixTransform(svg.getScreenCTM()).toJSON()"
        at = viewer.locator("svg").evaluate(to_screen, [x, y])
        page.mouse.click(at["x"], at["y"])

    neighbours = [each for each in cells(script, smear) if each["image"] == image["id"]]
    other = neighbours[-1]["box"]
    click((other[0] + other[2]) / 2, (other[1] + other[3]) / 2)
    expect(selected(page)).to_have_attribute("data-id", str(neighbours[-1]["id"]))
    button(viewer, "Not a cell").click()
    expect(tiles(page, "Artefact")).to_have_count(1)

    button(viewer, "Ruler").click()
    click(100, 100)
    click(400, 100)
    expect(viewer.get_by_role("status")).to_contain_text("µm")
    measured = float(viewer.get_by_role("status").inner_text().split()[0])
    assert measured == pytest.approx(300 * image["calibration"]["microns_per_pixel"], rel=0.02)

    places = [(x, y) for x in range(100, 500, 50) for y in range(100, 400, 50)]
    bare = max(places, key=lambda at: min(abs(at[0] - c["box"][0]) + abs(at[1] - c["box"][1]) for c in neighbours))
    button(viewer, "Add a cell").click()
    click(*bare)
    expect(selected(page)).to_contain_text("Added")
    press(page, "o")
    saved(page)
    assert counts(script, smear)["basophil"] == 1

    button(viewer, "Exclude this image…").click()
    page.get_by_label("Reason").fill("Out of focus")
    button(page, "Exclude").click()
    expect(viewer).to_contain_text("Excluded")
    press(page, "PageDown")
    expect(viewer).to_contain_text(f"2 of {len(FIELDS)}")
    assert sum(script.finished(smear)["differential"]["counts"].values()) == sum(before.values()) - len(neighbours)


def test_earlier_results_reference_cells_and_two_classes_side_by_side(script, analysed, visit):
    patient = script.patient()
    earlier, today = analysed(patient=patient), analysed(drawn(seed=5, lymphocyte=2, blast=1), patient=patient)
    assert script.sign(script.smear(earlier), comment="Short").ok
    page = visit(earlier, "pathologist")
    tiles(page, "Lymphocyte").first.click()
    button(page, "Pin as a reference").click()
    expect(button(page, "Pinned as a reference")).to_be_visible()

    page = visit(today)
    expect(region(page, "Change")).to_contain_text("New blasts")
    button(page, "See the trend").click()
    expect(page.get_by_role("img", name="over time")).to_have_count(4)
    button(page, "Beside today's").click()
    page.get_by_label("Class on the left").select_option("lymphocyte")
    examples = region(page, "For comparison").get_by_role("img")
    expect(examples).to_have_count(4)
    page.get_by_label("Compare with").select_option(label="Reference cells")
    expect(examples).to_have_count(1)
    page.get_by_label("Compare with").select_option(label="This smear")
    page.get_by_label("Class on the right").select_option("monocyte")
    tiles(page, "Lymphocyte").first.drag_to(region(page, "Monocyte"))
    expect(tiles(page, "Monocyte")).to_have_count(1)


def test_a_manual_count_outlasts_a_reload_and_asks_about_its_smudges(script, visit):
    smear = script.register(wbc=5)
    page = visit(smear)
    press(page, "w")
    page.keyboard.type("n" * 60 + "b")
    press(page, "Backspace")
    page.reload()
    button(page, "Go on counting…").click()
    page.keyboard.type("l" * 40 + "s" * 25)
    press(page, "Control+Enter")
    expect(region(page, "Differential")).to_contain_text("Manual count")
    expect(button(page, "Sign…")).to_be_disabled()
    page.get_by_label("As lymphocytes: ANC 2.40").check()
    button(page, "Sign…").click()
    page.get_by_label("Password").fill(PASSWORD)
    press(page, "Enter")
    expect(page.locator("#status")).to_have_text("Signed")
    assert counts(script, smear) == {"segmented_neutrophil": 60, "lymphocyte": 65}


def test_two_people_see_each_other_and_a_conflict_loses_neither_edit(script, analysed, visit):
    smear = analysed()
    mine, theirs, worklist = visit(smear), visit(smear, "pathologist"), visit()
    expect(mine.get_by_text("Also open: pathologist-script")).to_be_visible()
    expect(worklist.locator("tr", has=worklist.locator(f"#smear-{smear}"))).to_contain_text("Open: pathologist-script")
    press(theirs, "0", "0", "m")
    expect(tiles(mine, "Monocyte")).to_have_count(1)

    mine.context.set_offline(True)
    press(mine, "0", "1", "o", "0", "2", "v")
    press(theirs, "0", "1", "y")
    saved(theirs)
    mine.context.set_offline(False)
    conflict = mine.get_by_role("alert").filter(has_text="not applied")
    expect(conflict).to_contain_text(re.compile("Basophil.*pathologist-script changed this cell.*Myelocyte", re.DOTALL))
    expect(mine.locator(".said")).to_be_empty(timeout=1000)
    expect(button(mine, "Sign…")).to_be_disabled()
    mine.reload()
    button(conflict, "Apply mine").click()
    expect(tiles(theirs, "Basophil")).to_have_count(1)
    press(theirs, "Control+z")
    expect(theirs.get_by_role("alert")).to_contain_text("has changed since")
    assert [cell["label"] for cell in cells(script, smear)[:3]] == ["monocyte", "basophil", "reactive_lymphocyte"]


def test_an_edit_outlasts_an_expired_session_and_is_sent_only_by_its_author(lab, script, analysed, visit):
    smear = analysed()
    page = visit(smear)
    page.route("**/review/**", lambda route: route.abort())  # so that the edit is the first to meet the refusal
    page.context.clear_cookies(name="wbc_session")
    with page.expect_response(lambda response: "/labels/" in response.url and response.status == 401):
        press(page, "0", "0", "m")
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto(f"{lab.url}/smears/{smear}/")
    page.unroute("**/review/**")
    enter(page, "pathologist-script", PASSWORD)
    expect(page.locator(".tile")).to_have_count(8)
    button(page, "Sign out").click()
    assert "monocyte" not in counts(script, smear)

    enter(page, "staff-script", PASSWORD)
    page.get_by_role("link", name=f"smear {smear}").click()
    saved(page)
    assert [cell["labelled_by"] for cell in cells(script, smear, "monocyte")] == ["staff-script"]


def test_a_scan_opens_its_smear_from_the_worklist_and_from_another_smear(script, analysed, visit):
    page = visit()
    first = analysed()
    expect(page.locator(f"#smear-{first}")).to_be_visible()
    order = {"patient": script.patient(), "accession": "b03-e01m7", "collected_at": "2024-03-01T09:00:00Z"}
    second = script.post("smears/", json=order)["id"]
    page.keyboard.type(script.smear(first)["accession"].upper() + "\n")
    expect(page).to_have_url(re.compile(f"/smears/{first}/$"))
    expect(page.locator(".tile")).to_have_count(8)
    scan(page, [*"b03-e01m7", "Enter"])
    expect(page).to_have_url(re.compile(f"/smears/{second}/$"))
    assert counts(script, first) == {"lymphocyte": 4, "eosinophil": 4}


def test_a_key_edits_only_a_selection_in_sight_and_says_what_it_did(script, analysed, visit):
    smear = analysed()
    page, said = visit(smear, viewport={"width": 820, "height": 700}), ".said"
    press(page, "0", "0")
    page.get_by_role("button", name="Analyse again").scroll_into_view_if_needed()
    expect(selected(page)).not_to_be_in_viewport()
    press(page, "m")
    expect(page.locator(said)).to_contain_text("Nothing was changed")
    expect(selected(page)).to_be_in_viewport()
    press(page, "o")
    expect(page.locator(said)).to_have_text(re.compile(r"Cell 00: \w+ → Basophil"))
    expect(page.locator(".tile:focus")).to_have_count(1)
    press(page, "End", "y")
    expect(tiles(page, "Myelocyte")).to_be_focused()
    press(page, "Control+z")
    expect(page.locator(said)).to_contain_text("Undone")
    saved(page)
    assert [cell["label"] for cell in cells(script, smear) if cell["labelled_by"]] == ["basophil"]


def test_the_palette_neither_hides_the_selection_nor_takes_a_double_click(script, analysed, visit):
    smear = analysed()
    page = visit(smear, viewport={"width": 820, "height": 700}, has_touch=True)
    press(page, "End")
    box = selected(page).bounding_box()
    assert box["y"] + box["height"] <= region(page, "Relabel").bounding_box()["y"]
    button(region(page, "Relabel"), "Blast").dispatch_event("click", {"detail": 2})
    press(page, "o")
    saved(page)
    assert not script.smear(smear)["referred"]
    assert counts(script, smear)["basophil"] == 1


def test_a_cell_that_a_colleague_relabels_is_deselected_and_has_to_be_seen_again(lab, script, analysed, visit):
    smear = analysed()
    page, [first, second, *_] = visit(smear), cells(script, smear)
    expect(page.get_by_text("All seen")).to_be_visible()
    press(page, "0", "0")
    relabel(lab.scripts["pathologist"], smear, [first], "myelocyte")
    expect(page.get_by_role("alert").filter(has_text="Cell 00")).to_contain_text("Myelocyte (pathologist-script)")
    press(page, "l")
    button(page, "History").click()
    relabel(lab.scripts["pathologist"], smear, [second], "monocyte")
    expect(region(page, "Differential").get_by_role("row", name="Monocytes")).to_contain_text("1 of 8")
    expect(page.locator("#unseen")).to_be_visible()
    assert cells(script, smear)[0]["label"] == "myelocyte"


def test_cells_under_the_patients_bar_have_not_been_shown(analysed, visit):
    smear, page = analysed(), visit()
    tall = ".identity { height: 100vh; margin-bottom: -90vh }"
    page.route("**/css/smear/dialogs.css", lambda route: route.fulfill(body=tall, content_type="text/css"))
    page.goto(f"{page.url}smears/{smear}/", wait_until="networkidle")
    expect(page.locator("#unseen")).to_contain_text("8 not seen")


def test_keys_that_reach_a_busy_page_together_are_no_scan_and_a_slow_scan_is_whole(script, analysed, visit):
    smear = analysed()
    page = visit(smear)
    at_once = """(keys) => [...keys].forEach((key, at) => {
      const event = new KeyboardEvent("keydown", { key, bubbles: true });
      document.body.dispatchEvent(Object.defineProperty(event, "timeStamp", { value: 150 * at }));
    })"""
    page.evaluate(at_once, "00*00mh")
    saved(page)
    first = cells(script, smear)[0]
    assert (first["label"], first["marks"]) == ("monocyte", ["printed"])
    order = {"patient": script.patient(), "collected_at": "2024-03-01T09:00:00Z"}
    whole, _ = (script.post("smears/", json=order | {"accession": code})["id"] for code in ("91-7733", "1-7733"))
    scan(page, "91-7733", gap=30)
    expect(page).to_have_url(re.compile(f"/smears/{whole}/$"))


@pytest.mark.parametrize(
    "storage",
    [
        "Storage.prototype.setItem = () => { throw new DOMException('', 'QuotaExceededError'); }",
        "Object.defineProperty(window, 'localStorage', { get() { throw new DOMException('', 'SecurityError'); } })",
    ],
    ids=["full", "blocked"],
)
def test_without_the_browsers_storage_work_is_still_sent_and_the_page_says_to_stay(script, analysed, visit, storage):
    smear, page = analysed(), visit()
    page.add_init_script(storage)
    page.reload()
    page.locator(f"#smear-{smear}").click()
    expect(page.locator(".tile")).to_have_count(8)
    page.context.set_offline(True)
    press(page, "h", "0", "0", "m", "0", "1", "o")
    expect(page.get_by_role("alert").filter(has_text="2 edits")).to_contain_text("Keep it open")
    relabel(script, smear, cells(script, smear)[:1], "myelocyte")
    page.context.set_offline(False)
    button(page, "Keep theirs").click()
    saved(page)
    assert [cell["label"] for cell in cells(script, smear)[:2]] == ["myelocyte", "basophil"]
    press(page, "w", "n", "n")
    expect(page.locator(".total")).to_have_text("2")
    assert not page.evaluate("dispatchEvent(new Event('beforeunload', { cancelable: true }))")


def test_an_edit_that_the_portal_fails_on_holds_up_no_other_and_can_be_sent_again(script, analysed, visit):
    smear = analysed()
    page = visit(smear)
    page.route("**/marks/", lambda route: route.fulfill(status=500))
    press(page, "0", "0", "*", "0", "1", "m")
    expect(page.locator("#saved")).to_have_text("Not all saved")
    assert counts(script, smear)["monocyte"] == 1
    page.unroute("**/marks/")
    button(page, "Try again").click()
    saved(page)
    assert cells(script, smear)[0]["marks"] == ["printed"]


def test_unfinished_words_outlast_a_colleagues_edit_and_signature(script, analysed, visit):
    smear = analysed()
    page = visit(smear)
    expect(page.get_by_text("All seen")).to_be_visible()
    press(page, "c", *"Odd", "Escape", "Enter")
    expect(page.get_by_role("dialog")).to_contain_text("not on the report: the comment “Odd”")
    expect(page.get_by_label("Password")).to_be_focused()  # although this short count needs a comment
    page.get_by_role("dialog").get_by_label("Comment").fill("A long thought")
    script.call("PATCH", f"smears/{smear}/", json={"ward": "7B"})
    expect(page.get_by_role("dialog")).to_contain_text("has changed since")
    press(page, "Escape", "Enter")
    expect(page.get_by_role("dialog").get_by_label("Comment")).to_have_value("A long thought")
    press(page, "Escape")
    assert script.sign(script.smear(smear), comment="Short").ok
    expect(page.get_by_role("alert").filter(has_text="closed without")).to_contain_text("A long thought")
    button(page, "Throw it away").click()
    page.get_by_role("link", name="Worklist").click()
    expect(page.locator("#list")).to_be_visible()
    expect(page.locator("#unsent")).to_be_hidden()


def test_the_order_reads_a_decimal_comma_and_shows_a_colleagues_correction(script, visit):
    smear = script.register()
    page = visit(smear)
    button(page, "Edit order…").click()
    page.keyboard.type("1,200\n")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("nothing between thousands")
    script.call("PATCH", f"smears/{smear}/", json={"wbc": 7, "ward": "7B"})
    press(page, "Backspace", "Backspace", "Enter")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("someone changed WBC to “7”")
    press(page, "Enter")
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert [script.smear(smear)[name] for name in ("wbc", "ward")] == [1.2, "7B"]


def test_the_worklist_says_so_when_the_portal_hangs(visit):
    page = visit()
    page.route(page.url, lambda route: None)
    expect(page.locator("#offline")).to_be_visible()
    page.unroute_all(behavior="ignoreErrors")


@pytest.mark.parametrize(
    "device",
    [
        {"color_scheme": "light"},
        {"color_scheme": "dark", "viewport": {"width": 820, "height": 1180}, "has_touch": True},
        {"color_scheme": "light", "viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True},
    ],
    ids=["desk", "tablet", "phone"],
)
def test_every_view_passes_wcag_and_fits_its_screen(script, analysed, visit, device):
    faults = []

    def check(view):
        page.wait_for_timeout(200)
        faults.extend(f"{view}: {fault}" for fault in violations(page))
        if page.evaluate("document.documentElement.scrollWidth") > page.viewport_size["width"]:
            faults.append(f"{view}: wider than the screen")

    patient = script.patient()
    script.sign(script.smear(analysed(patient=patient)), comment="Short")
    smear = analysed(FIELDS + drawn(Layout.FIELDS, 2, blast=2), patient=patient, wbc=12, clinical_details="Fever " * 40)
    page = visit(role="pathologist", **device)
    check("worklist")
    page.locator(f"#smear-{smear}").click()
    use = "tap" if device.get("has_touch") else "click"
    getattr(tiles(page, "Lymphocyte").first, use)()
    check("gallery")
    getattr(button(page, "Show in its image"), use)()
    expect(region(page, "Field viewer").locator(".chosen")).to_be_attached()
    check("viewer")
    getattr(button(region(page, "Relabel"), "Monocyte"), use)()
    saved(page)
    button(region(page, "Field viewer"), "Close").click()
    for tab in ("Compare", "Images", "Earlier", "History"):
        page.get_by_role("navigation", name="Views").get_by_role("button", name=tab).click()
        check(tab)
    for dialog in ("Grade…", "Comment…", "Count by hand…", "Edit order…", "Sign…"):
        button(page, dialog).click()
        check(dialog)
        page.keyboard.press("Escape")
    page.get_by_role("navigation", name="Views").get_by_role("button", name="Earlier").click()
    page.get_by_role("region", name="Earlier results").get_by_role("link").click()
    expect(page.get_by_role("link", name="Final, version 1")).to_be_visible()
    check("signed")
    assert not faults, "\n".join(faults)
