"""Takes pictures of the console, wide and narrow, into a folder: python -m scripts.screenshots FOLDER"""

import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests import programs
from tests.serving import bethink


def main(destination):
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        bethink("demo", "--keep", store := Path(folder, "demo.db"), stdout=subprocess.DEVNULL).wait()
        console = bethink("ui", "--store", store)
        try:
            link = console.stdout.readline().strip()
            browser = playwright.chromium.launch(executable_path=programs.find("chromium"))
            for size, width, scheme in (("wide", 1100, "light"), ("narrow", 380, "dark")):
                page = browser.new_page(viewport={"width": width, "height": 600}, color_scheme=scheme)
                page.goto(link)
                for name in ("", "/facts", "/recall", "/procedures", "/queue", "/erase"):
                    page.goto(f"{link.partition('/sign-in')[0]}{name}?subject=alice")
                    if name == "/recall":
                        page.get_by_label("What they say").fill("Where do I live?")
                        page.get_by_role("button", name="Recall").click()
                    page.screenshot(path=Path(destination, f"{name[1:] or 'people'}-{size}.png"), full_page=True)
        finally:
            console.terminate()


main(sys.argv[1])
