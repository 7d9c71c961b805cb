"""Retakes the manual's pictures from a running demo: `retake.py PASSWORD [ADDRESS]`."""

import io
import shutil
import sys
from pathlib import Path

from PIL import Image
from playwright.sync_api import Browser, Page, sync_playwright

# Each picture's account, address and height.
PICTURES = {
    "collection": ("coordinator", "/collections/synthetic-phantoms/", 490),
    "study": ("coordinator", "/studies/try-reading/", 860),
    "results": ("coordinator", "/studies/demo/results/", 1060),
    "dashboard": ("monitor", "/studies/demo/dashboard/", 620),
    "people": ("admin", "/people/", 464),
    "status": ("admin", "/status/", 490),
}
WIDTH = 1280


def signed_in(browser: Browser, address: str, name: str, password: str) -> Page:
    page = browser.new_page(base_url=address, viewport={"width": WIDTH, "height": 720})
    page.set_default_timeout(120_000)
    page.goto("/")
    page.get_by_label("User name").fill(name)
    page.get_by_label("Password").fill(password)
    page.get_by_role("button", name="Sign in").click()
    page.get_by_role("button", name="Sign out").wait_for()
    return page


def save(page: Page, name: str, height: int, suffix: str = "png") -> None:
    page.set_viewport_size({"width": WIDTH, "height": height})
    picture = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
    if suffix == "png":
        picture = picture.quantize()
    picture.save(Path(__file__).with_name(f"{name}.{suffix}"), optimize=True, quality=72)


def main(password: str, address: str = "http://127.0.0.1:8000") -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        names = ("coordinator", "monitor", "admin", "reader")
        pages = {name: signed_in(browser, address, name, password) for name in names}
        for name, (account, path, height) in PICTURES.items():
            response = pages[account].goto(path, wait_until="networkidle")
            if not (response and response.ok):
                sys.exit(f"The demo has no page at {path}.")
            save(pages[account], name, height)

        pages["monitor"].goto("/studies/demo/")
        pages["monitor"].get_by_role("link", name="Audit trail").click()
        pages["monitor"].get_by_role("heading", name="Audit trail").wait_for()
        save(pages["monitor"], "trail", 620)

        room = pages["reader"]
        room.get_by_role("link", name="Start reading").click()
        room.get_by_role("button", name="Begin sitting").click()
        room.wait_for_selector('#answers[data-state="open"]')
        room.wait_for_selector('.light-box[data-visible="true"][data-state="ready"]')
        # As a PNG, the tissue's grain takes several times the bytes.
        save(room, "reading-room", 720, "jpg")


if __name__ == "__main__":
    main(*sys.argv[1:])
