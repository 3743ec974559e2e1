"""Chromium, for the tests and the benchmark of the site."""

import shutil
from contextlib import contextmanager

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=[*quiet, offline, "--no-proxy-server"])


def listed(page):
    return page.locator("table.tables tbody tr:visible a")


def search(page, text):
    page.keyboard.press("/")
    page.keyboard.insert_text(text)
    return page.locator("#results").get_by_role("option")


def back_a_page(page):
    """`go_back` alone also returns when the page that it leaves saves the reader's place, which a timer does."""
    page.wait_for_load_state()
    with page.expect_event("load"):
        page.go_back()


def next_frames(page):
    """Waits for what a browser does between frames: scroll events, and laying out rows that came into sight."""
    page.evaluate("async () => { for (let frame = 0; frame < 4; frame++) await new Promise(requestAnimationFrame); }")
