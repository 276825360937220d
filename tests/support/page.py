"""A real browser on the monitor's page."""

from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from support.broker import program

LAPTOP, PHONE = {"width": 1280, "height": 800}, {"width": 360, "height": 740}


def chromium():
    """The body of a fixture. For this browser, the name rebound.test leads to this machine."""
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        rule = "--host-resolver-rules=MAP rebound.test 127.0.0.1"
        yield playwright.chromium.launch(executable_path=program("chromium"), args=[rule])


@contextmanager
def opened(browser, address, size=LAPTOP):
    """The page, which must log no error and ask nothing of any other server."""
    with browser.new_page(viewport=size, locale="en-GB", timezone_id="UTC") as page:
        requests, errors = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda message: errors.append(message.text))
        page.goto(address)
        try:
            yield page
        finally:
            assert not errors, errors
        assert all(request.startswith(address.partition("#")[0]) for request in requests)


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")
