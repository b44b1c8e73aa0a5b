import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", deadline=None, derandomize=True, max_examples=40, database=None)
settings.load_profile("quick")

# A shell starts a background job with Ctrl-C ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)

# On a desktop, Matplotlib would open a window for each figure.
os.environ["MPLBACKEND"] = "Agg"

DATA = Path(os.environ.get("GEOSPIZA_DATA") or Path(__file__).parents[2] / "shared" / "data")
EXPECTS_DATA = bool(os.environ.get("GEOSPIZA_DATA")) or DATA.is_dir()


@pytest.fixture(scope="session")
def data():
    """The folder of public data. Tests that need it are skipped where there is none."""
    if not EXPECTS_DATA:
        pytest.skip("set GEOSPIZA_DATA to the folder of public data")
    return DATA


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """Fail a test of the public data that is skipped although the data is there."""
    report = yield
    if report.skipped and EXPECTS_DATA and "data" in getattr(item, "fixturenames", ()):
        report.outcome = "failed"
        report.longrepr = f"skipped, though {DATA} is there: {report.longrepr}"
    return report
