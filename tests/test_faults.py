import subprocess
import sys
from pathlib import Path

import pytest

HARNESS = Path(__file__).parents[1] / "benchmarks" / "faults.py"


@pytest.mark.smoke
def test_train_killed_and_interrupted_ends_as_if_unbroken():
    words = [sys.executable, HARNESS, "train", "--no-full-disk"]
    ended = subprocess.run(words, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr
    assert "| train | 1 | 1 | 1 of 1 |" in ended.stdout
