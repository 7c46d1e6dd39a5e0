import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from keras_ad.serving.app.serve import address, answering, bound

QUIET = ["background-networking", "component-update", "sync", "quic", "gpu"]
MARKUP = "<img src=x onerror=alert(1)>"
TOKEN = "0123456789abcdef"


@pytest.fixture
def page():
    found = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
    if not found:
        pytest.skip("no chromium on PATH: install your system's package of that name")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=found, args=[f"--disable-{name}" for name in QUIET]
        )
        expect.set_options(timeout=20_000)
        page, errors = browser.new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        page.on(
            "console", lambda line: "Content Security" in line.text and errors.append(line.text)
        )
        yield page
        assert not errors


@contextmanager
def listening(served, port=0):
    with bound("127.0.0.1", port) as listener, answering(served.app, listener):
        yield address(listener)
    served.stop()


def test_upload_result_review_restart_and_delete(run, start, brain, page):
    with listening(served := start(run, threshold=1e-9)) as url:
        page.goto(url)
        page.get_by_label("Subject ID").fill(MARKUP)
        page.locator("[name=files]").set_input_files(brain)
        page.get_by_label("Sex").select_option("F")
        page.get_by_label("MMSE").fill("45")
        page.get_by_text("Already aligned?").click()
        page.get_by_label("Space").select_option("mni")
        page.get_by_role("button", name="Upload").click()
        expect(page.locator("#upload-status")).to_contain_text("from 0 to 30")
        page.get_by_label("MMSE").fill("21")
        page.get_by_role("button", name="Upload").click()
        expect(page.locator("#stage")).to_have_text("Next in the queue.")

        served.line.finish_all()
        expect(page.locator("#verdict")).to_contain_text("Flagged for review")
        expect(page.locator("#subject")).to_have_text(MARKUP)
        expect(page.locator("#queue a")).to_contain_text(MARKUP)
        expect(page.locator("#qc img")).to_have_js_property("naturalHeight", 200)
        expect(page.locator("#heat-slice")).to_have_js_property("naturalHeight", 218)

        label = page.locator("#slice-label")
        page.locator("#slice").fill("9")
        expect(label).to_contain_text("Slice 10 of 60")
        page.locator("#screen").press("ArrowUp")
        expect(label).to_contain_text("Slice 11 of 60")
        page.locator("#screen").hover()
        page.mouse.wheel(0, -100)
        expect(label).to_contain_text("Slice 12 of 60")

        page.get_by_label("Decision").select_option("AD")
        page.get_by_label("Note").fill(f"Agreed. {MARKUP}")
        page.get_by_role("button", name="Save review").click()
        expect(page.locator("#queue a")).to_have_count(0)

    with listening(served := start(run, token=TOKEN), int(url.rpartition(":")[2])):
        page.reload()
        page.get_by_role("textbox", name="Token").fill(TOKEN)
        page.get_by_role("button", name="Open").click()
        expect(page.get_by_label("Note")).to_have_value(f"Agreed. {MARKUP}")
        expect(page.locator("#heat-slice")).to_have_js_property("naturalHeight", 218)
        with page.expect_download() as download:
            page.get_by_role("button", name="Export reviews").click()
        assert f"AD,Agreed. {MARKUP}" in download.value.path().read_text()

        page.once("dialog", lambda question: question.accept())
        page.get_by_role("button", name="Delete case").click()
        expect(page.locator("#cases a")).to_have_count(0)
        assert served.files() == []

        page.get_by_role("link", name="API").click()
        expect(page.get_by_role("heading", name="POST /api/cases")).to_be_visible()
