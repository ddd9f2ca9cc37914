"""Pointing at a page's map, in metres."""


def pixel(page, x, y):
    page.locator("#map").scroll_into_view_if_needed()
    point, box = (
        page.evaluate("point => map.latLngToContainerPoint(point)", [y, x]),
        page.locator("#map").bounding_box(),
    )
    return box["x"] + point["x"], box["y"] + point["y"]


def draw(page, tool, *points):
    page.get_by_role("button", name=tool, exact=True).click()
    for point in points:
        page.mouse.move(*pixel(page, *point), steps=2)
        page.mouse.click(*pixel(page, *point))
    page.wait_for_function("() => tool === null")


def understood(page):
    """The editor's sentences, or else its problem."""
    page.wait_for_selector("#answer[aria-busy=false]", state="attached")
    return page.locator("#understood li").all_inner_texts() or page.inner_text("#problem")


def fits_a_phone(page):
    page.set_viewport_size({"width": 375, "height": 740})
    page.reload()
    return page.evaluate("document.documentElement.scrollWidth") <= 375
