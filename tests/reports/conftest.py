import shutil

import pytest


@pytest.fixture(scope="module")
def browse():
    """Opens a page in headless Chromium, offline, and lists in `asked` all else that it loads."""
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        arguments = ["--host-resolver-rules=MAP * ~NOTFOUND"]
        browser = playwright.chromium.launch(executable_path=chromium, args=arguments)

        def browse(path):
            # With the page's own policy off, so that it hides no fault.
            page, address = browser.new_page(offline=True, bypass_csp=True), path.as_uri()
            page.asked = []
            page.on("request", lambda r: r.is_navigation_request() or page.asked.append(r.url))
            page.goto(address)
            return page

        yield browse
        browser.close()
