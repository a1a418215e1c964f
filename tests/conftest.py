import os

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    # pytest reports an expected failure as skipped too.
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get("SCREENING_NO_SKIPS"):
        report.outcome = "failed"
    return report
