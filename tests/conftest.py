import os

import pytest
from hypothesis import settings
from mock_endpoint import serving

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

if "PYTEST_XDIST_WORKER" in os.environ:  # threads that wait for a busy core are ten times slower
    os.environ["OMP_NUM_THREADS"] = "1"

SETTINGS = (
    "PREFECT_API_URL",
    "MLFLOW_TRACKING_URI",
    "SUMSIFT_DASK",
    "SUMSIFT_PROCESSES",
    "SUMSIFT_STORE",
)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test reads the developer's own home, or reports to their servers."""
    monkeypatch.setenv("SUMSIFT_HOME", str(tmp_path / "home"))
    for name in SETTINGS:
        monkeypatch.delenv(name, raising=False)
    return tmp_path / "home"


@pytest.fixture
def endpoint():
    with serving() as server:
        yield server
