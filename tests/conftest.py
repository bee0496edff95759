import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """The folder of real data and peers' results beside the checkout."""
    if not (SHARED / "reference").is_dir():
        pytest.skip("../shared is absent")
    return SHARED


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("ONLINEFC_NO_SKIPS") and reporter.stats.get("skipped"):
        reporter.write_line("\nTests were skipped, and ONLINEFC_NO_SKIPS is set.")
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
