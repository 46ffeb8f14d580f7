"""A real browser, Debian's Chromium, for the pages and plots that Ingot writes."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

# What a browser's bars leave of a screen of 1366 by 768.
LAPTOP = {"width": 1366, "height": 650}


@contextmanager
def browser_page():
    with sync_playwright() as playwright:
        program = shutil.which("chromium-headless-shell")
        with playwright.chromium.launch(executable_path=program) as browser:
            yield browser.new_page(viewport=LAPTOP)
