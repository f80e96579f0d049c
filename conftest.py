"""Every test and example runs in a folder of its own, and draws without a screen."""

import os
import sys

import pytest

os.environ["MPLBACKEND"] = "Agg"
# Each core has a worker already, and more threads would only wait for each other.
os.environ.setdefault("OMP_NUM_THREADS", "1")
if "RANKABSTAIN_DATA" in os.environ:
    os.environ["RANKABSTAIN_DATA"] = os.path.abspath(os.environ["RANKABSTAIN_DATA"])


@pytest.fixture(autouse=True)
def _isolated(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    if "matplotlib.pyplot" in sys.modules:
        sys.modules["matplotlib.pyplot"].close("all")
