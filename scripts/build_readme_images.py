"""Rebuild the README's pictures from a real run of the app: docs/images/train.png and training.gif.

    python -m scripts.build_readme_images

It trains on the pancreas sample in Chromium, takes the screenshot in mid-run, and presses Save animation.
"""

import shutil
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.running import App

FOLDER = Path(__file__).resolve().parents[1] / "docs" / "images"
SAMPLE = "pancreas"
MOST_BYTES = 2_000_000


def main() -> None:
    with tempfile.TemporaryDirectory() as workspace, sync_playwright() as playwright:
        app = App(workspace)
        try:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(viewport={"width": 1280, "height": 720}, device_scale_factor=1.5)
            page.set_default_timeout(300_000)
            page.goto(f"{app.url}/train?data={SAMPLE}&token={app.token}")
            page.get_by_role("button", name="Train", exact=True).click()
            page.mouse.move(0, 0)
            page.wait_for_function(
                r"""() => {
                  const live = document.querySelector(".dra-player")?.textContent.match(/Live: step (\S+) of (\S+)/);
                  return live && live[1].replace(",", "") / live[2].replace(",", "") > 0.65;
                }"""
            )
            page.screenshot(path=FOLDER / "train.png")
            with page.expect_download() as download:
                page.get_by_role("button", name="Save animation").click()
            download.value.save_as(FOLDER / "training.gif")
        finally:
            app.stop()
    assert (FOLDER / "training.gif").stat().st_size < MOST_BYTES


if __name__ == "__main__":
    main()
