"""Working the Explore screen as a user does. The tests, the benchmarks and the manual's pictures share this."""

import re

from playwright.sync_api import expect

MAP = ".dra-plot:has(canvas)"


def settle(page):
    """Waits until the app has answered and drawn."""
    page.wait_for_timeout(150)
    page.wait_for_selector('[data-test-script-state="notRunning"]')
    expect(page.locator(".dra-plot:not([data-paints])")).to_have_count(0)


def press(page, name, role="button"):
    page.get_by_role(role, name=re.compile(rf"^(\w+ icon )?{re.escape(name)}$")).first.click()
    settle(page)


def section(page, name):
    press(page, name, "radio")


def box(page, label):
    return page.get_by_role("combobox", name=re.compile(rf"(^|\. ){re.escape(label)}$"))


def offer(page, label, option):
    """Types into a list box until it offers `option`, and returns that."""
    box(page, label).click()
    box(page, label).fill(option)
    return page.get_by_role("option", name=option, exact=True).first


def choose(page, label, option):
    offer(page, label, option).click()
    settle(page)


def view(page, label, option):
    """Makes one choice in the View menu."""
    press(page, "View")
    choose(page, label, option)
    press(page, "View")


def lasso(page, around, reach=45):
    """Draws a square round the middle of an element, such as a name on the map."""
    around.scroll_into_view_if_needed()
    place = around.bounding_box()
    x, y = place["x"] + place["width"] / 2, place["y"] + place["height"] / 2
    page.mouse.move(x - reach, y - reach)
    page.keyboard.down("Shift")
    page.mouse.down()
    for right, down in ((1, -1), (1, 1), (-1, 1)):
        page.mouse.move(x + right * reach, y + down * reach, steps=2)
    page.mouse.up()
    page.keyboard.up("Shift")
    expect(page.get_by_text(re.compile(r"cells? selected$"))).to_be_visible()
    settle(page)


def click_cell(page, row, x):
    """Clicks in the first table, `x` pixels from its left edge. Tables are pictures, so a cell has no element."""
    table, place = page.locator(".dvn-scroller").first, {"x": x, "y": 50 + 32 * row}
    table.hover(position=place)
    table.click(position=place, delay=200)
    expect(page.locator(f"[data-testid^=glide-cell][data-testid$='-{row}'][aria-selected=true]")).to_have_count(1)


def download(page, name):
    with page.expect_download() as started:
        press(page, name)
    return started.value.path()
