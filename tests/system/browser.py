"""What a person does on any page."""

MARKUP = "<img src=x onerror=alert(1)>"


def enter(page, name, password):
    page.get_by_label("User name").fill(name)
    page.get_by_label("Password").fill(password)
    button(page, "Sign in").click()


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def region(page, name):
    return page.get_by_label(name, exact=True).and_(page.locator("section"))


def tiles(page, title):
    return region(page, title).locator(".tile")


def drop(page, *paths):
    """A drop as the operating system makes it, so that the page has to read the folder itself."""
    session = page.context.new_cdp_session(page)
    data = {"items": [], "files": [str(path) for path in paths], "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": step, "x": 400, "y": 400, "data": data})


def folder_of(folder, files):
    for name, data in files:
        (folder / name).write_bytes(data)
    return folder
