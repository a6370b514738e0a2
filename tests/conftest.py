import os

import pytest


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI must run everything, so there a skip is a failure."""
    report = yield
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get("TRAINBOARD_NO_SKIPS") == "1":
        report.outcome, report.longrepr = "failed", f"TRAINBOARD_NO_SKIPS is set. {report.longrepr[2]}"
    return report
