import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference_data():
    """The folder of real files with known answers."""
    folder = os.environ.get("HEPPR_REFERENCE_DATA")
    if not folder:
        pytest.skip("HEPPR_REFERENCE_DATA is not set")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def root_python():
    """A Python that can import ROOT: the one beside the `root` program on the PATH."""
    root = shutil.which("root")
    if not root:
        pytest.skip("ROOT is not installed")
    return Path(root).with_name("python")


@pytest.fixture(scope="session")
def format_1():
    """Output folders that release 0.1.0 wrote."""
    return Path(__file__).parent / "data" / "format_1"
