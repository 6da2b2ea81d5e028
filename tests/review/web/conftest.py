import os
from contextlib import ExitStack

import pytest

from tests.review.web.browser import CHROMIUM, chromium, serving

OUT_OF_DATE = "status of 412"
"""A tab that has not heard of the latest decision is turned away, catches up and tries again."""


@pytest.fixture(scope="module")
def browser():
    if not (CHROMIUM or os.environ.get("CI")):
        pytest.skip("needs Chromium")
    with chromium() as launched:
        yield launched


@pytest.fixture
def visit(browser):
    """Open a tab on an address, or on an application that is then served.

    A request to elsewhere fails the test, and so does a console error that is not ``expected``.
    """
    faults = []

    def open_tab(target, expected=(), width=1200, height=760):
        address = target if isinstance(target, str) else stack.enter_context(serving(target))
        viewport = {"width": width, "height": height}
        context = stack.enter_context(browser.new_context(viewport=viewport))

        def note(fault):
            if not any(part in str(fault) for part in (OUT_OF_DATE, *expected)):
                faults.append(fault)

        context.on("console", lambda line: line.type == "error" and note(line.text))
        context.on("weberror", lambda failure: note(failure.error))
        context.on("request", lambda sent: "//127.0.0.1:" in sent.url or faults.append(sent.url))
        page = context.new_page()
        page.goto(address)
        return page

    with ExitStack() as stack:
        yield open_tab
    assert faults == []
