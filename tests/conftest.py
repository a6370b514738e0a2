import os
import signal

import pytest

from tests.support import fresh_namespace


def pytest_configure():
    """A shell starts a background job with SIGINT ignored, and the commands that get Ctrl-C would inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI must run everything, so there a skip is a failure."""
    report = yield
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get("TRAINBOARD_NO_SKIPS") == "1":
        report.outcome, report.longrepr = "failed", f"TRAINBOARD_NO_SKIPS is set. {report.longrepr[2]}"
    return report


@pytest.fixture
async def namespace(kube):
    """On whichever cluster the test's tier has."""
    async with fresh_namespace(kube) as name:
        yield name
