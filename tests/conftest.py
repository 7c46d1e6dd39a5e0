import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def real_data():
    default = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("KERAS_AD_TEST_DATA", default))
    if not folder.is_dir():
        pytest.skip("no real scans: set KERAS_AD_TEST_DATA to their folder")
    return folder
