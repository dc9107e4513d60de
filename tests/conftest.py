import os

import pytest

from tests.lab import CHROMIUM


@pytest.fixture(scope="module")
def browser():
    """The system's Chromium. CI must have it; elsewhere the tests that need it are skipped."""
    if CHROMIUM is None:
        (pytest.fail if os.environ.get("MINITENSOR_REQUIRE_BROWSER") else pytest.skip)(
            "needs Chromium"
        )
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)
